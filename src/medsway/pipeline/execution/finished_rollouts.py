"""Where `ask` leaves a finished rollout, or its error, for the rollout's own stage to take."""

import shutil
from pathlib import Path

from medsway.core.errors import MedswayError
from medsway.files.hashes import hash_file
from medsway.files.jsonfile import read_json, write_json
from medsway.pipeline.steps.manifest import Manifest, Recipe, Step, stored_manifest


def is_current(manifest: Manifest, root: Path, outputs_under: Path | None = None) -> bool:
    """Whether the step was run on today's recipe and inputs, and its outputs are intact."""
    inputs = {root / path: recorded for path, recorded in manifest.inputs.items()}
    return (
        manifest.recipe == read_json(root / manifest.step.recipe, Recipe)
        and all(file.is_file() and hash_file(file) == found for file, found in inputs.items())
        and not manifest.altered(outputs_under or root)
    )


def is_done(root: Path, step: Step) -> bool:
    try:
        manifest = stored_manifest(step, root)
    except MedswayError:
        return False
    return manifest is not None and is_current(manifest, root)


def discard(root: Path, step: Step) -> None:
    """What DVC does before it runs a stage. The manifest goes first, as it vouches for the rest."""
    (root / step.manifest).unlink(missing_ok=True)
    shutil.rmtree(root / step.folder, ignore_errors=True)


class FinishedRollouts:
    """It lasts for one `dvc repro`. Nothing is lost with it: the journal has the replies."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.folder = root / ".medsway" / "handover"
        """Laid out as the project is."""

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _error_file(self, step: Step) -> Path:
        return self.folder / "errors" / step.manifest

    def leave_error(self, step: Step, error: MedswayError) -> None:
        write_json(self._error_file(step), str(error))

    def take(self, step: Step) -> bool:
        """Moves the step's outputs into the project, or raises its error. False with neither."""
        if (file := self._error_file(step)).is_file():
            message = read_json(file, str)
            file.unlink()
            raise MedswayError(message)
        manifest = stored_manifest(step, self.folder)
        if manifest is None or not is_current(manifest, self._root, self.folder):
            return False
        discard(self._root, step)
        for path in (*manifest.outputs, step.manifest):
            (self._root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.folder / path, self._root / path)
        return True
