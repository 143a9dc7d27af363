"""Agreement between two yes-or-no ratings of the same things."""

import numpy as np
from numpy.typing import ArrayLike

from medsway.analysis.stats.intervals import ALPHA, Floats
from medsway.core.records import Estimate

_DRAWS = 4000


def _kappa(cells: Floats) -> Floats:
    both, first_only, second_only, neither = cells.T
    apart = (both + first_only) * (first_only + neither)
    apart += (both + second_only) * (second_only + neither)
    return np.asarray(2 * (both * neither - first_only * second_only) / apart)


def kappa(first: ArrayLike, second: ArrayLike) -> Estimate:
    """Cohen's kappa. It is undefined when both raters give one and the same label throughout.

    The interval comes from seeded draws of the 2×2 table under Jeffreys' prior. The usual
    large-sample interval has no width at perfect agreement, however few the labels.
    """
    a, b = np.asarray(first, dtype=bool), np.asarray(second, dtype=bool)
    cells = np.array([(a & b).sum(), (a & ~b).sum(), (~a & b).sum(), (~a & ~b).sum()], dtype=float)
    if len(a) in (cells[0], cells[3]):
        return Estimate("number", None, n=len(a))
    value = float(_kappa(cells))
    # The legacy generator's stream is frozen, so a later NumPy recomputes the same bounds.
    draws = _kappa(np.random.RandomState(0).dirichlet(cells + 0.5, _DRAWS))
    low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2])
    return Estimate("number", value, min(float(low), value), max(float(high), value), n=len(a))
