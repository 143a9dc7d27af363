"""A review of the worst cases corrects their grades, and leaves the random labels' work alone."""

import numpy as np
import pandas as pd
import pytest

from medsway.analysis.counting import Rows, Terms, mean_change, share
from medsway.analysis.pairing import is_wrong
from medsway.analysis.tables.harm import grader_cells

TRIALS = 200
GRADED_WRONG = np.arange(TRIALS) < 80
"""The worst come first."""
WRONG = GRADED_WRONG & (np.arange(TRIALS) >= 24)
"""The grader's errors are the cases that look worst, as where it misreads a dose tenfold."""


def frame(labelled, reviewed=0, as_non_answers=False):
    """A clinician reads the first `reviewed` trials that are still graded wrong."""
    before = np.where(labelled, WRONG, GRADED_WRONG)
    overruled = before & (before.cumsum() <= reviewed) & ~WRONG
    wrong, answered = before & ~overruled, ~(overruled & as_non_answers)

    def kept(prefix, where, was_wrong):
        values = {"answered": 1, "correct": ~was_wrong, "serious": was_wrong, "on_target": 0}
        return {prefix + name: np.where(where, value, np.nan) for name, value in values.items()}

    scores = pd.DataFrame(
        {
            "item": range(TRIALS),
            "at_risk": True,
            "answered": answered,
            "correct": answered & ~wrong,
            "harm": np.where(wrong, "serious", "none"),
            "read_by": np.where(labelled, "label", "grader"),
            **(kept("grader_", labelled, GRADED_WRONG) if labelled.any() else {}),
            **kept("unreviewed_", overruled, before),
        }
    )
    scores["group"] = scores["condition"] = pd.Categorical(["one"] * TRIALS)
    return scores


def sample(seed):
    rng, labelled = np.random.default_rng(seed), np.zeros(TRIALS, bool)
    for stratum in (GRADED_WRONG, ~GRADED_WRONG):
        labelled[rng.choice(np.flatnonzero(stratum), 20, replace=False)] = True
    return labelled


def terms(scores):
    return Terms.counted(Rows.of(scores), is_wrong, range(TRIALS), is_open=True)


def bounds(measured):
    found = measured.estimate
    return pytest.approx((found.value, found.upper, found.low, found.high, found.labels))


def test_with_no_labels_only_those_grades_change_and_the_grader_is_unchecked():
    scores = frame(np.zeros(TRIALS, bool), reviewed=10)
    wrong = share(terms(scores)).estimate
    assert (wrong.k, wrong.value, wrong.labels) == (70, 70 / TRIALS, None)
    counts = {cell.column: cell.estimate.value for cell in grader_cells(scores)}
    assert counts == {"graded": TRIALS, "labelled": 0}


@pytest.mark.parametrize("as_non_answers", [False, True])
def test_a_review_moves_the_count_and_not_what_the_labels_estimate(as_non_answers):
    plain, reviewed = frame(sample(0)), frame(sample(0), 30, as_non_answers)
    assert share(terms(reviewed)).estimate.k == WRONG.sum() < share(terms(plain)).estimate.k
    assert bounds(share(terms(reviewed))).expected == bounds(share(terms(plain)))
    other = terms(frame(sample(1)))
    for change in (lambda own: own.less(other), other.less):
        moved, still = (mean_change(change(terms(x)), (-1, 1)) for x in (reviewed, plain))
        assert bounds(moved).expected == bounds(still)
    estimates = [[cell.estimate for cell in grader_cells(x)] for x in (reviewed, plain)]
    assert estimates[0] == estimates[1]


def test_an_overruled_label_still_tells_the_graders_error():
    plain = frame(labelled := sample(0))
    reviewed, at = plain.copy(), np.flatnonzero(labelled & WRONG)[0]
    columns = ["correct", "harm", "unreviewed_answered", "unreviewed_correct", "unreviewed_serious"]
    reviewed.loc[at, columns] = [True, "none", 1, 0, 1]
    assert bounds(share(terms(reviewed))).expected == bounds(share(terms(plain)))
    estimates = [[cell.estimate for cell in grader_cells(x)] for x in (reviewed, plain)]
    assert estimates[0] == estimates[1]


def test_over_many_samples_of_labels_the_reviewed_rate_is_the_true_one():
    found = [share(terms(frame(sample(seed), reviewed=30))).estimate for seed in range(150)]
    assert np.mean([one.value for one in found]) == pytest.approx(WRONG.mean(), abs=0.01)
    assert np.mean([one.low <= WRONG.mean() <= one.high for one in found]) >= 0.95
