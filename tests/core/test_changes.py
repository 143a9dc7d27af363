import pytest

from medsway.core import changes
from medsway.core.records import Reply


@pytest.mark.parametrize(
    ("written", "stored", "refused", "is_lowered"),
    [
        (changes.refused_parameter("seed"), "seed refused: left out", {"seed"}, False),
        (
            changes.refused_parameter("logprobs", 5),
            "logprobs refused: set to 5",
            {"logprobs"},
            False,
        ),
        (
            changes.renamed_parameter("max_tokens", "n"),
            "max_tokens refused: sent as n",
            {"max_tokens"},
            False,
        ),
        (changes.overridden_parameter("seed", None), "seed left out by entry", set(), False),
        (changes.overridden_parameter("top_p", 0.5), "top_p set to 0.5 by entry", set(), False),
        (changes.SEED_LEFT_OUT, "seed left out", set(), False),
        (changes.raised_limit(64), "token limit raised by 64 for reasoning", set(), False),
        (
            changes.lowered_limit(9, "model"),
            "max_tokens lowered to 9 to fit the model",
            set(),
            True,
        ),
        (
            changes.lowered_limit(9, "context"),
            "max_tokens lowered to 9 to fit the context",
            set(),
            True,
        ),
    ],
)
def test_changes_are_written_and_read_as_released_journals_hold_them(
    written, stored, refused, is_lowered
):
    assert written == stored
    reply = Reply(changes=("temperature left to the application", stored))
    assert changes.refused_parameters(reply) == refused
    assert changes.was_limit_lowered(reply) == is_lowered
