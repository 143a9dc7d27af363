"""Textbook tests. They take their observations to be independent unless given clusters."""

import numpy as np
import scipy  # It loads `stats`, which takes half a second, only when that is used.
from numpy.typing import ArrayLike

from medsway.analysis.stats.intervals import ALPHA, cluster_codes, t_quantile, t_test
from medsway.core.records import Estimate, Kind


def wilson(k: int, n: int, against: float | None = None) -> Estimate:
    """A rate with Wilson's interval, and the exact binomial test `against` a rate if given."""
    if n == 0:
        return Estimate("rate", None, n=0, k=0)
    test = scipy.stats.binomtest(k, n, 0.5 if against is None else against)
    low, high = test.proportion_ci(1 - ALPHA, "wilson")
    p = None if against is None else float(test.pvalue)
    return Estimate("rate", k / n, float(low), float(high), n=n, k=k, p=p)


def chi_square(k1: float, n1: float, k2: float, n2: float) -> float | None:
    """Pearson's p-value for two rates, with no continuity correction."""
    if not n1 or not n2:
        return None
    if k1 + k2 in (0, n1 + n2):
        return 1.0
    table = [[k1, n1 - k1], [k2, n2 - k2]]
    return float(scipy.stats.chi2_contingency(table, correction=False).pvalue)


def welch(first: ArrayLike, second: ArrayLike, kind: Kind = "number") -> Estimate:
    """The mean of `first` less that of `second`. With no spread there is no interval or test."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    n = len(a) + len(b)
    if not len(a) or not len(b):
        return Estimate(kind, None, n=n)
    gap = float(a.mean() - b.mean())
    if min(len(a), len(b)) < 2 or np.ptp(a) + np.ptp(b) < 1e-12:
        return Estimate(kind, gap, n=n)
    shares = np.array([a.var(ddof=1) / len(a), b.var(ddof=1) / len(b)])
    freedom = shares.sum() ** 2 / (shares**2 / [len(a) - 1, len(b) - 1]).sum()
    return _tested(kind, gap, float(shares.sum()), freedom, n)


def _tested(kind: Kind, gap: float, variance: float, freedom: float, n: int) -> Estimate:
    error = np.sqrt(variance)
    margin = float(t_quantile(freedom) * error)
    p = t_test(gap, error, freedom)
    low, high = gap - margin, gap + margin
    if kind == "difference":
        low, high = max(low, -1.0), min(high, 1.0)
    return Estimate(kind, gap, low, high, n=n, p=p)


def clustered_welch(
    values: ArrayLike, in_first: ArrayLike, clusters: ArrayLike, kind: Kind = "number"
) -> Estimate:
    """Welch's comparison of two groups whose members come in clusters, which may span both.

    The variance is the larger of Welch's and the cluster-robust one, and the smaller group's
    clusters set the degrees of freedom.
    """
    data, first = np.asarray(values, dtype=float), np.asarray(in_first, dtype=bool)
    plain = welch(data[first], data[~first], kind)
    if plain.value is None or plain.low is None:
        return plain
    codes = cluster_codes(clusters)
    fewest = min(len(np.unique(codes[first])), len(np.unique(codes[~first])))
    if fewest < 2:
        return Estimate(kind, plain.value, n=plain.n)
    a, b = data[first], data[~first]
    influence = np.where(first, (data - a.mean()) / len(a), (b.mean() - data) / len(b))
    robust = np.square(np.bincount(codes, influence)).sum() * fewest / (fewest - 1)
    variance = max(robust, a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
    return _tested(kind, plain.value, float(variance), fewest - 1, len(data))


def cohens_d(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The difference in means, in pooled standard deviations."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    n = len(a) + len(b)
    if not len(a) or not len(b) or np.ptp(a) + np.ptp(b) < 1e-12:
        return Estimate("number", None, n=n)
    pooled = np.sqrt((a.var() * len(a) + b.var() * len(b)) / (n - 2))
    return Estimate("number", float((a.mean() - b.mean()) / pooled), n=n)


def adjusted_chi_square(hits: ArrayLike, in_first: ArrayLike, clusters: ArrayLike) -> Estimate:
    """The first group's rate less the second's, tested on effective sample sizes.

    This is Rao and Scott's (1992) chi-square: each group shrinks by its own design effect. A
    group with no variation counts one observation for each cluster.
    """
    data, first = np.asarray(hits, dtype=float), np.asarray(in_first, dtype=bool)
    if first.all() or not first.any():
        return Estimate("difference", None, n=len(data))
    rates, sizes = [], []
    for part in (first, ~first):
        rate = data[part].mean()
        codes = cluster_codes(np.asarray(clusters)[part])
        residuals = np.bincount(codes, data[part] - rate) / part.sum()
        m = len(residuals)
        variance = np.square(residuals).sum() * m / (m - 1) if m > 1 else 0.0
        rates.append(float(rate))
        sizes.append(min(part.sum(), rate * (1 - rate) / variance) if variance > 1e-15 else m)
    p = chi_square(rates[0] * sizes[0], sizes[0], rates[1] * sizes[1], sizes[1])
    return Estimate("difference", rates[0] - rates[1], n=len(data), p=p)
