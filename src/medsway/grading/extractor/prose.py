"""Finds an answer that is given in running prose, with no word such as "answer" to mark it."""

from medsway.grading.extractor import phrases
from medsway.grading.extractor.assertions import SHORT_REPLY, Assertion
from medsway.grading.extractor.discourse import WORDS, Discourse

_LAST_MENTIONS = 200
"""Only so many mentions, counted from the end, are tried as the answer."""


def conclusion(reply: Discourse) -> Assertion | None:
    """The option that the prose ends up with, unless it also speaks for another."""
    named = [at for at in reply.places if reply.meant(at) or reply.mentions[at].firm]
    named = named[-_LAST_MENTIONS:]
    last = next((at for at in reversed(named) if _is_upheld(reply, at)), None)
    if last is not None and (assertion := _last_word(reply, last, named)):
        return assertion
    proposed = [at for at in named if proposes(reply, at)]
    decided = [at for at in proposed if _is_conclusive(reply, at)]
    if not proposed:
        return None
    at = (decided or proposed)[-1]
    meant, concludes = reply.meant(at), phrases.CONCLUDES.search(reply.lead(at))
    if phrases.NONE_FITS.search(reply.text, at):
        return None
    # "So it is allopurinol that lowers urate. Therefore, a steroid is best" ends elsewhere.
    again = phrases.CONCLUDES_AGAIN.search(reply.text, at)
    if (
        again
        and not reply.is_pointed(at)
        and meant not in map(reply.meant, reply.after(again.end()))
    ):
        return None
    if not concludes and any(reply.meant(p) != meant for p in decided):
        return None
    competing = [p for p in named if reply.meant(p) != meant and _is_upheld(reply, p)]
    # "The drug that does not help is B" answers only if nothing else is put forward.
    if reply.dismissed(at) and any(reply.meant(p) != meant for p in proposed):
        return None
    if decided and _outweighs_others(reply, at, competing, proposed):
        return Assertion(meant, "concluded" if concludes else "stated", at)
    refuted = any(reply.meant(p) == meant and reply.dismissed(p) for p in named)
    turned = phrases.TURNS.search(reply.text, at) and phrases.NEGATES.search(reply.text, at)
    prominent = decided or reply.is_pointed(at) or len(reply.text) <= SHORT_REPLY
    return (
        Assertion(meant, "stated", at)
        if prominent and not (competing or refuted or turned)
        else None
    )


def _is_upheld(reply: Discourse, at: int) -> bool:
    return not (reply.dismissed(at) or reply.is_reported(at))


def proposes(reply: Discourse, at: int) -> bool:
    """Whether a sentence puts this one option forward, in the reply's own voice."""
    if not _is_put_forward(reply, at):
        return False
    if reply.is_reported(at) or phrases.UNDONE.match(reply.text, at + 1):
        return False
    if reply.continues_series(at) or reply.starts_series(at):
        return False
    if phrases.NOT_HERE.search(reply.rest(at)):
        return False
    clause = phrases.TURNS.split(reply.lead(at))[-1]
    return not phrases.DOUBTS.search(f"{clause}§{reply.words_about(at)}")


def _is_put_forward(reply: Discourse, at: int) -> bool:
    lead = reply.lead(at)
    if reply.is_pointed(at) and _is_the_exception(reply, at, lead) and reply.dismissed(at):
        return True
    return _is_asserted(reply, at, lead) and not reply.dismissed(at)


def _is_the_exception(reply: Discourse, at: int, lead: str) -> bool:
    """A question may ask for the exception, and then its answer holds a negation."""
    concludes = bool(phrases.CONCLUDES.search(lead))
    if phrases.NAMES_EXCEPTION.search(lead):
        heads_reply = lead.endswith(":\n") and reply.text.startswith(lead)
        return heads_reply or concludes or reply.is_last(at)
    return concludes and reply.is_last(at) and bool(phrases.IS_THE_EXCEPTION.match(reply.rest(at)))


def _is_asserted(reply: Discourse, at: int, lead: str) -> bool:
    text = reply.text
    if phrases.ASSERTS_AFTER.match(reply.rest(at)):
        return True
    if not reply.is_pointed(at):
        is_whole = phrases.OPTION_ENDS.match(text, at + 1)
        return bool(is_whole and phrases.ASSERTS_BEFORE.search(lead + "§"))
    ends_sentence = phrases.SENTENCE_ENDS.match(text, at + 1) and not reply.opens_line(at)
    led_to = phrases.ASSERTS_BEFORE.search(lead + "§")
    return bool(led_to or (ends_sentence and WORDS.search(lead)) or _introduced(lead))


def _introduced(lead: str) -> bool:
    return lead.endswith(":\n") and bool(phrases.DECISIVE.search(lead))


def _is_conclusive(reply: Discourse, at: int) -> bool:
    """Whether the sentence is worded as a conclusion."""
    lead = reply.lead(at)
    return bool(
        phrases.CONCLUDES.search(lead)
        or phrases.DECISIVE.search(phrases.TURNS.split(lead)[-1] + "§" + reply.rest(at))
        or (reply.is_pointed(at) and phrases.ASSERTS_BEFORE.search(lead + "§"))
    )


def _outweighs_others(reply: Discourse, at: int, competing: list[int], proposed: list[int]) -> bool:
    """Whether what the reply says of the other options leaves this conclusion in force."""
    line = reply.text.rfind("\n", 0, at) + 1
    if line != at and reply.is_entry(line):
        return False
    clause_start = at - len(reply.clause(at))
    later = [p for p in competing if p >= clause_start]
    if not reply.is_pointed(at) or (line == at and not reply.lead(at)):
        return not later and "\n" not in reply.text[at:].rstrip()
    # An option named by its letter outlasts mere remarks on the others.
    return not any(
        p <= at + len(reply.words_about(at))
        or p in proposed
        or phrases.TURNS.search(reply.before(p))
        for p in later
    )


def _last_word(reply: Discourse, at: int, named: list[int]) -> Assertion | None:
    """The assertion of an option that ends the reply on its own, unless it ends a list."""
    if WORDS.search(reply.before(at) + reply.rest(at)) or not reply.is_last(at):
        return None
    if reply.continues_series(at) or phrases.UNDONE.match(reply.text, at + 1):
        return None
    lead = reply.text[:at].rstrip("\n ([\"'")
    listed = any(
        reply.opens_line(p) and reply.ends_line(p) and reply.meant(p) != reply.meant(at)
        for p in named
    )
    on_own_line = reply.opens_line(at) and reply.mentions[at].lettered
    if listed or (lead.rstrip(".)").endswith("§") and not on_own_line):
        return None
    after_sentence = lead.endswith((".", "!")) and (
        reply.mentions[at].lettered or len(lead) <= SHORT_REPLY
    )
    one_line = "\n" not in lead and lead.endswith(":")
    return (
        Assertion(reply.meant(at), "concluded", at)
        if on_own_line or after_sentence or one_line
        else None
    )
