"""95% intervals that keep their coverage with few items and with effects near zero."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from medsway.core.records import Estimate, Kind

ALPHA = 0.05
Floats = NDArray[np.float64]
Scale = tuple[float, float] | None
"""The least and the most that a change in a share can be. None is for any other measure."""


@lru_cache(4096)
def exact_bounds(k: float, n: float, alpha: float = ALPHA) -> tuple[float, float]:
    """Clopper-Pearson. Wilson's interval covers under 90% of some small rates at 30 items."""
    low = special.betaincinv(k, n - k + 1, alpha / 2) if k > 0 else 0.0
    high = special.betaincinv(k + 1, n - k, 1 - alpha / 2) if k < n else 1.0
    return float(low), float(high)


@lru_cache(4096)
def t_quantile(freedom: float) -> float:
    """How many standard errors a t interval reaches to either side."""
    return float(special.stdtrit(freedom, 1 - ALPHA / 2))


def t_test(value: float, error: float, freedom: float) -> float:
    """The two-sided p-value that goes with a t interval."""
    return 2 * float(special.stdtr(freedom, -abs(value) / error))


def cluster_codes(clusters: ArrayLike) -> NDArray[np.intp]:
    """Any labels, as numbers from 0 with no gap."""
    return np.unique(np.asarray(clusters), return_inverse=True)[1]


def _totals(values: Floats, clusters: ArrayLike | None) -> tuple[Floats, Floats]:
    """The sum and the size of each cluster."""
    if clusters is None:
        return values, np.ones_like(values)
    codes = cluster_codes(clusters)
    return np.bincount(codes, values).astype(float), np.bincount(codes).astype(float)


def _ratio(sums: Floats, sizes: Floats) -> tuple[float, float]:
    """The mean over all observations, and its cluster-robust variance."""
    total, m = sizes.sum(), len(sums)
    mean = sums.sum() / total
    return mean, m / (m - 1) * np.square(sums - mean * sizes).sum() / total**2


def _with_unseen(rate: float, low: float, high: float, clusters: int) -> tuple[float, float]:
    """A rate's bounds, allowing for as many all-or-none clusters as such a sample can miss.

    A few scattered events cannot show that none come in whole clusters.
    """
    unseen = exact_bounds(0, clusters)[1]
    return min(low, rate * (1 - unseen)), max(high, rate + unseen * (1 - rate))


def proportion(hits: ArrayLike, clusters: ArrayLike | None = None) -> Estimate:
    """A rate. Clusters shrink the sample to its effective size (Korn and Graubard, 1998)."""
    values = np.asarray(hits, dtype=float)
    n, k = len(values), int(values.sum())
    if n == 0:
        return Estimate("rate", None, n=0, k=0)
    sums, sizes = _totals(values, clusters)
    rate, effective = k / n, float(len(sums))
    if 1 < len(sums) < n and (variance := _ratio(sums, sizes)[1]) > 0:
        t_ratio = t_quantile(n - 1) / t_quantile(len(sums) - 1)
        effective = max(effective, min(n, rate * (1 - rate) / variance) * t_ratio**2)
    low, high = _with_unseen(rate, *exact_bounds(rate * effective, effective), len(sums))
    return Estimate("rate", rate, low, high, n=n, k=k)


def _t_bounds(centre: float, variance: float, clusters: int) -> tuple[float, float]:
    margin = t_quantile(clusters - 1) * math.sqrt(variance)
    return float(centre - margin), float(centre + margin)


def average(
    values: ArrayLike, clusters: ArrayLike | None = None, kind: Kind = "number"
) -> Estimate:
    """A mean with a cluster-robust t interval. One cluster gives no interval.

    If the values lie between 0 and 1 and are no differences, so does the interval.
    """
    data = np.asarray(values, dtype=float)
    if len(data) == 0:
        return Estimate(kind, None, n=0)
    mean, (sums, sizes) = float(data.mean()), _totals(data, clusters)
    if len(sums) == 1:
        return Estimate(kind, mean, n=len(data))
    low, high = _t_bounds(*_ratio(sums, sizes), len(sums))
    if kind != "difference" and data.min() >= 0 and data.max() <= 1:
        low, high = max(low, 0.0), min(high, 1.0)
        if kind == "rate":
            low, high = _with_unseen(mean, low, high, len(sums))
    return Estimate(kind, mean, low, high, n=len(data))


def by_chance(chances: ArrayLike) -> Estimate:
    """What guessing scores on these very trials. It is worked out, so its interval is a point."""
    each = np.asarray(chances, dtype=float)
    rate = float(each.mean()) if len(each) else None
    return Estimate("rate", rate, rate, rate, n=len(each))


def sign_test(changes: ArrayLike, clusters: ArrayLike | None = None) -> float:
    """Exact and two-sided, with a vote for each cluster. On yes-or-no pairs it is McNemar's."""
    sums, _ = _totals(np.asarray(changes, dtype=float), clusters)
    up, down = int(np.count_nonzero(sums > 0)), int(np.count_nonzero(sums < 0))
    return min(1.0, 2 * float(special.bdtr(min(up, down), up + down, 0.5))) if up + down else 1.0


def paired_difference(
    before: ArrayLike, after: ArrayLike, clusters: ArrayLike | None = None
) -> Estimate:
    """The mean of `after - before`, for outcomes or probabilities between 0 and 1."""
    return mean_of_changes(np.asarray(after, float) - np.asarray(before, float), clusters, (-1, 1))


def mean_of_changes(changes: Floats, clusters: ArrayLike | None, scale: Scale) -> Estimate:
    """The mean of paired changes, with an interval that keeps within their scale.

    The interval adds one pseudo-cluster that moves up and one that moves down, as Bonett and
    Price (2012) do for paired proportions. A bootstrap would give a width of zero whenever no
    item changed. The p-value is exact McNemar where each cluster is one yes-or-no pair, and
    otherwise the t test that goes with the interval: a sign test would take many small gains and
    a few large losses for a gain. Where McNemar's test and the interval disagree, the bolder one
    gives way, so that zero lies outside the interval exactly when p is under 5%.
    """
    kind: Kind = "difference" if scale else "number"
    if len(changes) == 0:
        return Estimate(kind, None, n=0)
    sums, sizes = _totals(changes, clusters)
    size, moves = len(changes) / len(sums), np.abs(changes)
    step = size * (moves.max() or 1.0)
    padded = np.concatenate([sums, (step, -step)]), np.concatenate([sizes, (size, size)])
    centre, variance = _ratio(*padded)
    low, high = _t_bounds(centre, variance, len(sums) + 2)
    p = t_test(centre, np.sqrt(variance), len(sums) + 1)
    if len(sums) == len(changes) and ((moves == 0) | (moves == 1)).all():
        exact = sign_test(changes)
        if exact >= ALPHA:
            low, high = min(low, 0.0), max(high, 0.0)
        p = p if exact < ALPHA <= p else exact
    value, (least, most) = float(changes.sum()) / len(changes), scale or (-np.inf, np.inf)
    low, high = min(max(low, least), value), max(min(high, most), value)
    return Estimate(kind, value, float(low), float(high), n=len(changes), p=p)
