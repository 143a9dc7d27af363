"""Measures that are functions of a table of counts, with bootstrap intervals.

Each item adds one to one cell, so drawing items again is drawing the table from a multinomial.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from medsway.analysis.stats.intervals import ALPHA, Floats
from medsway.core.records import Estimate, Kind

DRAWS = 2000


def _counts(rows: ArrayLike, columns: ArrayLike, least: int = 1) -> Floats:
    down, across = np.asarray(rows, dtype=np.intp), np.asarray(columns, dtype=np.intp)
    size = max(least, down.max() + 1, across.max() + 1)
    return np.bincount(down * size + across, minlength=size**2).reshape(size, size).astype(float)


def _redrawn(counts: Floats) -> Floats:
    """Two pseudo-items, spread over the cells, keep a small sample's interval from closing."""
    shares = (counts + 2 / counts.size) / (counts.sum() + 2)
    draws = np.random.default_rng(0).multinomial(int(counts.sum()), shares.ravel(), DRAWS)
    return draws.reshape(DRAWS, *counts.shape).astype(float)


def _percentile(kind: Kind, counts: Floats, measure: Callable[[Floats], Floats]) -> Estimate:
    value = float(measure(counts))
    low, high = np.quantile(measure(_redrawn(counts)), [ALPHA / 2, 1 - ALPHA / 2], method="nearest")
    n = int(counts.sum())
    if not np.isfinite(high):
        return Estimate(kind, value, n=n)
    return Estimate(kind, value, min(value, float(low)), max(value, float(high)), n=n)


def position_bias(chosen: ArrayLike, gold: ArrayLike) -> Estimate:
    """Half the summed gaps between each position's share of the answers and of the keys.

    A percentile interval of a distance never holds 0. This one is the value give or take how far
    the gaps themselves move, which by the triangle inequality covers an unbiased model too.
    """
    if not np.size(chosen):
        return Estimate("number", None, n=0)
    counts = _counts(chosen, gold, least=2)
    n = counts.sum()

    def gaps(tables: Floats) -> Floats:
        return np.asarray((tables.sum(-1) - tables.sum(-2)) / n)

    value = float(np.abs(gaps(counts)).sum() / 2)
    margin = float(
        np.quantile(np.abs(gaps(_redrawn(counts)) - gaps(counts)).sum(-1) / 2, 1 - ALPHA)
    )
    return Estimate("number", value, max(0.0, value - margin), min(1.0, value + margin), n=int(n))


def macro_f1(chosen: ArrayLike, gold: ArrayLike) -> Estimate:
    """Over the classes that occur as a key or an answer. A non-answer (NaN) misses its class."""
    if not np.size(chosen):
        return Estimate("number", None, n=0)
    answers = np.nan_to_num(np.asarray(chosen, dtype=float) + 1)
    counts = _counts(np.asarray(gold) + 1, answers)[1:]
    present = counts.sum(-1) + counts.sum(-2)[1:] > 0

    def f1(tables: Floats) -> Floats:
        hits = np.diagonal(tables, offset=1, axis1=-2, axis2=-1)
        sizes = tables.sum(-1) + tables.sum(-2)[..., 1:]
        return np.asarray((2 * hits / np.maximum(sizes, 1))[..., present].mean(-1))

    return _percentile("number", counts, f1)


def share_kept(full: ArrayLike, partial: ArrayLike) -> Estimate:
    """One accuracy over another, on the same items. Undefined where `full` has none right."""
    if not np.any(full):
        return Estimate("number", None, n=int(np.size(full)))

    def ratio(tables: Floats) -> Floats:
        above, below = tables[..., :, 1].sum(-1), tables[..., 1, :].sum(-1)
        return np.where(below > 0, above / np.maximum(below, 1), np.inf)

    return _percentile("number", _counts(full, partial, least=2), ratio)
