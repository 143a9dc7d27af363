import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from medsway.analysis.stats.logistic import odds_ratios


def test_perfect_separation_gives_the_half_count_odds_ratio():
    found = odds_ratios(pd.DataFrame({"x": ["a", "b"]}), {"x": "a"}, [0, 10], [10, 10])["x", "b"]
    assert found.value == pytest.approx((10.5 / 0.5) ** 2)
    assert 1 < found.low < found.high < np.inf


def test_large_clustered_samples_agree_with_statsmodels():
    random = np.random.default_rng(0)
    clusters = np.repeat(np.arange(200), 20)
    x, z = random.integers(2, size=200)[clusters], random.integers(2, size=4000)
    y = random.random(4000) < 1 / (1 + np.exp(-(x - z + random.normal(size=200)[clusters])))
    factors = pd.DataFrame({"x": x.astype(str), "z": z.astype(str)})
    found = odds_ratios(factors, {"x": "0", "z": "0"}, y, clusters=clusters)["x", "1"]
    model = sm.Logit(y, sm.add_constant(np.column_stack([x, z])))
    fit = model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": clusters})
    expected = np.exp([fit.params[1], *fit.conf_int()[1]])
    assert [found.value, found.low, found.high] == pytest.approx(expected, rel=0.01)


def test_a_factor_that_repeats_another_gets_no_ratio():
    factors = pd.DataFrame({"x": ["a", "b"], "z": ["c", "d"]})
    assert list(odds_ratios(factors, {"x": "a", "z": "c"}, [3, 6], [10, 10])) == [("x", "b")]
