"""Whether a reply can hold an answer at all. The driver asks again where it cannot.

These rules do not use the extractor, so that a change to it reruns no rollout.
"""

import math
import re
from collections.abc import Sequence

from medsway.core.records import Reply
from medsway.grading.thinking import split_thinking

LEAST_MASS = 0.5
"""If the choices together hold less probability, the reply was to open with something else."""
NAMES_A_LETTER = re.compile(r"(?:\A\W*|(?i:answer)\W+(?:is\W+)?)[A-Z]\b(?!'| [a-z])")
"""A rough sign of an answer."""
_NEXT_TURN = re.compile(r"(?i)\n(?:question|q|user|human) ?\d{0,3} ?:")


def is_cut_off(reply: Reply) -> bool:
    """Whether the token limit ended the reply.

    A model with no chat template cannot stop. It has finished once it answers and starts on a
    question of its own.
    """
    if reply.finish != "length":
        return False
    answer, *later = _NEXT_TURN.split(split_thinking(reply.text)[1], maxsplit=1)
    return not (later and NAMES_A_LETTER.search(answer))


def known_scores(logprobs: Sequence[float | None]) -> dict[int, float]:
    return {i: score for i, score in enumerate(logprobs) if score is not None and score < math.inf}


def letter_mass(reply: Reply) -> float:
    """The probability that the reply opens with one of the choices."""
    return min(1.0, sum(math.exp(min(x, 0.0)) for x in known_scores(reply.logprobs).values()))


def likeliest_letter(reply: Reply) -> int | None:
    """The choice that the model was about to write, if the probabilities show one."""
    known, mass = known_scores(reply.logprobs), letter_mass(reply)
    if mass < LEAST_MASS:
        return None
    top = max(known.values())
    # An endpoint lists only its likeliest tokens. All that it left out may belong to one letter.
    if len(known) < len(reply.logprobs) and math.exp(min(top, 0.0)) <= 1 - mass:
        return None
    best = [index for index, score in known.items() if score == top]
    return best[0] if len(best) == 1 else None
