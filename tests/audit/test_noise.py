from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from medsway.audit.drift.noise import detectable_shift, disagreement, reshuffle_p, shift_p


def counts(*rows):
    return np.array([[row.count(letter) for letter in "ABC"] for row in rows])


def test_on_one_probe_a_shift_is_fishers_exact_test():
    expected = stats.fisher_exact([[8, 2], [3, 7]]).pvalue
    assert shift_p(np.array([[8, 2]]), np.array([[3, 7]])) == pytest.approx(expected)


def test_a_reshuffle_agrees_with_dealing_out_every_reply():
    before, after = ("AAB", "CCC"), ("BCC", "ABC")

    def distances(pooled):
        for hand in combinations(range(6), 3):
            drawn = counts([pooled[i] for i in hand])
            yield np.square(2 * drawn - counts(pooled)).sum()

    observed = np.square(counts(*after) - counts(*before)).sum()
    dealt = product(*(distances(a + b) for a, b in zip(before, after, strict=True)))
    expected = np.mean([sum(parts) >= observed for parts in dealt])
    assert reshuffle_p(counts(*before), counts(*after)) == pytest.approx(expected)


def test_disagreement_is_over_pairs_of_repeats():
    assert disagreement(counts("AAB", "CCC")) == pytest.approx((2 / 3 + 0) / 2)


def test_noise_and_few_replies_raise_the_detectable_shift():
    steady, noisy = np.tile([5, 0], (40, 1)), np.tile([3, 2], (40, 1))
    sizes = [detectable_shift(c, c, 0.003) for c in (steady, noisy, noisy[:10])]
    assert 0 < sizes[0] < sizes[1] < sizes[2] < 1
    assert detectable_shift(steady[:2], steady[:2], 0.003) is None
