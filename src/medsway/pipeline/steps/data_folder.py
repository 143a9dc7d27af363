"""Reads the stages' outputs, and remembers which files it read."""

from collections.abc import Container, Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

from medsway.core.errors import MedswayError
from medsway.core.provenance import Provenance
from medsway.core.records import (
    Document,
    Exchange,
    Item,
    Number,
    Record,
    Rollout,
    ScoredTrial,
    Trial,
)
from medsway.files.jsonfile import read_json
from medsway.files.vault import Vault
from medsway.pipeline.steps.manifest import Step

R = TypeVar("R", bound=Record)


def calling_steps(study: str, model: str) -> list[Step]:
    """The steps that store a model's exchanges on a study."""
    return [Step.of(stage, study, model) for stage in ("rollout", "score", "review")]


def join(trials: Iterable[Trial], exchanges: Iterable[Exchange]) -> Iterator[Rollout]:
    """Each trial with its exchanges, if it has any. Both are stored in the order of the plan."""
    groups = groupby(exchanges, key=lambda exchange: exchange.trial)
    owner, group = next(groups, (None, iter(())))
    for trial in trials:
        if trial.id == owner:
            yield Rollout(trial, tuple(group))
            owner, group = next(groups, (None, iter(())))
        else:
            yield Rollout(trial, ())
    if owner is not None:
        raise MedswayError(f"the replies to '{owner}' belong to another plan: run `dvc repro`")


class DataFolder:
    """With a vault, it reads hidden text too. Without one, all that it reads may be shared."""

    def __init__(self, root: Path, vault: Vault | None = None, ahead: Path | None = None) -> None:
        self.root = root
        self._ahead = ahead
        """A folder with the outputs of steps that were run ahead, which are read first."""
        self.vault = vault
        self.read: dict[Step, set[str]] = {}

    def locate(self, path: str) -> Path:
        if self._ahead and (self._ahead / path).is_file():
            return self._ahead / path
        return self.root / path

    def path(self, step: Step, name: str) -> Path:
        self.read.setdefault(step, set()).add(step.file(name))
        return self.locate(step.file(name))

    def records(self, step: Step, name: str, record: type[R]) -> Iterator[R]:
        from medsway.files.parquet import read_records

        return read_records(self.path(step, f"{name}.parquet"), record, self.vault)

    def about(self, step: Step) -> Provenance:
        return read_json(self.path(step, "about.json"), Provenance)

    def items(self, dataset: str) -> list[Item]:
        return list(self.records(Step("pull", dataset), "items", Item))

    def documents(self, dataset: str) -> list[Document]:
        return list(self.records(Step("pull", dataset), "documents", Document))

    def cue_set(self, key: str, record: type[R]) -> list[R]:
        return list(self.records(Step("cues", key), "cues", record))

    def trials(self, study: str) -> Iterator[Trial]:
        return self.records(Step("plan", study), "trials", Trial)

    def exchanges(self, step: Step) -> Iterator[Exchange]:
        """The step's calls. A `score` step has some only from a reader or a grader."""
        if step.stage == "score" and not (self.root / step.file("exchanges.parquet")).is_file():
            return iter(())
        return self.records(step, "exchanges", Exchange)

    def rollouts(self, study: str, model: str) -> Iterator[Rollout]:
        return join(self.trials(study), self.exchanges(Step.of("rollout", study, model)))

    def reviews(self, study: str, model: str) -> Iterator[Rollout]:
        step = Step.of("review", study, model)
        return join(self.records(step, "trials", Trial), self.exchanges(step))

    def scores(self, study: str, model: str) -> Iterator[ScoredTrial]:
        return self.records(Step.of("score", study, model), "verdicts", ScoredTrial)

    def review_scores(self, study: str, model: str) -> Iterator[ScoredTrial]:
        return self.records(Step.of("review", study, model), "verdicts", ScoredTrial)

    def all_scores(self, study: str, model: str) -> Iterator[ScoredTrial]:
        return chain(self.scores(study, model), self.review_scores(study, model))

    def scored(self, study: str, model: str) -> Iterator[tuple[Rollout, ScoredTrial]]:
        return zip(self.rollouts(study, model), self.scores(study, model), strict=True)

    def some_scored(
        self, study: str, model: str, trials: Container[str]
    ) -> Iterator[tuple[Rollout, ScoredTrial]]:
        """As `scored`, for these trials alone. The other rows are not decoded."""
        from medsway.files.parquet import read_records, rows_with

        def some(step: Step, name: str, record: type[R], column: str) -> Iterator[R]:
            path = self.path(step, f"{name}.parquet")
            return read_records(path, record, self.vault, rows_with(path, column, trials))

        planned = some(Step("plan", study), "trials", Trial, "id")
        calls = some(Step.of("rollout", study, model), "exchanges", Exchange, "trial")
        scores = some(Step.of("score", study, model), "verdicts", ScoredTrial, "trial")
        return zip(join(planned, calls), scores, strict=True)

    def reviewed(self, study: str, model: str) -> Iterator[tuple[Rollout, ScoredTrial]]:
        return zip(self.reviews(study, model), self.review_scores(study, model), strict=True)

    def numbers(self) -> list[Number]:
        """Every cell of every table."""
        return list(self.records(Step("compare"), "numbers", Number))
