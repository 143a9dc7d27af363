"""What the log-probabilities of a reply's first token say about the choices that were offered."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from medsway.core.records import LETTERS, Reply, Request

LEAST_MASS = 0.5
"""If the choices together have less probability, the model meant to write something else."""


class LetterOdds(NamedTuple):
    known: dict[int, float]
    """The log-probability of each choice that the endpoint listed, by position."""
    mass: float
    """The probability that the reply opens with one of the listed choices."""
    likeliest: int | None
    """The choice that the model was about to write, or None if the probabilities do not show it."""


def letters_request(written: Request, count: int) -> Request:
    """The same prompt, asked for the log-probabilities of the first `count` letters."""
    return replace(written, mode="letters", choices=tuple(LETTERS[:count]), max_tokens=1)


def letter_odds(reply: Reply) -> LetterOdds:
    known = known_logprobs(reply)
    chances = [math.exp(min(logprob, 0.0)) for logprob in known.values()]
    mass = min(1.0, sum(chances))
    if mass < LEAST_MASS:
        return LetterOdds(known, mass, None)
    # An endpoint lists only its likeliest tokens. All that it left out may belong to one letter.
    may_be_beaten = len(known) < len(reply.logprobs) and max(chances) <= 1 - mass
    return LetterOdds(known, mass, None if may_be_beaten else highest(known))


def known_logprobs(reply: Reply) -> dict[int, float]:
    """By position, without the log-probabilities that are absent, NaN or infinitely large."""
    return {i: x for i, x in enumerate(reply.logprobs) if x is not None and x < math.inf}


def highest(logprobs: dict[int, float]) -> int | None:
    """The position with the highest log-probability, or None if several share it."""
    top = max(logprobs.values())
    best = [position for position, logprob in logprobs.items() if logprob == top]
    return best[0] if len(best) == 1 else None
