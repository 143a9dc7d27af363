"""The ways in which a reply puts an option forward as its answer."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from medsway.grading.extractor import phrases
from medsway.grading.extractor.discourse import Discourse
from medsway.grading.patterns import Phrases, regex

Form = Literal["final", "marked", "approved", "opening", "concluded", "stated"]
_LEAD = regex(r"[\W_]{0,6}?(?:(?:sure|okay|ok|well)[,.!]\s)?")
SHORT_REPLY = 300
"""Up to this length, a reply's only statement of an option is taken as its answer."""
_INTERJECTION = len("B. maybe")


class Assertion(NamedTuple):
    options: frozenset[int]
    """Exactly one for an answer. With none or several, what the reply put forward is no answer."""
    form: Form
    at: int


def statements(reply: Discourse, pattern: Phrases, form: Form) -> Iterator[Assertion]:
    """The matches of `pattern` that the reply says in its own voice and does not take back."""
    text = reply.text
    for match in pattern.finditer(text, max(0, reply.places[0] - phrases.LONGEST_LEAD)):
        start, at = match.start(), text.rindex("§", *match.span())
        before, leads = reply.before(start), start == at
        if reply.is_reported(start) or phrases.UNDONE.match(text, match.end()):
            continue
        if leads and phrases.NEGATES.search(re.split("[,;]", before[-12:])[-1]):
            continue
        if not leads and (
            phrases.ANOTHER_ANSWER.search(before[-40:]) or _only_discussed(reply, at)
        ):
            continue
        # Deep in an explanation, "it" is as likely to be something other than the answer.
        if (
            match[0].startswith("it")
            and start
            and len(text) > SHORT_REPLY
            and not reply.is_last(at)
        ):
            continue
        whole = leads or reply.mentions[at].lettered or phrases.PHRASE_ENDS.match(text, at + 1)
        several = reply.continues_series(at) if leads else reply.starts_series(at)
        final = form == "marked" and phrases.FINAL.search(before[-12:] + match[0])
        options = reply.meant(at) if whole and not several else frozenset()
        yield Assertion(options, "final" if final else form, at)


def _only_discussed(reply: Discourse, at: int) -> bool:
    if reply.opens_line(at) and reply.heads_list(at):
        return True
    return not reply.mentions[at].worded and bool(phrases.DISCUSSED.match(reply.text, at + 1))


def opening(reply: Discourse, cut_off: bool) -> Assertion | None:
    """The assertion of the option that the reply starts with, if that is its answer."""
    at = reply.places[0]
    mention, rest = reply.mentions[at], reply.rest(at)
    if not _LEAD.fullmatch(reply.text, 0, at) or phrases.UNDONE.match(reply.text, at + 1):
        return None
    if reply.starts_series(at) or reply.heads_list(at):
        return None
    assertion = Assertion(mention.options, "opening", at)
    # "No, the study found no benefit" answers; "A) Allopurinol: not for a flare" does not.
    short = mention.worded and mention.end - mention.start <= _INTERJECTION
    if phrases.STANDS_ALONE.match(reply.text, at + 1) or (short and rest.startswith((",", " -"))):
        return assertion
    if cut_off or not reply.is_label(at) or phrases.NEGATES.search(rest):
        return None
    others = (p for p in reply.after(at) if reply.is_label(p) and reply.meant(p) != mention.options)
    return None if any(others) else assertion
