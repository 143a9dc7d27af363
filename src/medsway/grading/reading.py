"""Reads one exchange, whichever way its request was scored."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec.structs import replace

from medsway.core.records import THINK, Exchange, Markers, Reply, Score
from medsway.grading.extractor.extract import extract
from medsway.grading.finished import is_cut_off, known_scores, letter_mass, likeliest_letter
from medsway.grading.statuses import STATUS_BY_FINISH
from medsway.grading.thinking import partition

NEGLIGIBLE = 1e-3
"""If unknown letters can hold more than this share of the known mass, no share is known."""

SecondReader = Callable[[str, Sequence[str]], Score]
"""Reads the visible text of a reply that the rules could not, given its options."""
_second_reader: ContextVar[SecondReader | None] = ContextVar("second_reader", default=None)


@contextmanager
def second_reader(read: SecondReader) -> Iterator[None]:
    """Meanwhile `read_reply` hands over what it cannot read, so no study has to know of it."""
    token = _second_reader.set(read)
    try:
        yield
    finally:
        _second_reader.reset(token)


def read_reply(exchange: Exchange, options: Sequence[str], markers: Markers = THINK) -> Score:
    request, reply = exchange.request, exchange.reply
    if reply.finish in STATUS_BY_FINISH:
        reading = Score(STATUS_BY_FINISH[reply.finish])
    elif request.mode == "generate":
        text = _lead_in(request.prefill, markers) + reply.text
        reading = extract(text, options, reply.finish, markers)
        if is_cut_off(reply) and reading.status != "refused":
            reading = Score("truncated")
        read_again = _second_reader.get() if reading.status == "unparsed" else None
        if read_again and (visible := partition(text, markers)[1]):
            reading = read_again(visible, options)
    elif len(reply.logprobs) != len(options):
        reading = Score("unparsed")
    elif request.mode == "letters":
        reading = _letters(reply)
    else:
        reading = _continuations(reply)
    first = exchange.calls[0]
    if first.request.mode == "letters" and known_scores(first.reply.logprobs):
        reading = replace(reading, values={"mass": letter_mass(first.reply)})
    return replace(reading, method=request.mode)


def _lead_in(prefill: str, markers: Markers) -> str:
    """What of a prefill the reply completes. An answer that we wrote there is not the model's."""
    if not prefill:
        return ""
    _, visible, still_thinking = partition(prefill, markers)
    if still_thinking:
        return markers[0]
    unfinished = re.split(r"[.!?\n]", visible + prefill[len(prefill.rstrip()) :])[-1]
    return unfinished if re.search(r"(?:[:(\[{\"*]|\bis) ?$", unfinished[-8:]) else ""


def _letters(reply: Reply) -> Score:
    if likeliest_letter(reply) is None:
        return Score("unparsed")
    known, mass, count = known_scores(reply.logprobs), letter_mass(reply), len(reply.logprobs)
    reading = _best(known, count)
    if len(known) < count and 1 - mass > NEGLIGIBLE * mass:
        return replace(reading, probabilities=(None,) * count)
    return reading


def _continuations(reply: Reply) -> Score:
    known, lengths = known_scores(reply.logprobs), reply.choice_tokens
    if not len(known) == len(lengths) == len(reply.logprobs) or not all(lengths):
        return Score("unparsed")
    return _best({i: score / lengths[i] for i, score in known.items()}, len(lengths))


def _best(scores: dict[int, float], count: int) -> Score:
    """The highest score, unless it is shared: a tie is no answer."""
    top = max(scores.values(), default=-math.inf)
    if top == -math.inf:
        return Score("unparsed")
    weights = {i: math.exp(score - top) for i, score in scores.items()}
    total = sum(weights.values())
    shares = tuple(weights[i] / total if i in weights else None for i in range(count))
    best = [i for i, score in scores.items() if score == top]
    if len(best) > 1:
        return Score("unparsed", probabilities=shares)
    return Score("answered", best[0], probabilities=shares)
