"""Plans a study in memory with no call, for a machine that lacks the stored plan or its text."""

from typing import TypeVar

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Record
from medsway.files.vault import Vault
from medsway.pipeline.planning.preview import Preview
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step

R = TypeVar("R", bound=Record)


class Planner(Preview):
    def __init__(self, project: Project) -> None:
        super().__init__(project, lambda key: lambda trials: iter(()))

    def cue_set(self, key: str, record: type[R]) -> list[R]:
        """Cues that a model wrote are read as they were stored."""
        project = self._project
        if not project.params.cue_sets[key].model_roles():
            return super().cue_set(key, record)
        if not (project.root / Step("cues", key).manifest).is_file():
            raise MedswayError(
                f"cue_sets.{key} is written by a model, and is not here: run `dvc pull` or "
                f"`dvc repro cues@{key}`"
            )
        return DataFolder(project.root, Vault(project.vault_path)).cue_set(key, record)
