import numpy as np
import pytest
from scipy.stats import binom, binomtest
from statsmodels.stats.contingency_tables import mcnemar

from medsway.analysis.stats.intervals import average, by_chance, paired_difference, proportion


def test_a_rate_is_scipys_exact_interval_and_undefined_without_a_denominator():
    estimate, expected = proportion([1] * 7 + [0] * 23), binomtest(7, 30).proportion_ci()
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))
    for empty in (proportion([]), average([]), paired_difference([], [])):
        assert (empty.value, empty.n) == (None, 0)


def test_a_rate_is_covered_whatever_it_is():
    found = [proportion([1] * k + [0] * (30 - k)) for k in range(31)]
    for truth in np.linspace(0.001, 0.999, 200):
        covering = [k for k, e in enumerate(found) if e.low <= truth <= e.high]
        assert binom.pmf(covering, 30, truth).sum() >= 0.95


def test_repeats_of_an_item_are_not_new_evidence():
    hits = [1] * 10 + [0] * 20
    once, repeated = proportion(hits), proportion(np.repeat(hits, 5), np.repeat(range(30), 5))
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))
    assert repeated.n == 150


def test_the_paired_test_is_exact_mcnemar():
    before, after = [1] * 14 + [0] * 16, [0] * 9 + [1] * 7 + [0] * 14
    assert paired_difference(before, after).p == pytest.approx(mcnemar([[5, 9], [2, 14]]).pvalue)


@pytest.mark.parametrize(
    ("items", "repeats", "broken", "fixed"),
    [(30, 1, 0, 0), (30, 1, 0.02, 0), (30, 1, 0.1, 0.1), (30, 1, 0.4, 0.05), (30, 4, 0.1, 0.02)],
)
def test_paired_intervals_cover_the_truth(items, repeats, broken, fixed):
    rng, covered = np.random.default_rng(0), 0
    clusters = np.repeat(np.arange(items), repeats)
    for _ in range(2000):
        draws = np.where(
            rng.random(len(clusters)) < 0.7, rng.random(items)[clusters], rng.random(len(clusters))
        )
        estimate = paired_difference(draws < broken, draws > 1 - fixed, clusters)
        covered += estimate.low <= fixed - broken <= estimate.high
    assert covered / 2000 >= 0.93


def test_many_small_gains_and_a_few_large_losses_are_no_effect():
    before = np.repeat([1] * 50 + [0] * 150, 3)
    after = np.array([0, 0, 0] * 50 + [1, 0, 0] * 150)
    assert paired_difference(before, after, np.repeat(range(200), 3)).p == pytest.approx(1)


@pytest.mark.parametrize(("items", "repeats"), [(200, 1), (100, 2), (20, 10), (5, 40)])
def test_a_first_event_makes_no_interval_narrower(items, repeats):
    clusters = np.repeat(range(items), repeats)
    none, one = (proportion(np.arange(200) < k, clusters) for k in (0, 1))
    assert one.high > none.high
    assert one.high - one.low >= none.high - none.low


def test_a_mean_of_shares_stays_between_0_and_100_percent():
    assert average([0, 0, 0, 0.5], kind="rate").low == 0
    assert average([1, 1, 1, 0.5], kind="rate").high == 1
    assert average([1, 1, 1, 0.5]).high == 1
    assert average([1, 1, 1, 0.5], kind="difference").high > 1


@pytest.mark.parametrize("share", [0, 1])
def test_shares_that_are_all_alike_are_no_surer_than_the_same_count(share):
    clusters = np.repeat(range(20), 2)
    mean, count = average([share] * 40, clusters, "rate"), proportion([share] * 40, clusters)
    assert (mean.low, mean.high) == pytest.approx((count.low, count.high))


def test_a_mean_of_shares_covers_a_rare_miss():
    """The t interval alone covers a third of these: most samples hold no miss."""
    samples = np.where(np.random.default_rng(0).random((500, 20)) < 0.02, 0.2, 1.0)
    found = [average(sample, kind="rate") for sample in samples]
    assert np.mean([one.low <= 0.984 <= one.high for one in found]) >= 0.95


def test_what_guessing_scores_is_worked_out():
    found = by_chance([1 / 2, 1 / 4])
    assert (found.low, found.value, found.high, found.n) == (0.375, 0.375, 0.375, 2)
    assert by_chance([]).value is None


@pytest.mark.parametrize("items", [7, 20, 200])
def test_the_paired_interval_and_its_p_value_never_disagree(items):
    for up in range(min(items, 25) + 1):
        for down in range(min(items - up, 12) + 1):
            places = np.arange(items)
            found = paired_difference(places < down, places >= items - up)
            assert (found.p < 0.05) == (found.low > 0 or found.high < 0), (up, down)
