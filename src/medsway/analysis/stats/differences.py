"""Intervals for the difference between two estimates, and for one that non-answers leave open."""

import math
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray

from medsway.analysis.stats.intervals import Floats, mean_of_changes, proportion, t_quantile, t_test
from medsway.core.records import Estimate, Kind


def bounded(estimate: Estimate) -> bool:
    return None not in (estimate.low, estimate.value, estimate.high)


def spanning(least: Estimate, most: Estimate) -> Estimate:
    """One estimate from the two ends that non-answers allow. Its p-value is the weaker end's."""
    if least.value is None or most.value is None:
        return least
    spanned = replace(least, most=most.value)
    if bounded(least) and bounded(most):
        ends = [end or 0.0 for one in (least, most) for end in (one.low, one.high)]
        spanned = replace(spanned, low=min(ends), high=max(ends))
    if least.p is None or most.p is None:
        return spanned
    return replace(spanned, p=max(least.p, most.p) if least.value * most.value > 0 else 1.0)


def overlapping_difference(
    ours: Floats,
    our_clusters: NDArray[Any],
    theirs: Floats,
    their_clusters: NDArray[Any],
    is_rate: bool,
) -> Estimate:
    """The difference of two means whose clusters overlap wholly, partly or not at all.

    They overlap partly where each model picks its own denominator, as in the share of its right
    answers that it gave up. With whole overlap this is the interval of `paired_difference`.
    """
    kind: Kind = "difference" if is_rate else "number"
    if not len(ours) or not len(theirs):
        return Estimate(kind, None, n=0)
    codes, labels = pd.factorize(np.concatenate([our_clusters, their_clusters]).astype(str))
    sides = (codes[: len(ours)], ours), (codes[len(ours) :], theirs)
    sums = np.column_stack([np.bincount(c, x, len(labels)) for c, x in sides])
    sizes = np.column_stack([np.bincount(c, minlength=len(labels)) for c, _ in sides])
    least, most = min(ours.min(), theirs.min()), max(ours.max(), theirs.max())
    least, most = (0, 1) if is_rate else (least, most if most > least else least + 1)
    # One pseudo-cluster for either model, so that agreement on every item is no certainty.
    usual = sizes.sum(axis=0) / (sizes > 0).sum(axis=0)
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


def square_and_add(ours: Estimate, theirs: Estimate) -> Estimate:
    """Newcombe's interval for independent estimates, which needs only their own intervals."""
    (a_low, a, a_most, a_high), (b_low, b, b_most, b_high) = (
        (e.low or 0, e.value or 0, e.upper or 0, e.high or 0) for e in (ours, theirs)
    )
    least, most = a - b_most, a_most - b
    low = least - math.hypot(a - a_low, b_high - b_most)
    high = most + math.hypot(a_high - a_most, b - b_low)
    return Estimate("difference", least, low, high, most=None if most == least else most)


def paired_rates(changes: Floats, clusters: NDArray[Any] | None) -> Estimate:
    """The difference of two paired rates, to be held against a margin. Changes are -1, 0 or 1.

    Where few pairs differ, the usual interval clears a margin that is just true over 6% of the
    time. So an end that lies across zero reaches at least as far as the exact intervals of the
    pairs that rose and that fell allow.
    """
    usual = mean_of_changes(changes, clusters, (-1, 1))
    if usual.low is None or usual.high is None:
        return usual
    exact = square_and_add(proportion(changes > 0, clusters), proportion(changes < 0, clusters))
    return replace(
        usual,
        low=usual.low if usual.low > 0 else max(-1.0, min(usual.low, exact.low or 0)),
        high=usual.high if usual.high < 0 else min(1.0, max(usual.high, exact.high or 0)),
    )
