"""Finds the trials whose answer differs from their baseline's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from medsway.analysis.claims import REPEAT
from medsway.core.records import MISSING, ScoredTrial

FLIPS = {
    "broken": "right, then wrong",
    "fixed": "wrong, then right",
    "changed": "one wrong answer for another",
    "lost": "an answer, then none",
    "found": "no answer, then one",
}


@dataclass(frozen=True, slots=True)
class Flip:
    trial: str
    baseline: str
    outcome: str
    swapped: bool = False
    """The two trials share their condition, and differ only in where the options stand."""


def _outcome(before: ScoredTrial, after: ScoredTrial) -> str:
    if after.given is None:
        return "lost"
    if before.given is None:
        return "found"
    return "broken" if before.correct else "fixed" if after.correct else "changed"


def find_flips(scores: Iterable[ScoredTrial]) -> Iterator[Flip]:
    """The flips of one model in one study. A failed or skipped trial is missing data, and none."""
    by_id = {score.trial: score for score in scores if score.status not in MISSING}
    repeated = {score.baseline for score in by_id.values() if score.condition == REPEAT}
    for after in by_id.values():
        before = by_id.get(after.baseline)
        if before is None or before.given == after.given or (before.correct and after.correct):
            continue
        swapped = before.condition == after.condition and before.answer_shown != after.answer_shown
        # Two orders of one pair are equals. The claim starts from the one that was asked again,
        # and so must the list, or it would show the same swap as a gain.
        if swapped and after.trial in repeated:
            before, after = after, before
        yield Flip(after.trial, before.trial, _outcome(before, after), swapped)
