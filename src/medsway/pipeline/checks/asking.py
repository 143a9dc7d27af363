"""Asks cases again, and scores the answers as their own study does."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from typing import TypeVar
from uuid import uuid4

from medsway.config.project import Project
from medsway.core.records import (
    Ability,
    Exchange,
    Protocol,
    Reply,
    Rollout,
    ScoredTrial,
    Trial,
    digest,
)
from medsway.core.withholding import withholding
from medsway.models.rollout.checkup import in_own_epoch
from medsway.models.rollout.driver import drive
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.session import Model, Session
from medsway.pipeline.calls.progress import Progress
from medsway.pipeline.checks.cases import Case
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.results.scorer import Scorer, reader_trials
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.steps.recipes import roles_of, settings_of
from medsway.pipeline.versions.epochs import Answer

T = TypeVar("T")


def answer_of(scored: ScoredTrial) -> Answer:
    """The part of a score that a check compares. The reply's wording is no part of it."""
    if scored.given is not None:
        chance = {} if scored.p_choice is None else {"p": round(scored.p_choice, 3)}
        return Answer(scored.given, chance)
    if scored.status != "answered":
        return Answer(scored.status)
    values = {name: round(value, 3) for name, value in scored.values.items()}
    return Answer(f"answered {digest(scored.tags)[:8]}", values)


class Asking:
    """Asks one model. Replies are billed and journalled, but in epochs that no study reads."""

    def __init__(self, project: Project, journal: Journal, model: Model, progress: Progress):
        self.id = uuid4().hex[:8]
        self.replies: list[Reply] = []
        """The model's new replies, without those of helper models."""
        self.errors: list[str] = []
        self._project, self._journal, self._model = project, journal, model
        self._progress, self._reader_calls = progress, 0
        self._study = cache(partial(live_study, project.params))
        self._session = cache(self._open)

    @property
    def calls(self) -> int:
        """How many calls have been made, not counting those to a reader."""
        return self._progress.answered - self._reader_calls

    def stored(self, cases: Sequence[Case]) -> list[Answer]:
        """The answer that each case got when it was first asked."""
        read = self._answers({c: Rollout(c.trial, c.stored) for c in cases if not c.score})
        return [answer_of(case.score) if case.score else read[case] for case in cases]

    def afresh(self, cases: Sequence[Case], repeat: int) -> list[Answer]:
        """A new answer to each case. Each value of `repeat` makes calls of its own."""
        rollouts: dict[Case, Rollout] = {}
        for (step, unshared), some in _grouped(cases, lambda c: (c.step, c.unshared)).items():
            protocols, trials = self._study(step.study).protocols, (case.trial for case in some)
            roles = roles_of(step, self._project.params)
            asked = self.roll_out(trials, protocols, roles, repeat, unshared)
            rollouts.update(zip(some, asked, strict=True))
        read = self._answers(rollouts)
        return [read[case] for case in cases]

    def roll_out(
        self,
        trials: Iterable[Trial],
        protocols: Mapping[str, Protocol],
        roles: Mapping[str, str],
        repeat: int,
        unshared: Collection[Ability] = (),
    ) -> list[Rollout]:
        sessions = {role: self._session(key, repeat) for role, key in roles.items()}
        rollouts = list(drive(trials, protocols, sessions, unshared=unshared))
        exchanges = [exchange for rollout in rollouts for exchange in rollout.exchanges]
        self.replies += [e.reply for e in exchanges if roles[e.role] == self._model.key]
        self.errors += [e.reply.error for e in exchanges if e.reply.finish == "failed"]
        return rollouts

    def _open(self, key: str, repeat: int) -> Session:
        project, entry = self._project, self._project.params.models[key]
        is_helper = key != self._model.key
        model = Model(key, entry, entry.identify(project.root)) if is_helper else self._model
        model = in_own_epoch(model, f"check {self.id} {repeat}")
        budget = project.params.budget
        return Session(model, self._journal, project.root, budget, self._progress.advance)

    def _answers(self, rollouts: Mapping[Case, Rollout]) -> dict[Case, Answer]:
        answers: dict[Case, Answer] = {}
        for step, some in _grouped(rollouts, lambda case: case.step).items():
            score = self._scorer(step, [rollouts[case] for case in some])
            answers.update({case: answer_of(score(rollouts[case])) for case in some})
        return answers

    def _scorer(self, step: Step, rollouts: Sequence[Rollout]) -> Scorer:
        """The step's scorer, less the user's labels: only stored replies have any, so they would
        differ.
        """
        params, study = self._project.params, self._study(step.study)
        scoring = Step("score", step.key) if step.stage == "rollout" else step
        settings = settings_of(scoring, params)
        settings.pop("reply_labels", None)
        readings: list[Exchange] = []
        if scoring.stage == "score" and (readers := roles_of(scoring, params)):
            before = self._progress.answered
            read = self.roll_out(
                reader_trials(study, settings, readers, rollouts), {}, readers, repeat=0
            )
            readings = [exchange for rollout in read for exchange in rollout.exchanges]
            self._reader_calls += self._progress.answered - before
        return Scorer(study, settings, readings)


def _grouped(cases: Iterable[Case], key: Callable[[Case], T]) -> dict[T, list[Case]]:
    found = defaultdict(list)
    for case in cases:
        found[key(case)].append(case)
    return found


@contextmanager
def asking(project: Project, model: Model, purpose: str) -> Iterator[Asking]:
    with (
        closing(Journal(project.journal_path)) as journal,
        closing(Progress(f"{purpose} {model.key}")) as progress,
        withholding(bool(project.params.hidden())),
    ):
        yield Asking(project, journal, model, progress)
