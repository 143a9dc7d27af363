"""Plans the studies in memory, from today's params.yaml, and writes nothing."""

from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Ask, Document, Item, Record, Trial
from medsway.data.pull import Pulled
from medsway.files.vault import Vault
from medsway.pipeline.planning.datasets import find_origin, read_dataset
from medsway.pipeline.planning.inputs import make_cues, plan_trials
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step
from medsway.studies.base import CueSet, PlannedCase

R = TypeVar("R", bound=Record)


class Preview:
    """`caller(key)` returns the function that answers the calls needed to make that cue set."""

    def __init__(self, project: Project, caller: Callable[[str], Ask]) -> None:
        self._project, self._caller = project, caller
        self._pulled: dict[str, Pulled] = {}
        self._made: dict[str, CueSet] = {}
        self._cases: dict[str, list[PlannedCase]] = {}

    def pulled(self, key: str) -> Pulled:
        if key not in self._pulled:
            self._pulled[key] = read_dataset(self._project, key, find_origin(self._project, key))
        return self._pulled[key]

    def made(self, key: str) -> CueSet:
        if key not in self._made:
            settings = self._project.params.cue_sets[key]
            self._made[key] = make_cues(key, settings, self, self._caller(key))
        return self._made[key]

    def items(self, dataset: str) -> list[Item]:
        return self.pulled(dataset).items

    def documents(self, dataset: str) -> list[Document]:
        return self.pulled(dataset).documents

    def cue_set(self, key: str, record: type[R]) -> list[R]:
        return cast(list[R], list(self.made(key).records))

    def trials(self, study: str) -> Iterable[Trial]:
        params = self._project.params
        return plan_trials(params, study, live_study(params, study), self)

    def cases(self, study: str) -> list[PlannedCase]:
        """The plan case by case, if the study offers that."""
        params = self._project.params
        if study not in self._cases:
            cases = live_study(params, study).cases
            self._cases[study] = list(cases(params.all_studies()[study], self)) if cases else []
        return self._cases[study]


class Planner(Preview):
    """A preview that calls no model, for a machine without the stored plan or its text."""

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
