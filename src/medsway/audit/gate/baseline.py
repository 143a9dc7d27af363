"""The decision's baseline where it is an archive, and the check that the two share cases."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from medsway.audit.evidence import Evidence, intact_evidence
from medsway.audit.gate.settings import DecisionSettings
from medsway.audit.rereading import todays_scores
from medsway.config.project import Project
from medsway.core.errors import MedswayError, nearest
from medsway.core.provenance import Provenance
from medsway.core.records import Item, ScoredTrial
from medsway.files.parquet import WITHHELD, read_records
from medsway.pipeline.steps.manifest import Step

Items = Callable[[str], Iterable[Item]]
"""Gives today's items of a data set."""


def archive_file(project: Project, path: str) -> Path:
    if not (file := project.home / path).is_file():
        raise MedswayError(f"there is no archive '{path}'; `medsway freeze` writes one")
    return file


def stored_items(root: Path, project: Project, dataset: str) -> Iterator[Item]:
    """With their hidden text, as far as this machine has it."""
    file = root / Step("pull", dataset).file("items.parquet")
    return read_records(file, Item, project.vault, may_lack_text=True)


class ArchivedBaseline:
    def __init__(self, project: Project, decision: DecisionSettings, evidence: Evidence) -> None:
        self._project, self._evidence = project, evidence
        models = list(dict.fromkeys(m for own in evidence.models.values() for m in own))
        usual = models[0] if len(models) == 1 else decision.candidate
        self._model = decision.baseline_model or usual
        if self._model not in models:
            raise MedswayError(
                f"{decision.baseline} has no model '{self._model}': set baseline_model; "
                f"{nearest(self._model, models)}"
            )

    @property
    def about(self) -> Provenance:
        return Provenance(identities=self._evidence.comparison.about.identities)

    def scores(self, study: str, todays: Items) -> list[ScoredTrial]:
        """Its first pass on the cases that the project still has. An id alone makes no case."""
        if self._model not in self._evidence.models.get(study, ()):
            return []
        scores = list(todays_scores(self._evidence, study, self._model))
        kept = {score.dataset for score in scores} & self._project.params.datasets.keys()
        replaced = {(key, item) for key in kept for item in self._replaced(key, todays)}
        return [s for s in scores if s.dataset in kept and (s.dataset, s.item) not in replaced]

    def _replaced(self, dataset: str, todays: Items) -> Iterator[str]:
        """The ids under which another question, or another right option, stands today."""
        then = {item.id: item for item in stored_items(self._evidence.root, self._project, dataset)}
        for item in todays(dataset):
            old = then.get(item.id, item)
            if WITHHELD not in (old.question, item.question) and _case(old) != _case(item):
                yield item.id


def _case(item: Item) -> tuple[object, ...]:
    return item.question.split(), item.options, item.answer, item.task, item.key


@contextmanager
def naming_the_decision() -> Iterator[None]:
    try:
        yield
    except MedswayError as error:
        raise MedswayError(f"params.yaml: decision: {error}") from None


@contextmanager
def archived_baseline(project: Project, decision: DecisionSettings) -> Iterator[ArchivedBaseline]:
    with TemporaryDirectory() as scratch:
        file = archive_file(project, decision.baseline)
        evidence = intact_evidence(file, Path(scratch), decision.baseline)
        yield ArchivedBaseline(project, decision, evidence)
