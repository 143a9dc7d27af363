"""Where a step that was run ahead leaves its outputs or its error, for its own stage to take."""

import shutil
from pathlib import Path

from medsway.core.errors import MedswayError
from medsway.files.jsonfile import read_json, write_json
from medsway.pipeline.steps.manifest import Step, discard, is_current, stored_manifest


class Handover:
    """A folder that lasts for one `dvc repro`.

    Losing it costs no call: the journal has the replies.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self.folder = root / ".medsway" / "handover"
        """Its files have the paths that they will have in the project."""

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _error_file(self, step: Step) -> Path:
        return self.folder / "errors" / step.manifest

    def _output_file(self, step: Step) -> Path:
        return self.folder / "printed" / step.manifest

    def leave_output(self, step: Step, printed: str) -> None:
        write_json(self._output_file(step), printed)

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
        if (file := self._output_file(step)).is_file():
            print(read_json(file, str), end="")
        return True
