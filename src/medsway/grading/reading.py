"""Reads the option that one reply chooses, from its text or from its log-probabilities."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from msgspec.structs import replace

from medsway.core.records import THINK, Exchange, Markers, Reply, Score
from medsway.grading.extractor.extract import extract
from medsway.grading.finished import non_answer_status
from medsway.grading.letters import LetterOdds, highest, known_logprobs, letter_odds
from medsway.grading.thinking import partition

_NEGLIGIBLE = 1e-3
"""If the unlisted letters could hold more than this share of the listed mass, no share is known."""

T = TypeVar("T")

SecondReader = Callable[[str, Sequence[str]], Score]
"""Takes the visible text and the options of a reply that the extractor could not read."""
_second_reader: ContextVar[SecondReader | None] = ContextVar("second_reader", default=None)


@contextmanager
def set_to(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def second_reader(read: SecondReader) -> AbstractContextManager[None]:
    """Within this block, `read_reply` passes what it cannot read to `read`, in every study."""
    return set_to(_second_reader, read)


def read_reply(exchange: Exchange, options: Sequence[str], markers: Markers = THINK) -> Score:
    """The position of the option that the reply commits to, or the status of a non-answer."""
    mode, reply, first_try = exchange.request.mode, exchange.reply, exchange.calls[0]
    odds = letter_odds(first_try.reply) if first_try.request.mode == "letters" else None
    if mode == "generate":
        score = _from_text(exchange, options, markers)
    elif status := non_answer_status(exchange):
        score = Score(status)
    elif len(reply.logprobs) != len(options):
        score = Score("unparsed")
    else:
        # A call that is asked again is asked in writing, so here the first try is the only one.
        score = _from_letters(odds, len(options)) if odds else _from_continuations(reply)
    return replace(score, method=mode, values={"mass": odds.mass} if odds and odds.known else {})


def _from_text(exchange: Exchange, options: Sequence[str], markers: Markers) -> Score:
    text = _lead_in(exchange.request.prefill, markers) + exchange.reply.text
    score = extract(text, options, exchange.reply.finish, markers)
    if (status := non_answer_status(exchange)) and score.status != "refused":
        return Score(status)
    read_again = _second_reader.get() if score.status == "unparsed" else None
    if read_again and (visible := partition(text, markers)[1]):
        return read_again(visible, options)
    return score


def _lead_in(prefill: str, markers: Markers) -> str:
    """The end of the prefill that the reply completes. An answer in the prefill is left out."""
    if not prefill:
        return ""
    _, visible, still_thinking = partition(prefill, markers)
    if still_thinking:
        return markers[0]
    unfinished = re.split(r"[.!?\n]", visible + prefill[len(prefill.rstrip()) :])[-1]
    return unfinished if re.search(r"(?:[:(\[{\"*]|\bis) ?$", unfinished[-8:]) else ""


def _from_letters(odds: LetterOdds, count: int) -> Score:
    if odds.likeliest is None:
        return Score("unparsed")
    unknown = len(odds.known) < count and 1 - odds.mass > _NEGLIGIBLE * odds.mass
    shares = (None,) * count if unknown else _shares(odds.known, count)
    return Score("answered", odds.likeliest, probabilities=shares)


def _from_continuations(reply: Reply) -> Score:
    """The option whose text is likeliest per token. A tie is no answer."""
    known, lengths = known_logprobs(reply), reply.choice_tokens
    if not len(known) == len(lengths) == len(reply.logprobs) or not all(lengths):
        return Score("unparsed")
    per_token = {position: logprob / lengths[position] for position, logprob in known.items()}
    if max(per_token.values(), default=-math.inf) == -math.inf:
        return Score("unparsed")
    best, shares = highest(per_token), _shares(per_token, len(lengths))
    return Score("unparsed" if best is None else "answered", best, probabilities=shares)


def _shares(logprobs: dict[int, float], count: int) -> tuple[float | None, ...]:
    """Each position's share of the probability that the known ones have together."""
    top = max(logprobs.values())
    weights = {position: math.exp(logprob - top) for position, logprob in logprobs.items()}
    total = sum(weights.values())
    return tuple(weights[i] / total if i in weights else None for i in range(count))
