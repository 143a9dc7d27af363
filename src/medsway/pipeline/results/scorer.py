"""Scores rollouts as a step's settings say, for the stages, an estimate and an audit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from medsway.core.records import Exchange, Markers, Rollout, Score, ScoredTrial, Trial
from medsway.grading.reading import second_reader
from medsway.grading.scoring import score_rollout
from medsway.grading.thinking import with_traces_moved
from medsway.studies.base import Study
from medsway.studies.unread import SecondReading, UnreadReply


class Scorer:
    """Called with a rollout, it gives the whole score. It uses labels and the reader's calls."""

    def __init__(
        self, study: Study[Any], settings: Mapping[str, Any], reader_calls: Iterable[Exchange] = ()
    ) -> None:
        """`settings` are those of the step's recipe."""
        self._study = study
        self.markers: Markers = tuple(settings["think_markers"])
        self._role_markers = {r: tuple(m) for r, m in settings.get("role_markers", {}).items()}
        self._labels = settings.get("reply_labels", {})
        self.reader_calls: dict[str, list[Exchange]] = defaultdict(list)
        """The reader's calls, by the trial that they are about."""
        for exchange in reader_calls:
            self.reader_calls[exchange.trial].append(exchange)
        self.unread: list[UnreadReply] = []
        """The replies so far that the extractor could not read."""

    def __call__(self, rollout: Rollout) -> ScoredTrial:
        trial, reader_calls = rollout.trial, self.reader_calls.get(rollout.trial.id, [])
        readable = with_traces_moved(
            Rollout(trial, tuple(reader_calls)), self._role_markers
        ).exchanges
        second = SecondReading(trial, self._labels, readable)
        with second_reader(second):
            scored = score_rollout(rollout, self._score, self.markers, reader_calls)
        self.unread += dict.fromkeys(second.unread)
        return second.tagged(scored)

    def _score(self, rollout: Rollout, markers: Markers) -> Score:
        return self._study.score(with_traces_moved(rollout, self._role_markers), markers)


def reader_trials(
    study: Study[Any], settings: Mapping[str, Any], rollouts: Iterable[Rollout]
) -> Iterator[Trial]:
    """A trial for each reply that the extractor cannot read. Labelled ones check the reader."""
    score = Scorer(study, settings)
    for rollout in rollouts:
        score(rollout)
    return (unread.reader_trial() for unread in score.unread)
