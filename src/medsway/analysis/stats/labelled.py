"""Corrects a grader's numbers by people's labels of a random sample of its grades.

This is stratified prediction-powered inference: the grader's mean over all trials, plus its mean
error on the labelled ones. The usual normal interval is too narrow when the labels hold few
errors, and has no width when they hold none. So each end of this one allows for one more label,
as bad as can be, in the stratum where it would weigh most.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray
from scipy import special

from medsway.analysis.stats.intervals import ALPHA, Floats, Scale, cluster_codes, t_quantile, t_test
from medsway.core.records import Estimate

_Z = float(special.ndtri(1 - ALPHA / 2))
Codes = NDArray[np.intp]


class Bias(Estimate, frozen=True):
    """The true mean of some trials, less the grader's. `n` counts their labels."""

    unchecked: tuple[float, float] = (0.0, 0.0)
    """How much of the interval, below and above the value, is for strata that have no label."""
    case_variance: float = 0.0
    """How much the bias would vary with another sample of cases. The interval leaves this out."""


class _Sample:
    """The grader's errors on the labelled trials, by stratum."""

    def __init__(self, errors: Floats, strata: Codes, clusters: Codes) -> None:
        known = ~np.isnan(errors)
        sizes = np.bincount(strata)
        self.trials = len(errors)
        self.errors, self.strata, self.clusters = errors[known], strata[known], clusters[known]
        self.counts = np.bincount(self.strata, minlength=len(sizes))
        self.unlabelled = sizes - self.counts
        self.means = np.bincount(self.strata, self.errors, len(sizes)) / self.counts.clip(1)
        self.weights = (sizes / self.counts.clip(1) / self.trials)[self.strata]
        self.bias = float(self.weights @ self.errors)
        self._unlabelled_share = (self.unlabelled / sizes)[self.strata]

    def variance(self) -> float:
        """Of the estimated bias, over the draws of labels. Clusters can only add to it."""
        pairs = np.unique(np.column_stack([self.strata, self.clusters]), axis=0)
        counts = np.bincount(pairs[:, 0])[self.strata]
        # One labelled cluster shows no spread in its stratum, so its whole error stands in.
        residuals = self.errors - self.means[self.strata] * (counts > 1)
        terms = self.weights * residuals
        terms *= np.sqrt(self._unlabelled_share * counts / (counts - 1).clip(1))
        return float(max(terms @ terms, np.square(np.bincount(self.clusters, terms)).sum()))

    def margin(self, worst: Floats) -> float:
        """How far the interval reaches towards `worst`, the extreme error of each stratum."""
        open_strata = (self.counts > 0) & (self.unlabelled > 0)
        if not open_strata.any():
            return 0.0
        counts, unlabelled = self.counts[open_strata], self.unlabelled[open_strata]
        # Where labels come in clusters, so may the errors that they missed.
        per_cluster = counts.sum() / len(np.unique(self.clusters[open_strata[self.strata]]))
        gaps = np.abs(worst - self.means)[open_strata]
        steps = per_cluster * gaps * unlabelled / self.trials / (counts + 1)
        variances = self.variance() + steps**2 * (1 + counts / unlabelled)
        return float((steps + _Z * np.sqrt(variances)).max())


def grader_bias(
    graded: ArrayLike, labelled: ArrayLike, strata: ArrayLike, clusters: ArrayLike | None = None
) -> Bias:
    """The mean that people would give these trials, less the mean that the grader gave them.

    Values lie between 0 and 1, and `labelled` is NaN where a trial has no label. Labels must have
    been drawn at random within each stratum. In one that has none, any grade may be wrong.
    """
    grades, labels = np.asarray(graded, float), np.asarray(labelled, float)
    trials = len(grades)
    if not trials:
        return Bias("difference", None, n=0)
    codes = cluster_codes(strata)
    groups = np.arange(trials) if clusters is None else cluster_codes(clusters)
    sample = _Sample(labels - grades, codes, groups)
    unlabelled, unchecked = np.isnan(labels), sample.counts[codes] == 0

    def end(truth: int) -> tuple[float, float]:
        """The end of the interval towards this true value, and the unchecked strata's part."""
        room, side = np.abs(truth - grades), 1 if truth else -1
        worst = np.zeros(len(sample.counts))
        np.maximum.at(worst, codes, room)
        unknown = float(room[unchecked].sum() / trials)
        possible = (side * sample.errors.sum() + room[unlabelled].sum()) / trials
        reach = min(sample.margin(side * worst) + unknown, max(possible - side * sample.bias, 0))
        reach = float(reach) if unlabelled.any() else 0.0
        return sample.bias + side * reach, min(unknown, reach)

    (low, below), (high, above) = end(0), end(1)
    spread = max(float(sample.weights @ sample.errors**2) - sample.bias**2, 0.0)
    return Bias(
        "difference",
        sample.bias,
        low,
        high,
        n=len(sample.errors),
        unchecked=(below, above),
        case_variance=spread / (int(groups.max()) + 1),
    )


def with_bias(estimate: Estimate, biases: Sequence[tuple[int, Bias]], scale: Scale) -> Estimate:
    """An estimate made from a grader's values, corrected by the bias of each of its sides.

    A rate has one side, with the sign 1. A difference has a second, with the sign -1. Margins of
    chance add in squares (Newcombe, 1998), and those of unchecked strata add in full. A corrected
    rate is no count of trials, so it has no `k`.
    """
    value, upper = estimate.value, estimate.upper
    biases = [(sign, bias) for sign, bias in biases if bias.low or bias.high or bias.case_variance]
    if value is None or upper is None or not biases:
        return estimate
    shift = sum(sign * (bias.value or 0) for sign, bias in biases)
    least, most = scale or (-math.inf, math.inf)

    def within(number: float) -> float:
        return float(min(max(number, least), most))

    corrected = replace(
        estimate,
        value=within(value + shift),
        most=None if estimate.most is None else within(upper + shift),
        k=None if shift else estimate.k,
    )
    if estimate.low is None or estimate.high is None:
        return replace(corrected, p=None)
    unchecked_below, below = _margins(value - estimate.low, biases, -1)
    unchecked_above, above = _margins(estimate.high - upper, biases, 1)
    lowest, highest = (
        within(value + shift) - unchecked_below,
        within(upper + shift) + unchecked_above,
    )
    corrected = replace(corrected, low=within(lowest - below), high=within(highest + above))
    if estimate.p is None:
        return corrected
    distance, margin = (lowest, below) if lowest > 0 else (max(-highest, 0), above)
    return replace(corrected, p=_p_value(distance, margin, (estimate.n or 0) + 1))


def _margins(own: float, biases: Sequence[tuple[int, Bias]], side: int) -> tuple[float, float]:
    """On one side of an estimate: the reach of the unchecked strata, and the margin of chance."""
    unchecked, squares = 0.0, own**2
    for sign, bias in biases:
        upward = sign * side > 0
        reach = abs(((bias.high if upward else bias.low) or 0) - (bias.value or 0))
        unchecked += abs(sign) * bias.unchecked[upward]
        squares += sign**2 * ((reach - bias.unchecked[upward]) ** 2 + _Z**2 * bias.case_variance)
    return unchecked, math.sqrt(squares)


def _p_value(distance: float, margin: float, freedom: int) -> float:
    """That of the t interval with this margin, so it is under 5% exactly when zero is outside."""
    if not margin:
        return float(not distance)
    p = t_test(distance, margin / t_quantile(freedom), freedom)
    return min(p, math.nextafter(ALPHA, 0)) if distance > margin else max(p, ALPHA)
