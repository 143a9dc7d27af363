"""Scores rollouts as a step's settings say, for the stages, an estimate and an audit."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from medsway.core.records import (
    GRADER,
    READER,
    Ask,
    Exchange,
    Markers,
    Rollout,
    Score,
    ScoredTrial,
    Trial,
)
from medsway.grading.grader.labels import Labels
from medsway.grading.grader.replies import GradedReply, Grading
from medsway.grading.overruling import Outcome, Overruling, Overrulings
from medsway.grading.reading import second_reader
from medsway.grading.scoring import graded_by, overruled_by, score_rollout
from medsway.grading.thinking import with_traces_moved
from medsway.studies.base import Study
from medsway.studies.unread import SecondReading, UnreadReply


class Scorer:
    """Gives the whole score of a rollout. It uses labels, and the calls of readers and graders."""

    def __init__(
        self,
        study: Study[Any],
        settings: Mapping[str, Any],
        reader_calls: Iterable[Exchange] = (),
        grade_labels: Mapping[str, Labels] | None = None,
        overruled: Overrulings | None = None,
    ) -> None:
        """`settings` are those of the step's recipe. `grade_labels` are by data set."""
        self._study = study
        self.markers: Markers = tuple(settings["think_markers"])
        self._role_markers = {r: tuple(m) for r, m in settings.get("role_markers", {}).items()}
        self._labels = settings.get("reply_labels", {})
        self._graders: Mapping[str, str] = settings.get("graders", {})
        self._grade_labels = grade_labels or {}
        self._overruled = overruled or {}
        self._calls: dict[str, list[Exchange]] = defaultdict(list)
        for exchange in reader_calls:
            self._calls[exchange.trial].append(exchange)
        self.unread: list[UnreadReply] = []
        """The replies so far that the extractor could not read."""
        self.graded: list[GradedReply] = []
        """The replies so far that are a grader's to read."""

    def reader_calls(self, trial: str) -> list[Exchange]:
        """The calls that read a trial's replies. In a score, every grader has the role `grader`."""

        def renamed(call: Exchange) -> Exchange:
            return replace(call, role=GRADER, earlier=tuple(map(renamed, call.earlier)))

        calls = self._calls.get(trial, [])
        return [renamed(call) if call.role in self._graders.values() else call for call in calls]

    def __call__(self, rollout: Rollout) -> ScoredTrial:
        labels = self._grade_labels.get(rollout.trial.dataset, {})
        scored, second, grading = self._read(rollout, labels)
        self.unread += dict.fromkeys(second.unread)
        self.graded += grading.replies
        if (overruling := Overruling(rollout, self._overruled)).scores:
            scored = overruling.marked(self._read(rollout, labels, overruling)[0], before=scored)
        if not (read_by := grading.read_by):
            return second.tagged(scored)
        if read_by == "label":
            # From what the grader alone made of a labelled trial, the analysis learns its error.
            alone = Outcome.of(self._read(rollout, {})[0])
            scored = replace(scored, values=scored.values | alone.as_values("grader_"))
        return replace(scored, tags=scored.tags | {"read_by": read_by})

    def _read(
        self, rollout: Rollout, grade_labels: Labels, overruling: Overruling | None = None
    ) -> tuple[ScoredTrial, SecondReading, Grading]:
        trial = rollout.trial
        calls = Rollout(trial, tuple(self._calls.get(trial.id, ())))
        readable = with_traces_moved(calls, self._role_markers).exchanges
        second = SecondReading(trial, self._labels, readable)
        grading = Grading(rollout, grade_labels, readable)

        def score(rollout: Rollout, markers: Markers) -> Score:
            found = self._study.score(with_traces_moved(rollout, self._role_markers), markers)
            return grading.missing or (overruling.finally_read(found) if overruling else found)

        grader = grading if trial.dataset in self._graders else None
        with second_reader(second), graded_by(grader), overruled_by(overruling):
            scored = score_rollout(rollout, score, self.markers, self.reader_calls(trial.id))
        return scored, second, grading


def reader_trials(
    study: Study[Any],
    settings: Mapping[str, Any],
    roles: Container[str],
    rollouts: Iterable[Rollout],
    reader_calls: Iterable[Exchange] = (),
    grade_labels: Mapping[str, Labels] | None = None,
) -> Iterator[Trial]:
    """What the reader and the graders are asked. Labelled replies are included, to check them."""
    score = Scorer(study, settings, reader_calls, grade_labels)
    for rollout in rollouts:
        score(rollout)
    if READER in roles:
        yield from (unread.reader_trial() for unread in score.unread)
    yield from (one.grader_trial(settings["graders"][one.dataset]) for one in score.graded)


def reading_calls(
    study: Study[Any],
    settings: Mapping[str, Any],
    roles: Container[str],
    stored: Callable[[], Iterable[Rollout]],
    labels: Mapping[str, Labels],
    ask: Ask,
) -> list[Exchange]:
    """Asks in rounds, since a scorer may read a later reply only once it has an earlier grade."""
    calls: list[Exchange] = []
    asked: set[tuple[str, str]] = set()

    def rollouts() -> Iterator[Rollout]:
        """After the first round, only a graded conversation can have a reply left."""
        return (r for r in stored() if not asked or (r.trial.case and len(r.exchanges) > 1))

    while True:
        # A labelled trial is scored both with its labels and without.
        wanted = {
            (trial.id, trial.item): trial
            for own in ([{}, labels] if any(labels.values()) else [{}])
            for trial in reader_trials(study, settings, roles, rollouts(), calls, own)
        }
        if not (new := [trial for name, trial in wanted.items() if name not in asked]):
            return calls
        calls += (call for rollout in ask(new) for call in rollout.exchanges)
        asked.update(wanted)
