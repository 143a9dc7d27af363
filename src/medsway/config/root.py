"""Finds the project's folder. It imports no pydantic, so that the shortest stages start fast."""

from pathlib import Path

from medsway.core.errors import MedswayError


def find_root(start: Path | None = None) -> Path:
    """The folder with a params.yaml that holds `start`, or else the working directory."""
    here = (start or Path.cwd()).resolve()
    for folder in (here, *here.parents):
        if (folder / "params.yaml").is_file():
            return folder
    raise MedswayError(f"no params.yaml in {here} or above it; `medsway init DIR` makes one")
