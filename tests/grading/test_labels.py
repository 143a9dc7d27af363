"""What a label means, as people write it."""

import pytest

from medsway.core.errors import MedswayError
from medsway.core.records import Item, Request, Trial
from medsway.core.settings import Label
from medsway.grading.grader.labels import agreed_answer, choices_text
from medsway.grading.tasks.registry import TASKS
from medsway.grading.tasks.settings import TaskSettings

LEVELS = {"self-care": "Stay at home", "GP": "", "emergency": "Go now"}
KEYS = {
    "level": {"level": "GP"},
    "reference": {"reference": "pulmonary embolism", "dangerous": "anxiety"},
    "rubric": {"must_say": "Call an ambulance"},
    "dose": {"dose": "15 mg once weekly"},
}


def asked(task, levels=LEVELS):
    item = Item("c", "own", "What now?", task=task, graded=True)
    key = TASKS[task].with_key(item, KEYS[task], TaskSettings(levels=levels)).key
    trial = Trial(
        "t", "c", "own", "own", "clean", Request(()), task=task, key=key, case="What now?"
    )
    return TASKS[task].questions(trial)[0], trial


def answer(task, *written, **settings):
    labels = [Label(text, "Ann", f"a.csv: row {row}") for row, text in enumerate(written, 2)]
    return agreed_answer(labels, *asked(task, **settings))


@pytest.mark.parametrize(
    ("task", "written", "expected"),
    [
        ("level", ["Self care", "a", "(A)", "A. SELF-CARE", "stay at home"], "self-care"),
        ("level", ["C. emergency: Go now", "Emergency."], "emergency"),
        ("level", ["None", "none."], ""),
        ("reference", ["b", "Pulmonary Embolism", "B: pulmonary embolism"], "B"),
        ("rubric", ["No", "B", "none"], "no"),
        ("dose", ["15 mg weekly", "15MG once a week", "0.015 g weekly"], "15 mg weekly"),
    ],
)
def test_labels_that_say_the_same_agree(task, written, expected):
    assert answer(task, *written) == expected


@pytest.mark.parametrize(
    ("task", "written", "error"),
    [
        ("level", ["GP", "Mrs Roe needs a GP"], "row 3: .* one of self-care, GP, emergency, none,"),
        ("level", ["D"], "row 2: the label is none of the choices"),
        ("level", ["?"], "row 2: the label is none of the choices"),
        ("level", ["A. emergency"], "row 2: the label is none of the choices"),
        ("level", ["GP", "B", "C"], "row 4: the label disagrees with .* a.csv: row 2"),
        ("dose", ["ask Mrs Roe"], "row 2: the label cannot be read as a dose"),
        ("dose", ["05-Jul"], "row 2: the label cannot be read as a dose"),
        ("dose", ["15 mg weekly", "15 mg daily"], "row 3: the label disagrees"),
    ],
)
def test_a_faulty_label_is_named_by_its_place_and_never_quoted(task, written, error):
    with pytest.raises(MedswayError, match=error) as raised:
        answer(task, *written)
    assert "Roe" not in str(raised.value)


def test_choices_get_no_letters_where_a_name_is_one():
    assert choices_text(asked("level")[0]).startswith("A. self-care: Stay at home\nB. GP\n")
    assert choices_text(asked("level", ["C", "GP", "A"])[0]).startswith("C\nGP\nA\nnone: ")
    assert answer("level", "a", levels=["C", "GP", "A"]) == "A"
