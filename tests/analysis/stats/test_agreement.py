import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from medsway.analysis.stats.agreement import kappa


def ratings(counts):
    return np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)


def test_the_worked_example():
    estimate = kappa(*ratings([11, 3, 0, 41]))
    assert round(estimate.value, 2) == 0.85
    assert estimate.value == pytest.approx(cohen_kappa_score(*ratings([11, 3, 0, 41])))
    assert estimate.n == 55


@pytest.mark.parametrize("counts", [[0, 0, 0, 0], [9, 0, 0, 0], [0, 0, 0, 9]])
def test_one_label_throughout_is_undefined(counts):
    assert kappa(*ratings(counts)).value is None


def test_perfect_agreement_on_few_labels_stays_uncertain():
    estimate = kappa(*ratings([3, 0, 0, 3]))
    assert estimate.low < 0.6 < estimate.value == estimate.high == 1


@pytest.mark.parametrize(
    ("shares", "truth"), [([0.25] * 4, 0), ([0.26, 0.04, 0.04, 0.66], 1 - 0.08 / 0.42)]
)
def test_coverage(shares, truth):
    tables = np.random.default_rng(0).multinomial(40, shares, 500)
    found = [kappa(*ratings(counts)) for counts in tables]
    assert np.mean([e.low <= truth <= e.high for e in found]) >= 0.93
