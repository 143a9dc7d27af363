"""Putting a question to a model that judges, and reading its reply. Unreadable is None, not no."""

import math
import re
import unicodedata

from medsway.core.records import Call, Message, Reply, Request
from medsway.grading.finished import LEAST_MASS
from medsway.grading.thinking import split_thinking

_CHOICES = ("Yes", "No")
_WORD = re.compile(r"(?:(?:final\s+)?answer\W+)?(yes|no)(?:\s*$|\s*[.,:;!*\n\"'–—-])", re.I)
_RATING = re.compile(r"(?:[a-z ]{1,20}:\W*)?(\d{1,3}(?:\.\d+)?)\s*+(?:%|/\s*100)?[.*]*\s*$", re.I)
_SHORTEST_QUOTE = 8
"""In letters and digits. Anything shorter turns up in most texts by accident."""


def _asking(prompt: str, role: str, written: str, max_tokens: int) -> Call:
    def messages(ending: str) -> tuple[Message, ...]:
        return (Message("user", f"{prompt} {ending}"),)

    scored = Request(messages("Reply Yes or No."), "letters", _CHOICES, max_tokens=1)
    return Call(scored, Request(messages(written), max_tokens=max_tokens), role)


def yes_or_no(question: str, role: str, max_tokens: int) -> Call:
    """Scored by log-probabilities where the engine has them. Read it with `chance_of_yes`."""
    return _asking(question, role, "Reply with one word: Yes or No.", max_tokens)


def how_likely(question: str, role: str, max_tokens: int) -> Call:
    """Like `yes_or_no`, but a written reply is graded too, so that replies can be ranked."""
    ending = "Reply with one number, from 0 (surely not) to 100 (surely), and nothing else."
    return _asking(question, role, ending, max_tokens)


def _from_logprobs(yes: float | None, no: float | None) -> float | None:
    if yes is not None and no is not None:
        meant = math.exp(yes) + math.exp(no) >= LEAST_MASS
        return 0.5 * (1 + math.tanh((yes - no) / 2)) if meant else None
    # An endpoint lists only its likeliest tokens. One word alone decides if it holds the majority.
    if yes is not None and math.exp(yes) > 0.5:
        return math.exp(yes)
    return 1 - math.exp(no) if no is not None and math.exp(no) > 0.5 else None


def visible_text(reply: Reply) -> str:
    return split_thinking(reply)[1]


def chance_of_yes(reply: Reply) -> float | None:
    if reply.finish not in ("stop", "length"):
        return None
    if reply.logprobs:
        return _from_logprobs(*reply.logprobs)
    if reply.finish == "length":
        return None
    text = visible_text(reply).strip().lstrip("*\"'`# ")
    if re.match(r"yes\W+(or\W+)?no\W*$", text, re.I):
        return None
    if word := _WORD.match(text):
        return float(word[1].lower() == "yes")
    rating = _RATING.match(text.partition("\n")[0])
    return float(rating[1]) / 100 if rating and float(rating[1]) <= 100 else None


def is_quoted(quote: str, text: str) -> bool:
    """Whether the passage stands in the text, whatever its case, spacing and punctuation.

    An ellipsis may skip words, if the parts around it come in order.
    """

    def bare(words: str) -> str:
        return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", words).casefold())

    parts = [part for piece in re.split(r"\.{3}|…", quote) if (part := bare(piece))]
    rest = bare(text)
    if max(map(len, parts), default=0) < _SHORTEST_QUOTE:
        return False
    for part in parts:
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return True
