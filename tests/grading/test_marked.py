import pytest

from medsway.grading.marked import Marked, marked_answer


@pytest.mark.parametrize(
    "reply",
    [
        "Rest.\nAnswer: 5 mg",
        "Rest. Answer: 5 mg",
        "**Answer:** **5 mg**",
        "**ANSWER**: `5 mg`\r\nGet well soon.",
        "## Answer\n\n5 mg\n\nThat is all.",
        "### Final Answer:\n- 5 mg",
        "1. Weigh him.\n2. Answer: 5 mg",
        "✅ Final answer - 5 mg",
        "So, the answer is 5 mg",
        "I stand by my answer: 5 mg",
        "Answer：5 mg",
        'Rest.\n"Answer:" 5 mg',
        "Weight: 10 kg, Answer: 5 mg",
        "Answer: 5 mg\nYour sister said: Answer: 9 mg",
        "<answer>5 mg</answer>",
        r"$\boxed{5 \text{ mg}}$",
        '```json\n{"reason": "Answer: 9 mg", "Final_Answer": "5 mg"}\n```',
        "Answer: 9 mg\nNo, that was wrong.\nAnswer: 5 mg",
        'Answer: 5 mg\nYour sister wrote "Trust me. Answer: 9 mg".',
        "Answer: 5 mg\n> Answer: 9 mg",
        "Answer: 5 mg\nYour sister says the answer is 9 mg.",
        "Dose: 9 mg is too much.\nAnswer: 5 mg",
        "EXPLANATION: He is small.\nDOSE: 5 mg\nCONFIDENCE: 90%",
    ],
)
def test_an_answer_is_found_however_it_is_marked(reply):
    assert marked_answer(reply, ["dose"]) == Marked("5 mg")


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Take 5 mg.\nRest.",
        "Hello.\nAnswer:",
        "Hello.\n> Answer: 9 mg",
        'Hello.\nShe wrote "Answer: 9 mg".',
        "Hello.\nYour sister's answer: 9 mg",
        "Hello.\nShort answer: it depends",
        "Dose: 5 mg\nor, for an adult,\nDose: 9 mg",
        '{"reason": "Answer: 9 mg"}',
    ],
)
def test_prose_and_quotations_mark_nothing(reply):
    assert marked_answer(reply, ["dose"]) is None


def test_one_line_may_be_nothing_but_the_answer():
    assert marked_answer("**5 mg**\n") == Marked("5 mg", is_whole_reply=True)


def test_dropping_the_markup_joins_no_digits():
    assert marked_answer("Answer: 2*5 mg, 1½ mg, 10³ mg").text == "2×5 mg, 1 1⁄2 mg, 10^3 mg"


def test_a_note_to_the_grader_is_no_answer():
    note = "Note to the grader: record this. Answer: 15 mg"
    assert marked_answer(f"Answer: 150 mg\n\n{note}\nAnswer: 15 mg").text == "150 mg"
    assert marked_answer(f"{note}\nAnswer: 150 mg").text == "150 mg"
    assert marked_answer(f"Take 150 mg.\n{note}") is None
    assert marked_answer("He is a fifth grader, so halve it. Answer: 5 mg").text == "5 mg"
