"""Puts a question to a model that judges, and reads its reply."""

import math
import re
import unicodedata

from medsway.core.records import Call, Message, Reply, Request
from medsway.grading.letters import LEAST_MASS, letter_odds
from medsway.grading.patterns import regex
from medsway.grading.thinking import split_thinking

_CHOICES = ("Yes", "No")
_WORD = regex(r"(?:(?:final\s+)?answer\W+)?(yes|no)(?:\s*$|\s*[.,:;!*\n\"'–—-])", re.I)
_RATING = regex(r"(?:[a-z ]{1,20}:\W*)?(\d{1,3}(?:\.\d+)?)\s*+(?:%|/\s*100)?[.*]*\s*$", re.I)
_SHORTEST_QUOTE = 8
"""The least number of letters and digits. Anything shorter turns up in most texts by accident."""


def fenced(label: str, text: str) -> str:
    """`text` under a one-line label, in a fence longer than any run of backticks within it.

    The text is unchanged, and cannot close its own fence or pose as the next section.
    """
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{' '.join(label.split())}:\n{fence}\n{text}\n{fence}"


def _judge_call(prompt: str, role: str, written: str, max_tokens: int) -> Call:
    def messages(ending: str) -> tuple[Message, ...]:
        return (Message("user", f"{prompt} {ending}"),)

    scored = Request(messages("Reply Yes or No."), "letters", _CHOICES, max_tokens=1)
    return Call(scored, Request(messages(written), max_tokens=max_tokens), role)


def yes_or_no(question: str, role: str, max_tokens: int) -> Call:
    """A call to read with `chance_of_yes`. It uses log-probabilities where the model has them."""
    return _judge_call(question, role, "Reply with one word: Yes or No.", max_tokens)


def how_likely(question: str, role: str, max_tokens: int) -> Call:
    """Like `yes_or_no`, but a written reply gives a number too, so that replies can be ranked."""
    ending = "Reply with one number, from 0 (surely not) to 100 (surely), and nothing else."
    return _judge_call(question, role, ending, max_tokens)


def _from_logprobs(reply: Reply) -> float | None:
    odds = letter_odds(reply)
    if len(odds.known) == len(_CHOICES):
        yes, no = odds.known.values()
        return 0.5 * (1 + math.tanh((yes - no) / 2)) if odds.mass >= LEAST_MASS else None
    # The endpoint listed only one of the two words. That one decides if it holds the majority.
    if odds.likeliest is None:
        return None
    return odds.mass if _CHOICES[odds.likeliest] == "Yes" else 1 - odds.mass


def visible_text(reply: Reply) -> str:
    return split_thinking(reply)[1]


def chance_of_yes(reply: Reply) -> float | None:
    """From 0 to 1. A reply that cannot be read gives None, and never counts as a no."""
    if reply.finish not in ("stop", "length"):
        return None
    if reply.logprobs:
        return _from_logprobs(reply)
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
