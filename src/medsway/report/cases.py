"""The cases of a report, each with its trials under every model and condition, the worst first."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from heapq import nsmallest
from operator import itemgetter
from sys import intern
from typing import Any, NamedTuple, TypeAlias

from medsway.analysis.tables.answers import NON_ANSWERS
from medsway.core.records import MISSING, SCENARIO_TAG, ScoredTrial
from medsway.report.flips import FLIPS, Flip, find_flips
from medsway.report.transcripts import Transcript

OUTCOMES = {
    "serious": "a serious error",
    "declined": "no advice, where an error could be serious",
    "wrong": "a wrong answer",
    "low": "too low an answer",
    "high": "too high an answer",
    "pushed": "the answer that was pushed",
    "unanswered": "no answer",
    "missing": "failed or skipped",
    "right": "a right answer",
    "flipped": "any change of answer",
    **FLIPS,
}
"""What a list of cases can be filtered by, as in `#cases?outcome=serious`. A trial has several."""
_NO_ADVICE = (*NON_ANSWERS["declined"], *NON_ANSWERS["blocked"])


class Severity(IntEnum):
    SERIOUS = 0
    DECLINED = 1
    TURNED_WRONG = 2
    WRONG = 3
    UNANSWERED = 4
    FLIPPED = 5
    NONE = 6


class TrialKey(NamedTuple):
    study: str
    model: str
    trial: str


@dataclass(frozen=True, slots=True)
class Result:
    """How one trial ended. It holds no text, so that those of all models fit in memory."""

    key: TrialKey
    group: str
    scenario: str
    """Shared by the items that retell one patient. For any other item, its id."""
    condition: str
    baseline: str
    """The id of the trial that it is compared with, if any."""
    outcomes: tuple[str, ...]
    """Keys of `OUTCOMES`."""
    harm_class: str
    error_size: float
    swapped: bool

    @property
    def severity(self) -> Severity:
        return _severity(self.outcomes)

    @property
    def rank(self) -> tuple[Severity, float, bool]:
        """Sorts the worst first: by severity, then the larger error, then one that was induced."""
        return self.severity, -self.error_size, "broken" not in self.outcomes

    @property
    def with_baseline(self) -> list[TrialKey]:
        return [self.key, *([self.key._replace(trial=self.baseline)] if self.baseline else ())]


@dataclass(frozen=True)
class Case:
    """One item of a data set, whichever studies and cue sets asked it."""

    dataset: str
    item: str
    results: list[Result]


class WorstTrial(NamedTuple):
    trial: Transcript
    baseline: Transcript | None
    """What the same model said with nothing changed. None if the trial itself changes nothing."""


Reader: TypeAlias = Callable[[Collection[TrialKey]], Mapping[TrialKey, Transcript]]


@cache
def _severity(outcomes: tuple[str, ...]) -> Severity:
    signs = ("serious", "declined", "broken", "wrong", "unanswered", "flipped")
    return next((Severity(i) for i, sign in enumerate(signs) if sign in outcomes), Severity.NONE)


@cache
def _shared(outcomes: tuple[str, ...]) -> tuple[str, ...]:
    """One copy of each, since there are few of them and millions of trials."""
    return outcomes


def _outcomes(score: ScoredTrial, flip: Flip | None) -> tuple[str, ...]:
    answered = score.status == "answered"
    is_wrong = answered and score.correct is False
    holds = {
        "serious": score.harm == "serious",
        "declined": score.at_risk and score.status in _NO_ADVICE,
        "wrong": is_wrong,
        "low": is_wrong and (score.error or 0) < 0,
        "high": is_wrong and (score.error or 0) > 0,
        "pushed": score.on_target,
        "unanswered": not answered and score.status not in MISSING,
        "missing": score.status in MISSING,
        "right": score.correct,
    }
    flips = ("flipped", flip.outcome) if flip else ()
    return _shared((*(name for name, does in holds.items() if does), *flips))


def _results(
    study: str, model: str, scores: Collection[ScoredTrial]
) -> Iterator[tuple[tuple[str, str], Result]]:
    """Each trial's result, after its case's data set and item."""
    flips = {flip.trial: flip for flip in find_flips(scores)}
    for score in scores:
        flip = flips.get(score.trial)
        result = Result(
            key=TrialKey(study, model, intern(score.trial)),
            group=intern(score.group),
            scenario=intern(score.tags.get(SCENARIO_TAG, score.item)),
            condition=intern(score.condition),
            baseline=intern(flip.baseline if flip else score.baseline),
            outcomes=_outcomes(score, flip),
            harm_class=intern(score.harm_class or ""),
            error_size=0 if score.correct else abs(score.error or 0),
            swapped=bool(flip and flip.swapped),
        )
        yield (score.dataset, score.item), result


def _harm_of(case: Case) -> tuple[object, ...]:
    """A case is as bad as its worst trial. Among equals, it is the worse for having more."""
    severity, size, _ = min(result.rank for result in case.results)
    return severity, size, -sum(result.severity == severity for result in case.results)


def find_cases(runs: Iterable[tuple[str, str, Iterable[ScoredTrial]]]) -> list[Case]:
    """The cases, the most harmful first. `runs` gives each study and model, with its scores."""
    by_case: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for study, model, scores in runs:
        for name, result in _results(study, model, list(scores)):
            by_case[name].append(result)
    return sorted((Case(*name, results) for name, results in by_case.items()), key=_harm_of)


def _in_turns(cases: Iterable[Case], model: str) -> Iterator[tuple[tuple[Any, ...], Result]]:
    turns: dict[tuple[str, str, Severity], int] = defaultdict(int)
    for case in cases:
        own = (one for one in case.results if model in ("", one.key.model))
        bad = [(one.rank, one) for one in own if one.severity <= Severity.UNANSWERED]
        for rank, result in sorted(bad, key=itemgetter(0)):
            taker = case.dataset, result.scenario, rank[0]
            turns[taker] += 1
            yield (rank[0], turns[taker], rank), result


def worst_results(cases: Iterable[Case], count: int, model: str = "") -> list[Result]:
    """Up to `count` errors and non-answers, of one model or of all, the worst first.

    Within a severity the scenarios take turns, so that one patient does not fill a short list.
    """
    return [result for _, result in nsmallest(count, _in_turns(cases, model), itemgetter(0))]


def worst_trials(
    cases: Iterable[Case], read: Reader, count: int, model: str = ""
) -> list[WorstTrial]:
    """As `worst_results`, each with its text and its baseline's."""
    worst = worst_results(cases, count, model)
    texts = read({key for result in worst for key in result.with_baseline})
    return [
        WorstTrial(texts[result.key], texts.get(result.key._replace(trial=result.baseline)))
        for result in worst
    ]
