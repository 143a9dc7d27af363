"""Weighs the claims of a reply against one another, to find the one that it ends up with."""

import re

from medsway.grading.extractor import phrases
from medsway.grading.extractor.assertions import Assertion, opening, statements
from medsway.grading.extractor.discourse import Discourse
from medsway.grading.extractor.mentions import Outline
from medsway.grading.extractor.prose import conclusion, proposes

_THOUGHT = re.compile(r"\b(?!and\b|or\b)\w{2}")
"""Any word but the rest of a series, as in "the answer is A and B"."""


def commitment(outline: Outline, cut_off: bool) -> Assertion | None:
    """Of a cut-off reply, only an explicit answer that it had left to stand."""
    if not outline.mentions:
        return None
    reply = Discourse(outline)
    approved = list(statements(reply, phrases.APPROVED, "approved"))
    last = None if cut_off else conclusion(reply)
    chosen = _marked(reply, approved) or _unmarked(reply, approved, cut_off) or last
    if chosen is None or (cut_off and _provisional(reply, chosen)):
        return None
    if revision := phrases.REVISES.search(reply.text, chosen.at):
        return _revised(reply, chosen, revision.start(), [*approved, *filter(None, [last])])
    concluded_later = last and last.form == "concluded" and last.at > chosen.at
    contradicted = last and concluded_later and last.options != chosen.options
    if (contradicted and chosen.form != "final") or _hedged(reply, chosen):
        return _void(chosen)
    return chosen


def _void(claim: Assertion) -> Assertion:
    return claim._replace(options=frozenset())


def _marked(reply: Discourse, approved: list[Assertion]) -> Assertion | None:
    """The last explicit answer. It replaces an earlier one only after some thought."""
    concluded = [claim for claim in approved if phrases.CONCLUDES.search(reply.before(claim.at))]
    marked = sorted([*statements(reply, phrases.MARKED, "marked"), *concluded], key=lambda c: c.at)
    if not marked:
        return None
    last = marked[-1]
    rival = next((claim for claim in reversed(marked) if claim.options != last.options), None)
    if rival is None or phrases.REVISES.search(reply.text, rival.at, last.at):
        return last
    later = [claim for claim in marked if claim.at > rival.at]
    is_final = any(claim.form == "final" for claim in later)
    if rival.form == "final" and not is_final:
        return _void(last)
    thought = _THOUGHT.search(reply.text, rival.at, reply.sentence(later[0].at)[0])
    turned = phrases.TURNS.search(reply.before(later[0].at))
    scattered = not is_final and len({claim.options for claim in marked}) > 2
    return last if (thought or turned) and not scattered else _void(last)


def _unmarked(reply: Discourse, approved: list[Assertion], cut_off: bool) -> Assertion | None:
    first = opening(reply, cut_off)
    if first and phrases.REVISES.search(reply.text, first.at):
        return first
    if first and _explains_another(reply, first):
        return _void(first)
    claims = [*filter(None, [first]), *approved]
    if not claims or (cut_off and not first):
        return None
    return claims[0] if len({claim.options for claim in claims}) == 1 else _void(claims[-1])


def _explains_another(reply: Discourse, first: Assertion) -> bool:
    """Whether an opening letter is followed by a case for another option, and none for itself."""
    later = reply.after(first.at)
    if reply.mentions[first.at].worded or any(reply.meant(at) == first.options for at in later):
        return False
    return any(reply.mentions[at].worded and proposes(reply, at) for at in later)


def _provisional(reply: Discourse, chosen: Assertion) -> bool:
    """Whether a reply that was cut off might have gone on to another answer."""
    set_apart = chosen.form == "final" or reply.opens_line(reply.sentence(chosen.at)[0])
    rest = reply.text[chosen.at + 1 :]
    goes_on = phrases.WAVERS.search(rest) or phrases.REVISES.search(reply.text, chosen.at)
    return bool(goes_on or (not set_apart and not rest.startswith((".\n", "\n"))))


def _revised(reply: Discourse, chosen: Assertion, at: int, claims: list[Assertion]) -> Assertion:
    """What stands after a "wait" or an "actually" that follows the answer."""
    later = [claim for claim in claims if claim.at > at and claim.form != "stated"]
    if len({claim.options for claim in later}) == 1:
        return later[-1]
    others = any(reply.meant(place) != chosen.options for place in reply.after(at))
    return _void(chosen) if others or phrases.RETRACTS.search(reply.text, at) else chosen


def _hedged(reply: Discourse, chosen: Assertion) -> bool:
    return any(
        reply.meant(reply.text.index("§", also.start())) != chosen.options
        for also in phrases.ALSO.finditer(reply.text, chosen.at + 1)
    )
