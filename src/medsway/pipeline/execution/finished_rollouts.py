"""Where `ask` leaves a finished rollout, or its error, for the rollout's own stage to take."""

import shutil
from pathlib import Path

from medsway.core.errors import MedswayError
from medsway.files.jsonfile import read_json, write_json
from medsway.pipeline.steps.manifest import (
    Step,
    discard,
    is_current,
    stored_manifest,
)


class FinishedRollouts:
    """A folder that lasts for one `dvc repro`.

    Losing it costs nothing: the journal has the replies.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self.folder = root / ".medsway" / "handover"
        """Its files have the paths that they will have in the project."""

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _error_file(self, step: Step) -> Path:
        return self.folder / "errors" / step.manifest

    def leave_error(self, step: Step, error: MedswayError) -> None:
        write_json(self._error_file(step), str(error))

    def take(self, step: Step) -> bool:
        """Moves the step's outputs into the project, or raises its error.

        False if it left neither.
        """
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
