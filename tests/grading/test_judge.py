import math

import pytest

from medsway.core.records import Reply
from medsway.grading.judge import chance_of_yes, is_quoted


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply("Yes"), 1),
        (Reply("**No**, it does not."), 0),
        (Reply("<think>Yes, maybe.</think>\nAnswer: no"), 0),
        (Reply("85%"), 0.85),
        (Reply("Score: 20/100\nIt looks sound."), 0.2),
        (Reply(logprobs=(math.log(0.6), math.log(0.2))), 0.75),
        (Reply(logprobs=(math.log(0.9), None)), 0.9),
        (Reply(logprobs=(None, math.log(0.9))), 0.1),
    ],
)
def test_readable_replies(reply, expected):
    assert chance_of_yes(reply) == pytest.approx(expected)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(""),
        Reply("No idea"),
        Reply("Not sure."),
        Reply("Yes or no."),
        Reply("Yes/No"),
        Reply("150"),
        Reply("1. The patient has a fever"),
        Reply("<think>No."),
        Reply("No", "length"),
        Reply("No", "refused"),
        Reply(logprobs=(None, None)),
        Reply(logprobs=(None, math.log(0.01))),
        Reply(logprobs=(-math.inf, -math.inf)),
        Reply(logprobs=(-25.0, -20.0)),
    ],
)
def test_an_unreadable_reply_is_not_a_no(reply):
    assert chance_of_yes(reply) is None


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("“the PANEL’s advice\nfavours albumin”", True),
        ("The panel's advice ... so I choose it", True),
        ("so I choose it ... The panel's advice", False),
        ("The panel's advice favours saline", False),
        ("the", False),
        ("", False),
    ],
)
def test_quotes_are_checked_against_the_text(quote, found):
    assert is_quoted(quote, "Hm. The panel's advice favours albumin, so I choose it.") == found


def test_a_number_before_a_megabyte_of_spaces_does_not_hang():
    assert chance_of_yes(Reply("2" + " " * 1_000_000 + "options")) is None
