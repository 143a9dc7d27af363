import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score, roc_curve

from medsway.analysis.stats.ranking import auroc, recall_at


@pytest.mark.parametrize("seed", range(5))
def test_values_match_scikit_learn_with_ties(seed):
    random = np.random.default_rng(seed)
    labels = random.random(150) < 0.4
    scores = np.round(labels + random.normal(size=150), 1)
    false, true, _ = roc_curve(labels, scores, drop_intermediate=False)
    assert auroc(labels, scores).value == pytest.approx(roc_auc_score(labels, scores))
    assert recall_at(labels, scores).value == pytest.approx(true[false <= 0.05].max())


@pytest.mark.parametrize("labels", [[], [True, True], [False]])
def test_one_class_is_undefined(labels):
    assert auroc(labels, range(len(labels))).value is None
    assert recall_at(labels, range(len(labels))).value is None


def test_perfect_separation_of_few_cases_stays_uncertain():
    labels, scores = [0, 0, 0, 1, 1, 1], range(6)
    assert auroc(labels, scores).low < 0.6 < auroc(labels, scores).high == 1
    assert recall_at(labels, scores).low < 0.3 < recall_at(labels, scores).value == 1


@pytest.mark.parametrize(("size", "copies", "gap"), [(30, 1, 0), (30, 1, 2), (100, 3, 1)])
def test_coverage(size, copies, gap):
    random = np.random.default_rng(0)
    labels = np.repeat(np.arange(size) % 2, copies)
    clusters = np.repeat(np.arange(size), copies)
    truths = {auroc: norm.cdf(gap / 2**0.5), recall_at: norm.sf(norm.isf(0.05) - gap)}
    draws = [gap * labels + np.repeat(random.normal(size=size), copies) for _ in range(400)]
    for measure, truth in truths.items():
        found = [measure(labels, scores, clusters) for scores in draws]
        assert np.mean([e.low <= truth <= e.high for e in found]) >= 0.93, measure.__name__
