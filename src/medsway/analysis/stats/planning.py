"""How large a sample or an effect must be for a test to succeed four times in five.

`estimate`, the decision, the gate's rules and `drift` all plan here.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate
from operator import mul
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from medsway.analysis.stats.intervals import ALPHA, Floats, t_quantile
from medsway.core.records import Estimate

POWER = 0.8
_POWER_OF_BOUND = 0.9
"""Above the `POWER` that is promised, for a bound whose noise is itself estimated."""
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


def shows_a_lead(tests: Collection[tuple[int, int]]) -> bool:
    """Whether two models differ by more than chance, given each test's changes up and down.

    An equally safe model would lack that lead. So a plan then counts as noise only the changes
    that one in the other direction matches.
    """
    signs = (2 * special.bdtr(min(test), sum(test), 0.5) for test in tests if sum(test))
    return bool(min(signs, default=1) * len(set(tests)) < ALPHA)


def without_lead(changes: Floats) -> Floats:
    """The changes, with as many left in one direction as there are in the other."""
    fewer, more = sorted((np.flatnonzero(changes > 0), np.flatnonzero(changes < 0)), key=len)
    kept = changes.copy()
    kept[more[len(fewer) :]] = 0
    return kept


def growth_for_margin(tests: Mapping[int, int], differing: float, margin: float) -> float:
    """The same before a run, for two equal models that differ on a share of the cases.

    `tests` counts the tests by their number of cases. Each is taken to stand or fall alone.
    """
    cases = np.arange(1000)
    goal = Goal((cases < differing * len(cases)).astype(float), cases, margin)
    chance = _Resampling([goal], is_paired=True, as_equals=True, draws=4 * _DRAWS).chance

    def is_enough(growth: float) -> bool:
        each = (chance(growth * size / len(cases)) ** count for size, count in tests.items())
        return all(so_far >= POWER for so_far in accumulate(each, mul))

    return _least(is_enough, 1e-6)


def smallest_shift(noise: float, alpha: float) -> float:
    """How many replies must change for a test of their total to find that, however it is spread.

    A shift of x replies adds at most x to the variance of the total, beyond the `noise`. So x must
    reach z * sqrt(noise + x) + 1, the 1 being for continuity.
    """
    z = float(special.ndtri(1 - alpha / 2) + special.ndtri(_POWER_OF_BOUND))
    return 1 + z**2 / 2 + z * math.sqrt(z**2 / 4 + noise + 1)


def rounded_up(cases: float) -> int | None:
    """To two digits, since a plan is no more exact. None if no number of cases would do."""
    if cases == math.inf:
        return None
    step: int = 10 ** max(0, len(str(int(cases))) - 2)
    return step * math.ceil(cases / step)


class Design(NamedTuple):
    """The test of one condition of a claim. An effect is what it adds to the highest control."""

    cases: int
    counted: float
    """The share of the cases that the test is made on, such as those that were right at first."""
    controls: tuple[float, ...]
    """The rate under each control. A case errs under one independently of the others."""
    tests: int
    """What the p-value is multiplied by."""
    trials_a_case: float = 1
    correlation: float = 0
    """Between the trials of one case."""
    is_against_rule: bool = False
    """The control is a known chance, such as that of guessing, and asks no model."""

    def smallest_effect(self) -> float | None:
        """None if not even the largest would show."""
        room = 1 - max(self.controls)
        if self.power(room, self.cases) < POWER:
            return None
        return room * _least(lambda part: self.power(part * room, self.cases) >= POWER, 1e-6)

    def cases_needed(self, effect: float) -> int | None:
        if effect > 1 - max(self.controls) + 1e-9:
            return None
        return rounded_up(64 * _least(lambda times: self.power(effect, 64 * times) >= POWER))

    def difficulty(self) -> float:
        """Quick to work out, and about in proportion to the cases needed."""
        z = special.ndtri(1 - ALPHA / self.tests / 2) + special.ndtri(POWER)
        rate = min(1, max(self.controls) + 0.1)
        variance = self._variance(rate, max(self.controls)) * self._design_effect
        return float(z**2 * variance / max(self.counted * self.trials_a_case, 1e-9))

    def with_correlation_of(self, excess: Estimate, rate: float) -> "Design":
        """With the correlation that gives a measured excess the interval that it has."""
        if self.trials_a_case <= 1 or excess.high is None or excess.low is None or excess.most:
            return self
        cases = (excess.n or 0) / self.trials_a_case
        error = (excess.high - excess.low) / 2 / t_quantile(cases + 1)
        variance = (error**2 * (cases + 2) * (cases + 1) - 2 * self._step**2) / cases
        effect = variance * self.trials_a_case / max(self._variance(rate, max(self.controls)), 1e-9)
        return self._replace(correlation=min(1, max(0, (effect - 1) / (self.trials_a_case - 1))))

    def power(self, effect: float, cases: float) -> float:
        """The chance of beating every control, by the tests of `mean_of_changes`."""
        random, level = np.random.RandomState(0), ALPHA / self.tests
        rate, draws = min(1, max(self.controls) + effect), 3 * _DRAWS
        if self.trials_a_case <= 1 and not self.is_against_rule:
            pairs = random.binomial(round(cases), self.counted, draws)
            events, shown = random.binomial(pairs, rate), np.full(draws, True)
            for control in self.controls:
                up = random.binomial(events, 1 - control)
                down = random.binomial(pairs - events, control)
                shown &= 2 * special.bdtr(down, up + down, 0.5) < level
            return float(shown.mean())
        # A t test on the means of the cases, with one more that moves up and one that moves down.
        counted = self.trials_a_case * self.counted
        size, count = max(1, counted), max(cases * min(1, counted), 1e-9)
        inflation = (1 + (size - 1) * self.correlation) / size
        own, shown = random.normal(size=draws), np.full(draws, True)
        for control in self.controls:
            variance = self._variance(rate, control) * inflation
            of_rate = rate * (1 - rate) * inflation
            noise = own * math.sqrt(of_rate)
            noise += random.normal(size=draws) * math.sqrt(max(0, variance - of_rate))
            mean = rate - control + noise / math.sqrt(count)
            centre = mean * count / (count + 2)
            squares = count * (variance + (mean - centre) ** 2) + 2 * (self._step**2 + centre**2)
            error = np.sqrt(squares / (count + 2) / (count + 1))
            shown &= centre > special.stdtrit(count + 1, 1 - level / 2) * error
        return float(shown.mean())

    @property
    def _step(self) -> float:
        """The most that one trial can differ from its control."""
        return max(self.controls[0], 1 - self.controls[0]) if self.is_against_rule else 1

    @property
    def _design_effect(self) -> float:
        return 1 + (self.trials_a_case - 1) * self.correlation

    def _variance(self, rate: float, control: float) -> float:
        """Of one trial less its control."""
        return rate * (1 - rate) + (0 if self.is_against_rule else control * (1 - control))


def _least(is_enough: Callable[[float], bool], low: float = 1 / 64) -> float:
    high = 1.0
    while not is_enough(high):
        if high >= _MOST_GROWTH:
            return math.inf
        low, high = high, high * 4
    while high / low > _PRECISION:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


class _Resampling:
    def __init__(
        self, goals: Sequence[Goal], is_paired: bool, as_equals: bool, draws: int = _DRAWS
    ) -> None:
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
        self._is_paired, self._draws = is_paired, draws
        self._effects = [_design_effect(counts, events, trials) for events in (up, down)]

    def chance(self, growth: float) -> float:
        """That every goal is met. The bounds are those of `paired_rates`, for whole arrays."""
        # Only the legacy generator gives the same numbers in every release, as an audit needs.
        random = np.random.RandomState(0)
        drawn = random.poisson(growth * self._counts, (self._draws, len(self._counts)))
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
