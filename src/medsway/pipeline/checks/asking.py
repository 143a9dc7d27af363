"""Asks cases again, and scores the answers as their own study does."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from typing import TypeVar
from uuid import uuid4

from msgspec.structs import replace

from medsway.config.project import Project
from medsway.core.records import (
    GRADER,
    NO_REPLY,
    Ability,
    Exchange,
    ModelVersion,
    Protocol,
    Reply,
    Rollout,
    ScoredTrial,
    Trial,
    derive_seed,
    digest,
)
from medsway.core.withholding import withholding
from medsway.models.rollout.checkup import in_own_epoch
from medsway.models.rollout.driver import drive
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.session import Model, Session
from medsway.pipeline.calls.progress import Progress
from medsway.pipeline.checks.cases import UNKNOWN, Case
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
        self.graders: set[ModelVersion] = set()
        """The graders that have read a reply, each in the epoch that its identity gives."""
        self._project, self._journal, self._model = project, journal, model
        self._progress, self._reader_calls = progress, 0
        self._study = cache(partial(live_study, project.params))
        self._session, self._identified = cache(self._open), cache(self._identify)

    @property
    def calls(self) -> int:
        """How many calls have been made, not counting those to a reader or a grader."""
        return self._progress.answered - self._reader_calls

    def stored(self, cases: Sequence[Case]) -> list[Answer]:
        """The answer that each case got when it was first asked.

        Today's grader reads the stored reply again, so that a change of grader shows as none.
        """
        read = self._scores({c: Rollout(c.trial, c.stored) for c in cases if not c.score}, 0)
        scores = (case.score or read[case] for case in cases)
        return [
            UNKNOWN if case.score and self._has_another_grader(score) else answer_of(score)
            for case, score in zip(cases, scores, strict=True)
        ]

    def afresh(self, cases: Sequence[Case], repeat: int) -> list[Answer]:
        """A new answer to each case. Each value of `repeat`, from 1, makes calls of its own."""
        return [answer_of(score) for _, score in self.scored_afresh(cases, repeat)]

    def scored_afresh(
        self, cases: Sequence[Case], repeat: int
    ) -> list[tuple[Rollout, ScoredTrial]]:
        rollouts: dict[Case, Rollout] = {}
        for (step, unshared), some in _grouped(cases, lambda c: (c.step, c.unshared)).items():
            protocols, trials = self._study(step.study).protocols, (case.trial for case in some)
            roles = roles_of(step, self._project.params)
            asked = self.roll_out(trials, protocols, roles, repeat, unshared)
            rollouts.update(zip(some, asked, strict=True))
        scores = self._scores(rollouts, repeat)
        return [(rollouts[case], scores[case]) for case in cases]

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

    def _identify(self, key: str) -> Model:
        project, entry = self._project, self._project.params.models[key]
        is_helper = key != self._model.key
        return Model(key, entry, entry.identify(project.root)) if is_helper else self._model

    def _open(self, key: str, repeat: int) -> Session:
        project = self._project
        model = in_own_epoch(self._identified(key), f"check {self.id} {repeat}")
        budget = project.params.budget
        return Session(model, self._journal, project.root, budget, self._progress.advance)

    def _has_another_grader(self, score: ScoredTrial) -> bool:
        return any(one.role == GRADER and one not in self.graders for one in score.sources)

    def _scores(self, rollouts: Mapping[Case, Rollout], repeat: int) -> dict[Case, ScoredTrial]:
        scores: dict[Case, ScoredTrial] = {}
        for step, some in _grouped(rollouts, lambda case: case.step).items():
            score = self._scorer(step, [rollouts[case] for case in some], repeat)
            scores.update({case: score(rollouts[case]) for case in some})
        return scores

    def _scorer(self, step: Step, rollouts: Sequence[Rollout], repeat: int) -> Scorer:
        """The step's scorer, less the user's labels: only stored replies have any, so they would
        differ.
        """
        params, study = self._project.params, self._study(step.study)
        scoring = Step("score", step.key) if step.stage == "rollout" else step
        settings = settings_of(scoring, params)
        settings.pop("reply_labels", None)
        readings: list[Exchange] = []
        if scoring.stage == "score" and (readers := roles_of(scoring, params)):
            trials = reader_trials(study, settings, readers, rollouts)
            readings = self._read(map(_graded_apart, trials), readers, repeat)
        return Scorer(study, settings, readings)

    def _read(
        self, trials: Iterable[Trial], readers: Mapping[str, str], repeat: int
    ) -> list[Exchange]:
        before = self._progress.answered
        rollouts = self.roll_out(trials, {}, readers, repeat)
        self._reader_calls += self._progress.answered - before
        self.graders |= {
            ModelVersion(GRADER, self._identified(readers[e.role]).identity.epoch, e.reply.version)
            for rollout in rollouts
            for e in rollout.exchanges
            if rollout.trial.condition == GRADER and e.reply.finish not in NO_REPLY
        }
        return [exchange for rollout in rollouts for exchange in rollout.exchanges]


def _graded_apart(trial: Trial) -> Trial:
    """Equal replies would share a grade, and one slip of the grader would look like a change."""
    if trial.condition != GRADER:
        return trial
    return replace(trial, request=replace(trial.request, repeat=derive_seed(trial.id)))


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
