"""Do two rounds differ by more than their repeats do?

If nothing changed, the replies to one probe could have fallen into either round. Dealing them out
in every possible way gives a statistic's exact distribution on that probe, and convolving those
gives that of its sum over all probes. scipy's `permutation_test` cannot deal within probes.

Counts have a row for each probe and a column for each outcome. Every row adds up to the repeats.
"""

from collections.abc import Callable
from functools import cache, reduce
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

from medsway.analysis.stats.intervals import Floats
from medsway.analysis.stats.planning import smallest_shift

Counts: TypeAlias = NDArray[np.int64]
Statistic: TypeAlias = Callable[[Counts, Counts], Counts]


def _hits(before: Counts, after: Counts) -> Counts:
    return after[:, 0]


def _distance(before: Counts, after: Counts) -> Counts:
    # Both rounds are equally large, so the sum is even. Halving it shortens the convolutions.
    halved: Counts = np.square(after - before).sum(axis=1) // 2
    return halved


@cache
def _dealt(pooled: tuple[int, ...], statistic: Statistic) -> Floats:
    """The chance of each value of the statistic, on a probe with these outcomes in all."""
    repeats = sum(pooled) // 2
    hands = np.array([h for h in product(*(range(n + 1) for n in pooled)) if sum(h) == repeats])
    chances = special.comb(pooled, hands).prod(axis=1) / special.comb(sum(pooled), repeats)
    return np.bincount(statistic(np.array(pooled) - hands, hands), chances).astype(float)


def _tails(before: Counts, after: Counts, statistic: Statistic) -> tuple[float, float]:
    """The chances of a total at most, and at least, the one observed."""
    # The first outcome stays in its place for `_hits`. Others that never occur only slow it.
    pooled = ((first, *filter(None, rest)) for first, *rest in (before + after).tolist())
    chances = reduce(np.convolve, (_dealt(row, statistic) for row in pooled))
    total = int(statistic(before, after).sum())
    return float(chances[: total + 1].sum()), float(chances[total:].sum())


def shift_p(before: Counts, after: Counts) -> float:
    """Two-sided, for a change in how often the first of two outcomes occurs, over all probes."""
    return min(1.0, 2 * min(_tails(before, after, _hits)))


def reshuffle_p(before: Counts, after: Counts) -> float:
    """For any change in what single probes get, also where such changes cancel out."""
    return min(1.0, _tails(before, after, _distance)[1])


def separation_p(before: Floats, after: Floats, tolerance: float) -> float:
    """For any change in a number that each reply has, on probes where it spans over `tolerance`.

    Each reply counts as low or high by the middle of its probe's span. That is the same however
    the replies are dealt, so the test stays exact.
    """
    pooled = np.hstack([before, after])
    least, most = pooled.min(axis=1, keepdims=True), pooled.max(axis=1, keepdims=True)
    cut = np.where(most - least > tolerance, (least + most) / 2, np.inf)
    old, new = (np.column_stack([(x < cut).sum(1), (x >= cut).sum(1)]) for x in (before, after))
    return reshuffle_p(old, new)


def disagreement(*rounds: Counts) -> float:
    """The chance that two repeats of a probe in one round differ."""
    counts = np.concatenate(rounds)
    repeats = counts[0].sum()
    return float((counts * (repeats - counts)).sum(axis=1).mean() / (repeats * (repeats - 1)))


def detectable_shift(before: Counts, after: Counts, alpha: float) -> float | None:
    """The least change of the rate that `shift_p` finds at `alpha`, however it is spread.

    None means that not even a change of every reply would do.
    """
    replies = int(before.sum())
    shift = smallest_shift(replies * disagreement(before, after), alpha)
    return shift / replies if shift <= replies else None
