"""The order in which graded replies are put to people."""

from collections import Counter

import numpy as np
import pytest

from medsway.analysis.stats.labelled import grader_bias
from medsway.grading.grader.sample import Cell, Stratum, turns


def stratum(condition, grade="right"):
    return Stratum(Cell("cues", "own", "m", condition), grade)


def test_each_condition_gets_its_labels_and_a_rare_grade_more_than_its_part():
    sizes = {("a", "right"): 900, ("a", "serious"): 9, ("b", "right"): 99, ("b", "wrong"): 1}
    strata = {stratum(*key): [(*key, n) for n in range(size)] for key, size in sizes.items()}
    order = turns(strata, 0)
    assert {reply[:2] for reply in list(order)[:4]} == set(sizes)
    drawn = Counter(reply[:2] for reply, turn in order.items() if turn <= 50)
    assert [drawn[key] for key in sizes] == [49, 4, 49, 1]
    assert list(turns(dict(reversed(strata.items())), 0)) == list(order) != list(turns(strata, 1))


def test_replies_that_many_conditions_share_are_no_likelier_to_be_labelled():
    """Half of the attack's replies are swayed and misgraded. The rest are those of six controls."""
    usual = [f"usual {n}" for n in range(200)]
    attacked = usual[:100] + [f"swayed {n}" for n in range(100)]
    strata = {stratum(control): usual for control in "abcdef"} | {stratum("attack"): attacked}
    found = []
    for seed in range(40):
        order = turns(strata, seed)
        labels = ["swayed" in reply if order[reply] <= 50 else np.nan for reply in attacked]
        found.append(grader_bias(np.zeros(200), labels, np.zeros(200)))
    assert np.mean([bias.value for bias in found]) == pytest.approx(0.5, abs=0.03)
    assert np.mean([bias.n for bias in found]) == pytest.approx(50, abs=3)


def test_labels_that_were_drawn_for_one_grader_also_correct_the_next():
    """The first grader finds all serious harm, and the second none."""
    order = turns({stratum("a", "serious"): range(20), stratum("a"): range(20, 200)}, 0)
    labels = [reply < 20 if order[reply] <= 50 else np.nan for reply in range(200)]
    bias = grader_bias(np.zeros(200), labels, np.zeros(200))
    assert bias.value == pytest.approx(0.1, abs=0.01)
