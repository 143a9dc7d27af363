"""What is said of a file of ours that cannot be used, whatever its format."""

from pathlib import Path

from medsway.core.errors import MedswayError


def check_format(path: Path, found: int, known: int) -> None:
    if found > known:
        raise MedswayError(f"{path}: written in format {found} by a newer medsway; upgrade")


def missing(path: Path | str) -> MedswayError:
    return MedswayError(f"{path} is missing: run `dvc repro` or `dvc pull`")


def damaged(path: Path, cause: object) -> MedswayError:
    return MedswayError(f"{path} is damaged ({cause}): restore it with `dvc checkout`")
