"""Rates and differences that people's labels correct for a grader's error."""

import numpy as np
import pytest

from benchmarks.labels import PLANTED, craft_md, measure
from medsway.analysis.stats.differences import spanning
from medsway.analysis.stats.intervals import paired_difference, proportion
from medsway.analysis.stats.labelled import grader_bias, with_bias

NONE = np.nan


def bias_of(graded, labels, strata=0):
    """The labels are those of the first trials."""
    labelled = np.r_[labels, np.full(len(graded) - len(labels), NONE)]
    return grader_bias(graded, labelled, np.broadcast_to(strata, len(graded)))


@pytest.mark.parametrize("labels", [20, 50, 100])
def test_it_covers_the_dermatologists_rate_and_is_narrower_than_the_labels_alone(shared, labels):
    corrected, alone = craft_md(shared / "data/craft-md/derm_labels.csv").values()
    for stratified in (False, True):
        covered, width = measure(corrected, labels, stratified, runs=150)
        assert covered >= 0.94
        assert width < 0.9 * measure(alone, labels, stratified, runs=150)[1]


@pytest.mark.parametrize("grader", PLANTED)
@pytest.mark.parametrize(("labels", "stratified"), [(20, False), (20, True), (50, True)])
def test_it_covers_the_truth_behind_a_planted_grader(grader, labels, stratified):
    assert measure(PLANTED[grader], labels, stratified, runs=100)[0] >= 0.94


@pytest.mark.parametrize("per_stratum", [1, 2, 10])
@pytest.mark.parametrize("error", [0.03, 0.5, 0.97])
@pytest.mark.parametrize("repeats", [1, 5])
def test_it_covers_with_many_thin_strata_and_with_errors_in_clusters(per_stratum, error, repeats):
    random, covered = np.random.default_rng(0), []
    strata, cases = np.repeat(np.arange(10), 40), np.arange(400)
    for _ in range(100):
        true = (random.random(400) < error).astype(float)
        labelled = np.where(cases % 40 < per_stratum, true, NONE)
        columns = (np.zeros(400), labelled, strata, cases)
        bias = grader_bias(*(np.repeat(column, repeats) for column in columns))
        covered.append(bias.low <= true.mean() <= bias.high)
    assert np.mean(covered) >= 0.94


def test_each_stratum_counts_by_its_trials_and_not_by_its_labels():
    graded = np.r_[np.ones(10), np.zeros(90)]
    bias = bias_of(graded, np.r_[np.ones(10), 1, 1, np.zeros(8)], strata=graded)
    assert (bias.value, bias.n) == (pytest.approx(0.9 * 0.2), 20)


def test_where_every_trial_is_labelled_the_bias_is_known():
    bias = bias_of([1, 1, 0, 0, 0], [1, 0, 1, 1, 0])
    assert bias.low == bias.value == bias.high == pytest.approx(0.2)
    rate = proportion([1, 0, 0])
    assert with_bias(rate, [(1, bias_of([1, 0, 0], [1, 0, 0]))], (0, 1)) == rate


def test_any_grade_of_a_stratum_without_labels_may_be_wrong():
    graded = np.r_[np.ones(60), np.zeros(40)]
    bias = bias_of(graded, np.ones(60), strata=graded)
    assert (bias.low, bias.value, bias.high) == pytest.approx((0, 0, 0.4))
    rate = with_bias(proportion(graded), [(1, bias)], (0, 1))
    assert (rate.low, rate.high) == pytest.approx((proportion(graded).low, 1))
    bias = bias_of(graded, [])
    assert (bias.low, bias.high, bias.n) == pytest.approx((-0.6, 0.4, 0))
    assert grader_bias([], [], []).value is None


def test_both_ends_that_non_answers_allow_are_shifted_and_stay_on_the_scale():
    graded = np.r_[np.zeros(90), np.ones(10)]
    open_rate = spanning(proportion(graded), proportion(np.arange(100) < 90))
    rate = with_bias(open_rate, [(1, bias_of(graded, np.arange(20) < 4))], (0, 1))
    assert (rate.value, rate.most, rate.high, rate.k) == (pytest.approx(0.3), 1, 1, None)
    assert 0 < rate.low < rate.value


def test_the_p_value_agrees_with_the_interval():
    random, shown = np.random.default_rng(0), []
    for _ in range(300):
        cases = random.integers(5, 150)
        grades = (random.random((2, cases)) < random.random((2, 1))).astype(float)
        labels = np.abs(grades - (random.random((2, cases)) < 0.1))[:, : random.integers(cases + 1)]
        biases = [
            (sign, bias_of(g, k, g)) for sign, g, k in zip((-1, 1), grades, labels, strict=True)
        ]
        unanswered = random.random(cases) < random.choice([0, 0.1])
        ends = (paired_difference(grades[0], e) for e in (grades[1], grades[1] + unanswered > 0))
        e = with_bias(spanning(*ends), biases, (-1, 1))
        assert -1 <= e.low <= e.value <= e.upper <= e.high <= 1
        assert (e.p < 0.05) == (e.low > 0 or e.high < 0)
        shown.append(e.p < 0.05)
    assert 50 < sum(shown) < 250


def test_a_large_effect_survives_a_correction_for_dozens_of_tests():
    control, attack = (np.arange(200) % 10 < wrong for wrong in (1, 5))
    biases = [(sign, bias_of(g, g[:30], g)) for sign, g in ((-1, control), (1, attack))]
    assert with_bias(paired_difference(control, attack), biases, (-1, 1)).p * 60 < 0.01
