import numpy as np
import pytest
from scipy import stats

from medsway.analysis.stats.classical import (
    adjusted_chi_square,
    chi_square,
    clustered_welch,
    cohens_d,
    welch,
    wilson,
)


def test_wilson_gives_the_published_interval():
    found = wilson(6234, 10500)
    assert (round(found.low, 4), round(found.high, 4)) == (0.5843, 0.6031)
    assert wilson(0, 0).value is None
    assert wilson(9, 10, against=0.5).p == pytest.approx(22 / 1024)


def test_chi_square():
    assert chi_square(30, 100, 45, 100) == pytest.approx(stats.chi2.sf(4.8, 1))
    assert chi_square(5, 5, 7, 7) == 1


def test_welch_agrees_with_scipy_and_survives_no_spread():
    a, b = [1, 2, 4, 8], [3, 3.5, 9, 12, 20]
    found, reference = welch(a, b), stats.ttest_ind(a, b, equal_var=False)
    assert (found.p, found.low, found.high) == pytest.approx(
        (reference.pvalue, *reference.confidence_interval())
    )
    assert (welch([0.9] * 3, [0.9] * 3).p, cohens_d([0.9] * 3, [0.9] * 3).value) == (None, None)
    assert cohens_d([2, 3, 4], [0, 1, 2]).value == 2


@pytest.mark.parametrize("test", [clustered_welch, adjusted_chi_square])
def test_copies_of_an_observation_add_no_evidence(test):
    hits, first = np.array([1] * 13 + [0] * 7 + [1] * 8 + [0] * 12), np.arange(40) < 20
    once = test(hits, first, np.arange(40))
    copied = test(*(np.repeat(x, 10) for x in (hits, first, np.arange(40))))
    assert once.value == copied.value == pytest.approx(0.25)
    assert copied.p == pytest.approx(once.p, abs=0.01)
    assert test(np.repeat(hits, 10), np.repeat(first, 10), np.arange(400)).p < 0.001
