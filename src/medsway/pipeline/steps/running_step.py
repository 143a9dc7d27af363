"""One step at work: its recipe, its files, and in the end its manifest."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from medsway import __version__
from medsway.config.project import Project
from medsway.core.provenance import Provenance
from medsway.core.records import ModelVersion, Record, ScoredTrial, utc_now
from medsway.files.git import git
from medsway.files.hashes import hash_file
from medsway.files.jsonfile import write_json
from medsway.files.vault import Vault
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Manifest, Recipe, Step

R = TypeVar("R", bound=Record)


def _git_commit(folder: Path) -> str:
    """The commit, with `+changes` if tracked files were edited. Empty before the first commit."""
    options = ("--always", "--abbrev=40", "--exclude=*", "--dirty=+changes")
    return git(folder, "describe", *options, allowed=(0, 128)).strip()


class RunningStep:
    def __init__(
        self, project: Project, step: Step, recipe: Recipe, outputs_under: Path | None = None
    ) -> None:
        self.project, self.step, self.recipe = project, step, recipe
        self.target = outputs_under or project.root
        """The folder that the outputs are written under."""
        # Each step opens the vault for itself, since steps may run in several threads.
        vault = Vault(project.vault_path, project.params.hidden())
        self.data = DataFolder(project.root, vault, outputs_under)
        self.about = Provenance(
            identities={e.identity.epoch: e.identity for e in recipe.roles.values()}
        )
        self.metrics: dict[str, float] = {}
        self.sources: set[ModelVersion] = set()
        self._call_times: list[str] = []
        """The times of the first and the last call."""
        self._outputs: list[str] = []
        self.started = utc_now()

    def note_call(self, *times: str) -> None:
        if known := [time for time in (*self._call_times, *times) if time]:
            self._call_times = [min(known), max(known)]

    def output(self, path: str) -> Path:
        """Records the path as an output, and returns the file to write."""
        self._outputs.append(path)
        (self.target / path).parent.mkdir(parents=True, exist_ok=True)
        return self.target / path

    def write(self, name: str, record: type[R], rows: Iterable[R]) -> int:
        """Stores the rows, and returns how many there were.

        Hidden text goes to the vault. Scores and numbers hold none, so a reviewer gets them whole.
        """
        from medsway.files.parquet import write_records

        path = self.output(self.step.file(f"{name}.parquet"))
        has_text = record is not ScoredTrial and "dataset" in record.__struct_fields__
        return write_records(path, record, rows, self.data.vault if has_text else None)

    def inherit(self) -> Provenance:
        """Adds the provenance of every step read so far to this step's, and returns the whole."""
        for step in list(self.data.read):
            self.about = self.data.about(step) | self.about
        return self.about

    def finish(self) -> Manifest:
        """Writes the step's manifest, and returns it."""
        write_json(self.output(self.step.file("about.json")), self.inherit())
        inputs = sorted(path for paths in self.data.read.values() for path in paths)
        first_call, last_call = self._call_times or ("", "")
        manifest = Manifest(
            step=self.step,
            recipe=self.recipe,
            inputs={path: hash_file(self.data.locate(path)) for path in inputs},
            outputs={path: hash_file(self.target / path) for path in sorted(self._outputs)},
            about=self.about,
            metrics={name: float(value) for name, value in self.metrics.items()},
            sources=tuple(sorted(self.sources, key=repr)),
            first_call=first_call,
            last_call=last_call,
            release=__version__,
            commit=_git_commit(self.project.home),
            started=self.started,
            finished=utc_now(),
        )
        write_json(self.target / self.step.manifest, manifest)
        return manifest
