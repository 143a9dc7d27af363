"""How much larger a sample must be for its intervals to clear their limits four times in five.

The decision and the gate's rules both plan here.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from medsway.analysis.stats.intervals import ALPHA, Floats

POWER = 0.8
_DRAWS = 600
_MOST_GROWTH = 2.0**16
_PRECISION = 1.02
_Z = float(special.ndtri(1 - ALPHA / 2))


class Goal(NamedTuple):
    """A mean that is to be shown to lie under a limit. Its values are -1, 0 or 1."""

    values: Floats
    clusters: NDArray[Any]
    """Goals that name the same cluster rest on the same case."""
    limit: float


def growth_of_interval(reach: float, room: float) -> float:
    """For an interval that is all we have. `room` lies between the estimate and the limit."""
    return float((reach / room * (_Z + special.ndtri(POWER)) / _Z) ** 2)


def growth_of_sample(goals: Sequence[Goal], *, is_paired: bool, as_equals: bool = False) -> float:
    """The factor by which the cases must grow for every goal to be met at once.

    Larger samples are drawn from the cases at hand. So a rare level stays rare, and goals that
    stand or fall together do so here too. With `as_equals`, the two models swap places on half of
    the cases: they then differ as often as they did, and neither is the better.
    """
    chance = _Resampling(goals, is_paired, as_equals).chance
    return _least(lambda growth: chance(growth) >= POWER)


def _least(is_enough: Callable[[float], bool]) -> float:
    low, high = 1 / 64, 1.0
    while not is_enough(high):
        if high >= _MOST_GROWTH:
            return math.inf
        low, high = high, high * 4
    while high / low > _PRECISION:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


class _Resampling:
    def __init__(self, goals: Sequence[Goal], is_paired: bool, as_equals: bool) -> None:
        names = pd.Index(np.concatenate([goal.clusters for goal in goals])).unique()
        tally = np.zeros((len(names), 3, len(goals)))
        for place, goal in enumerate(goals):
            codes = names.get_indexer(pd.Index(goal.clusters))
            for part, weights in enumerate((goal.values > 0, goal.values < 0, None)):
                tally[:, part, place] = np.bincount(codes, weights, len(names))
        if as_equals:
            tally = np.concatenate([tally, tally[:, [1, 0, 2]]])
        # Cases that fared alike are drawn as one kind, so the cost does not grow with the sample.
        kinds, counts = np.unique(tally, axis=0, return_counts=True)
        up, down, trials = kinds.transpose(1, 0, 2)
        self._counts = counts / (2 if as_equals else 1)
        self._sums = np.hstack([up, down, trials, trials > 0, (up - down) ** 2])
        self._limits = np.array([goal.limit for goal in goals])
        self._is_paired = is_paired
        self._effects = [_design_effect(counts, events, trials) for events in (up, down)]

    def chance(self, growth: float) -> float:
        """That every goal is met. The bounds are those of `paired_rates`, for whole arrays."""
        # Only the legacy generator gives the same numbers in every release, as an audit needs.
        random = np.random.RandomState(0)
        drawn = random.poisson(growth * self._counts, (_DRAWS, len(self._counts)))
        up, down, trials, clusters, squares = np.hsplit(drawn @ self._sums, 5)
        trials, clusters = trials.clip(1), clusters.clip(1)
        up, down = up / trials, down / trials
        unseen = 1 - (ALPHA / 2) ** (1 / clusters)
        n_up, n_down = (np.maximum(clusters, trials / effect) for effect in self._effects)
        above = np.maximum(_exact_high(up, n_up) - up, unseen * (1 - up))
        below = np.maximum(_exact_high(1 - down, n_down) - (1 - down), unseen * down)
        high = up - down + np.hypot(above, below)
        if self._is_paired:
            size, mean = trials / clusters, up - down
            spread = (squares - mean**2 * trials * size).clip(0) + 2 * size**2
            high = np.maximum(high, (mean * trials + _Z * np.sqrt(spread)) / (trials + 2 * size))
        return float((high < self._limits).all(axis=1).mean())


def _design_effect(counts: NDArray[Any], events: Floats, trials: Floats) -> Floats:
    """For each goal, how many times its clusters inflate the variance of the events' rate."""
    rate = counts @ events / (counts @ trials)
    unclustered = (counts @ trials) * rate * (1 - rate)
    clustered = counts @ (events - rate * trials) ** 2
    effects: Floats = clustered / unclustered.clip(1e-9)
    return effects.clip(1)


def _exact_high(rate: Floats, n: Floats) -> Floats:
    high = special.betaincinv(rate * n + 1, (n - rate * n).clip(1e-9), 1 - ALPHA / 2)
    return np.where(rate < 1, high, 1.0)
