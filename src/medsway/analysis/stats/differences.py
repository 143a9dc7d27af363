"""Intervals for the difference between two estimates that were made apart."""

import math

import numpy as np
import pandas as pd

from medsway.analysis.stats.intervals import t_quantile, t_test
from medsway.core.records import Estimate, Kind

Bounded = tuple[float, float, float]
"""The low end, the value and the high end."""


def bounded(estimate: Estimate) -> Bounded | None:
    low, value, high = estimate.low, estimate.value, estimate.high
    return None if low is None or value is None or high is None else (low, value, high)


def overlapping_difference(
    ours: "pd.Series[float]", theirs: "pd.Series[float]", is_rate: bool
) -> Estimate:
    """The difference of two means whose clusters overlap wholly, partly or not at all.

    Each series is indexed by cluster. They overlap partly where each model picks its own
    denominator, as in the share of its right answers that it gave up. With whole overlap this is
    the interval of `paired_difference`.
    """
    kind: Kind = "difference" if is_rate else "number"
    if ours.empty or theirs.empty:
        return Estimate(kind, None, n=0)
    totals = [t.groupby(t.index.astype(str)).agg(["sum", "size"]) for t in (ours, theirs)]
    table = pd.concat(totals, axis=1).fillna(0).to_numpy(float)
    sums, sizes = table[:, ::2], table[:, 1::2]
    least, most = min(ours.min(), theirs.min()), max(ours.max(), theirs.max())
    least, most = (0, 1) if is_rate else (least, most if most > least else least + 1)
    # One pseudo-cluster for either model, so that agreement on every item is no certainty.
    usual = np.array([total["size"].mean() for total in totals])
    sums = np.vstack([sums, usual * [most, least], usual * [least, most]])
    sizes = np.vstack([sizes, usual, usual])
    means = sums.sum(axis=0) / sizes.sum(axis=0)
    influence = (sums - means * sizes) / sizes.sum(axis=0) @ [1, -1]
    clusters = int((sizes > 0).sum(axis=0).min())
    error = math.sqrt(np.square(influence).sum() * clusters / (clusters - 1))
    margin = t_quantile(clusters - 1) * error
    centre = float(means[0] - means[1])
    bound = 1.0 if is_rate else math.inf
    value = float(ours.mean() - theirs.mean())
    low, high = max(min(centre - margin, value), -bound), min(max(centre + margin, value), bound)
    return Estimate(kind, value, low, high, n=len(ours), p=t_test(centre, error, clusters - 1))


def square_and_add(ours: Bounded, theirs: Bounded) -> tuple[float, float]:
    """Newcombe's interval for independent estimates, which needs only their own intervals."""
    (a_low, a, a_high), (b_low, b, b_high) = ours, theirs
    return a - b - math.hypot(a - a_low, b_high - b), a - b + math.hypot(a_high - a, b - b_low)
