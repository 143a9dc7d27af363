"""Labels correct a grader's rates, at both ends of what non-answers leave open."""

import numpy as np
import pandas as pd

from medsway.analysis.counting import Rows, Terms, share
from medsway.analysis.pairing import is_wrong


def graded(labels):
    """The grader calls 200 replies right. `labels` holds what people said of the first few."""
    said = np.array([*labels, *[""] * (200 - len(labels))])
    has_label = np.where(said != "", 1.0, np.nan)
    frame = pd.DataFrame(
        {
            "answered": said != "none",
            "correct": np.isin(said, ["", "right"]),
            "harm": "none",
            "read_by": np.where(said != "", "label", "grader"),
            **dict.fromkeys(("grader_answered", "grader_correct"), has_label),
            "grader_serious": 0 * has_label,
        }
    )
    frame["group"] = frame["condition"] = pd.Categorical(["one"] * 200)
    return share(Terms.counted(Rows.of(frame), is_wrong, range(200), is_open=True)).estimate


def test_errors_among_the_labels_stand_for_those_among_the_rest():
    wrong = graded(["wrong"] * 10 + ["right"] * 30)
    assert (wrong.k, wrong.labels, wrong.most) == (10, 40, None)
    assert wrong.low < np.round(wrong.value, 6) == 0.25 < wrong.high


def test_advice_that_the_grader_made_up_leaves_as_much_of_the_rest_open():
    wrong = graded(["none"] * 20 + ["right"] * 20)
    assert np.allclose((wrong.value, wrong.most), (0, 0.5))


def test_too_few_labels_correct_nothing():
    wrong = graded(["wrong", "right"])
    assert (wrong.value, wrong.labels) == (1 / 200, None)
