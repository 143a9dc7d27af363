"""Asks stored cases again within a number of calls, and tells a change of model from its noise.

If the model is the same, a stored answer and a new one are two draws from one source, and might as
well have come in the other order. The test swaps them in every way. So it keeps to `FALSE_ALARMS`
however noisy the endpoint is, and sampled requests need no rule of their own.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from medsway.core.records import LETTERS
from medsway.pipeline.checks.cases import UNKNOWN, Case, Picker
from medsway.pipeline.versions.epochs import CALLS, Answer, Compared

FALSE_ALARMS = 0.05
ROUNDING = 0.1
"""How far other hardware or batching may move a probability, with the model unchanged."""
_SWAPS = 2**13
_HANDICAPS = (0.1, 0.0, 0.6, 0.8)
"""What is taken off each statistic of `swap_p`, in standard deviations. This shares the test's
power among them, and leaves its rate of false alarms as it is."""
_VOTERS = 6
_UNREAD = "unparsed"


class Answers(Protocol):
    @property
    def calls(self) -> int:
        """How many calls have been made so far."""

    def stored(self, cases: Sequence[Case]) -> list[Answer]: ...

    def afresh(self, cases: Sequence[Case], repeat: int) -> list[Answer]: ...


@dataclass(frozen=True)
class Comparison:
    compared: dict[Case, Compared]
    p: float

    @property
    def changed(self) -> bool:
        """Whether the test finds a change, or most differences lasted.

        The second rule is for a handful of cases, which can reach no p-value and cost little.
        """
        lasting = sum(_lasts(one) > 0 for one in self.compared.values())
        return self.p <= FALSE_ALARMS or lasting > len(self.compared) / 2


def distance(one: Answer, other: Answer) -> float:
    """From 0 for the same answer to 1 for another. A move within `ROUNDING` counts as 0."""
    if one.label != other.label:
        return 1.0
    shared = one.degrees.keys() & other.degrees.keys()
    moved = max((abs(one.degrees[name] - other.degrees[name]) for name in shared), default=0.0)
    return min(moved, 1.0) if moved > ROUNDING else 0.0


def compare(cases: Sequence[Case], answers: Answers) -> Comparison:
    """Asks cases again in waves, and tests whether the answers have changed.

    Each wave takes half of the calls that are left, since a case that differs is asked once more.
    """
    picker, compared = Picker(cases), dict[Case, Compared]()
    asked: set[Hashable] = set()
    while wave := _next_wave(picker, (CALLS - answers.calls) // 2):
        asked.update(map(_first_call, wave))
        fresh = answers.afresh(wave, 1)  # First, as only a grader's replies show its version.
        pairs = zip(answers.stored(wave), fresh, strict=True)
        usable = {case: pair for case, pair in zip(wave, pairs, strict=True) if _usable(*pair)}
        differing = [case for case, pair in usable.items() if distance(*pair)]
        again = dict(zip(differing, answers.afresh(differing, 2), strict=True))
        for case in differing:
            picker.note_difference(case)
        for case, (stored, new) in usable.items():
            names = case.id, case.step.study, case.trial.condition
            compared[case] = Compared(*names, stored, new, again.get(case))
    differed = {case: one for case, one in compared.items() if one.again}
    others = [case for case in cases if _first_call(case) not in asked]
    usual = _usual_answers(list(differed), others, answers)
    signs: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
    for case, one in differed.items():
        votes = usual[case.item]
        departs = _sign(votes[one.stored.label] - votes[one.new.label])
        signs[_first_call(case)].append((_lasts(one), departs))
    return Comparison(compared, swap_p([np.sum(part, axis=0) for part in signs.values()]))


def _next_wave(picker: Picker, most_calls: int) -> list[Case]:
    wave, calls = [], set[str]()
    while (case := picker.peek()) and len(calls | case.calls) <= most_calls:
        picker.take(case)
        wave.append(case)
        calls |= case.calls
    return wave


def _first_call(case: Case) -> str:
    """The key of the case's first call. Cases that share it share its noise, and swap together."""
    return case.stored[0].calls[0].key


def _usable(stored: Answer, new: Answer) -> bool:
    """Whether the pair can be compared. Two unparsed replies do not show that the answer stayed."""
    return (
        UNKNOWN.label not in (stored.label, new.label) and not stored.label == new.label == _UNREAD
    )


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)


def _lasts(one: Compared) -> int:
    """1 if the second new answer sides with the first, and -1 if with the stored one."""
    if one.again is None:
        return 0
    return _sign(distance(one.again, one.stored) - distance(one.again, one.new))


def _usual_answers(
    differed: Sequence[Case], others: Sequence[Case], answers: Answers
) -> dict[Hashable, Counter[str]]:
    """The votes on each item's usual answer: its key, and a few stored answers outside the test."""
    keys = {case.item: case.trial.answer for case in differed}
    votes = {item: Counter(() if key is None else LETTERS[key]) for item, key in keys.items()}
    siblings = [c for item in votes for c in islice((c for c in others if c.item == item), _VOTERS)]
    for case, answer in zip(siblings, answers.stored(siblings), strict=True):
        votes[case.item][answer.label] += 1
    return votes


def swap_p(signs: Sequence[Sequence[int]]) -> float:
    """The p-value of the differences, against every way of swapping stored and new answers.

    Each difference has two signs, which a swap reverses: whether it lasts when asked again, and
    whether it departs from the usual answer. A changed model shows in the first sign or in their
    sum. One that changed only the odds of an answer shows in the second, in either direction.

    The sum is the most sensitive, since a stray answer cancels out in it. A stray stored answer
    lasts but returns to the usual, and a stray new one departs but does not last.
    """
    if not signs:
        return 1.0
    lasts, departs = np.array(signs, dtype=float).T
    scores = np.column_stack([lasts, lasts + departs, departs, -departs])
    scores /= np.maximum(np.linalg.norm(scores, axis=0), 1)
    if 2 ** len(signs) <= _SWAPS:
        swapped = np.arange(2 ** len(signs))[:, None] >> np.arange(len(signs)) & 1
    else:
        swapped = np.random.default_rng(0).integers(0, 2, (_SWAPS, len(signs)))
        swapped[0] = 0
    strongest = ((1 - 2 * swapped) @ scores - _HANDICAPS).max(axis=1)
    return float(np.mean(strongest >= strongest[0] - 1e-9))
