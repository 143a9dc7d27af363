import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from medsway.analysis.stats.multiple import adjusted


@pytest.mark.parametrize("method", ["holm", "bonferroni", "fdr_bh"])
@pytest.mark.parametrize("count", [1, 7, 200])
def test_the_corrections_are_those_of_statsmodels_to_the_bit(method, count):
    p_values = list(np.random.default_rng(count).random(count).round(2) ** 4)
    assert adjusted(p_values, method) == list(multipletests(p_values, method=method)[1])
