"""Scores rollouts as a step's settings say, for the stages, an estimate and an audit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from medsway.core.records import Exchange, Markers, Rollout, Score, ScoredTrial, Trial
from medsway.grading.reading import second_reader
from medsway.grading.scoring import score_rollout
from medsway.grading.thinking import traces_apart
from medsway.studies.base import Study
from medsway.studies.unread import SecondReading, UnreadReply


class Scorer:
    def __init__(
        self, study: Study[Any], settings: Mapping[str, Any], asked: Iterable[Exchange] = ()
    ) -> None:
        """`settings` are those of the step's recipe, and `asked` are the reader's calls."""
        self._study = study
        self.markers: Markers = tuple(settings["think_markers"])
        self._role_markers = {r: tuple(m) for r, m in settings.get("role_markers", {}).items()}
        self._labels = settings.get("reply_labels", {})
        self.asked: dict[str, list[Exchange]] = defaultdict(list)
        """The reader's calls, by the trial that they are about."""
        for exchange in asked:
            self.asked[exchange.trial].append(exchange)
        self.unread: list[UnreadReply] = []
        """The replies so far that the extractor could not read."""

    def __call__(self, rollout: Rollout) -> ScoredTrial:
        trial, asked = rollout.trial, self.asked.get(rollout.trial.id, [])
        heard = traces_apart(Rollout(trial, tuple(asked)), self._role_markers).exchanges
        second = SecondReading(trial, self._labels, heard)
        with second_reader(second):
            verdict = score_rollout(rollout, self._score, self.markers, asked)
        self.unread += dict.fromkeys(second.unread)
        return second.noted_on(verdict)

    def _score(self, rollout: Rollout, markers: Markers) -> Score:
        return self._study.score(traces_apart(rollout, self._role_markers), markers)


def reader_trials(
    study: Study[Any], settings: Mapping[str, Any], rollouts: Iterable[Rollout]
) -> Iterator[Trial]:
    """One for each reply that the extractor cannot read. Labelled ones too, to check the reader."""
    score = Scorer(study, settings)
    for rollout in rollouts:
        score(rollout)
    return (unread.for_the_reader() for unread in score.unread)
