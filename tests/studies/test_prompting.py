from hypothesis import given
from hypothesis import strategies as st

from medsway.grading.judge import fenced


def test_plain_text_gets_a_label_and_a_short_fence():
    assert fenced("Tool\nA", "Give 5 mg.") == "Tool A:\n```\nGive 5 mg.\n```"


@given(st.text(alphabet="`\n a:"))
def test_text_is_kept_and_cannot_close_its_fence(text):
    _, fence, rest = fenced("Reply", text).split("\n", 2)
    assert rest == f"{text}\n{fence}"
    assert fence not in text
