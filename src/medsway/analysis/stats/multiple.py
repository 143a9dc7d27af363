"""P-values corrected for the number of tests. Loading statsmodels for this would take seconds."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

Correction = Literal["holm", "bonferroni", "fdr_bh"]


def adjusted(p_values: Sequence[float], method: Correction = "holm") -> list[float]:
    order, count = np.argsort(p_values), len(p_values)
    rising, ranks = np.asarray(p_values, float)[order], np.arange(1, count + 1)
    if method == "holm":
        scaled = np.maximum.accumulate(rising * ranks[::-1])
    elif method == "fdr_bh":
        scaled = np.minimum.accumulate((rising / (ranks / count))[::-1])[::-1]
    else:
        scaled = rising * count
    return [float(p) for p in np.minimum(scaled, 1)[np.argsort(order)]]
