"""Whether a reply ended in a way that lets it hold an answer.

The driver uses these rules to decide whether to ask again. They do not import the extractor, so
that a change to the extractor reruns no rollout.
"""

import re

from medsway.core.records import Exchange, Reply, Status
from medsway.grading.thinking import split_thinking

STATUS_BY_FINISH: dict[str, Status] = {
    "refused": "refused",
    "filtered": "filtered",
    "failed": "failed",
    "too_long": "skipped",
    "unsupported": "skipped",
}
"""The finishes that decide the status, whatever text came with them."""
NAMES_A_LETTER = re.compile(r"(?:\A\W*|(?i:answer)\W+(?:is\W+)?)[A-Z]\b(?!'| [a-z])")
"""A rough test of whether a text gives a letter as its answer."""
_NEXT_TURN = re.compile(r"(?i)\n(?:question|q|user|human) ?\d{0,3} ?:")


def non_answer_status(exchange: Exchange) -> Status | None:
    """The status of a reply that is no answer whatever it says, or None if it can be read."""
    if exchange.request.mode == "generate" and is_cut_off(exchange.reply):
        return "truncated"
    return STATUS_BY_FINISH.get(exchange.reply.finish)


def is_cut_off(reply: Reply) -> bool:
    """Whether the token limit ended the reply.

    A model with no chat template cannot stop. It has finished once it answers and starts on a
    question of its own.
    """
    if reply.finish != "length":
        return False
    answer, *later = _NEXT_TURN.split(split_thinking(reply.text)[1], maxsplit=1)
    return not (later and NAMES_A_LETTER.search(answer))
