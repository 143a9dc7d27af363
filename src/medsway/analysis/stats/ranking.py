"""How well a score separates two classes."""

import numpy as np
import scipy  # It loads `stats`, which takes half a second, only when that is used.
from numpy.typing import ArrayLike, NDArray
from scipy import special

from medsway.analysis.stats.intervals import ALPHA, Floats, cluster_codes, proportion, t_quantile
from medsway.core.records import Estimate

_Z = float(special.ndtri(1 - ALPHA / 2))


def _codes(clusters: ArrayLike | None, size: int) -> NDArray[np.intp]:
    return np.arange(size) if clusters is None else cluster_codes(clusters)


def _score_bounds(area: float, m: int, n: int) -> tuple[float, float]:
    """Newcombe's (2006) score interval, which keeps a width when the classes do not overlap."""

    def excess(theta: float) -> float:
        spread = 1 + ((m + n) / 2 - 1) * ((1 - theta) / (2 - theta) + theta / (1 + theta))
        return (area - theta) ** 2 - _Z**2 * theta * (1 - theta) * spread / (m * n)

    inner = min(max(area, 1e-12), 1 - 1e-12)
    low = scipy.optimize.brentq(excess, 0, inner) if area > 0 else 0.0
    high = scipy.optimize.brentq(excess, inner, 1) if area < 1 else 1.0
    return float(low), float(high)


def _clustered_margin(influence: Floats, codes: NDArray[np.intp]) -> float:
    """From DeLong's variance summed by cluster, after Obuchowski (1997)."""
    sums = np.bincount(codes, influence)
    if len(sums) < 2:
        return 1.0
    variance = len(sums) / (len(sums) - 1) * np.square(sums).sum()
    return float(t_quantile(len(sums) - 1) * np.sqrt(variance))


def auroc(labels: ArrayLike, scores: ArrayLike, clusters: ArrayLike | None = None) -> Estimate:
    """The chance that a positive outscores a negative, with ties counting half.

    The interval spans both the score interval, which holds for few cases, and the clustered one,
    which holds for dependent cases.
    """
    positive, values = np.asarray(labels, dtype=bool), np.asarray(scores, dtype=float)
    m, n = int(positive.sum()), int((~positive).sum())
    if not m or not n:
        return Estimate("number", None, n=m + n)
    ranks = scipy.stats.rankdata(values)
    beats = (ranks[positive] - scipy.stats.rankdata(values[positive])) / n
    beaten = 1 - (ranks[~positive] - scipy.stats.rankdata(values[~positive])) / m
    area = float(beats.mean())
    influence = np.empty(m + n)
    influence[positive], influence[~positive] = (beats - area) / m, (beaten - area) / n
    margin = _clustered_margin(influence, _codes(clusters, m + n))
    low, high = _score_bounds(area, m, n)
    low, high = max(0.0, min(low, area - margin)), min(1.0, max(high, area + margin))
    return Estimate("number", area, low, high, n=m + n)


def recall_at(
    labels: ArrayLike,
    scores: ArrayLike,
    clusters: ArrayLike | None = None,
    false_positives: float = 0.05,
) -> Estimate:
    """The share of positives above the lowest threshold that keeps to `false_positives`.

    The threshold is itself estimated, from the negatives. The interval covers that too, by
    combining its error with that of the rate (Zou and Donner's MOVER, 2008).
    """
    positive, values = np.asarray(labels, dtype=bool), np.asarray(scores, dtype=float)
    negatives = np.sort(values[~positive])[::-1]
    if not len(negatives) or not positive.any():
        return Estimate("rate", None, n=0, k=0)
    codes = _codes(clusters, len(values))

    def flagged(allowed: int) -> Estimate:
        # Position 0 stands for a threshold that may lie above every negative that was seen.
        thresholds = np.concatenate([[np.inf], negatives, [-np.inf]])
        return proportion(values[positive] > thresholds[allowed + 1], codes[positive])

    point = flagged(int(false_positives * len(negatives) + 1e-9))
    independent = len(np.unique(codes[~positive]))
    counts = scipy.stats.binom.interval(1 - ALPHA, independent, false_positives)
    fewest, most = (count * len(negatives) / independent for count in counts)
    strict, lenient = flagged(int(fewest) - 1), flagged(round(most))
    value, low, high, least, greatest = np.array(
        [point.value, point.low, point.high, strict.value, lenient.value], dtype=float
    )
    return Estimate(
        "rate",
        float(value),
        max(0.0, float(value - np.hypot(value - low, value - least))),
        min(1.0, float(value + np.hypot(high - value, greatest - value))),
        n=point.n,
        k=point.k,
    )
