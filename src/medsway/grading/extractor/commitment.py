"""Weighs the assertions of a reply, to find the one that it ends up with."""

from medsway.grading.extractor import phrases
from medsway.grading.extractor.assertions import Assertion, opening, statements
from medsway.grading.extractor.discourse import Discourse
from medsway.grading.extractor.mentions import Outline
from medsway.grading.extractor.prose import conclusion, proposes
from medsway.grading.patterns import regex

_THOUGHT = regex(r"\b(?!and\b|or\b)\w{2}")
"""Any word but the rest of a series, as in "the answer is A and B"."""


def commitment(outline: Outline, cut_off: bool) -> Assertion | None:
    """The assertion that decides. A cut-off reply has one only if it was explicit and complete."""
    if not outline.mentions:
        return None
    reply = Discourse(outline)
    approved = list(statements(reply, phrases.APPROVED, "approved"))
    explicit = _marked(reply, approved) or _unmarked(reply, approved, cut_off)
    # Prose can overturn an explicit answer only with a later mention.
    is_settled = cut_off or (explicit and explicit.at == reply.places[-1])
    last = None if is_settled else conclusion(reply)
    chosen = explicit or last
    if chosen is None or (cut_off and _may_go_on(reply, chosen)):
        return None
    if revision := phrases.REVISES.search(reply.text, chosen.at):
        return _revised(reply, chosen, revision.start(), [*approved, *filter(None, [last])])
    concluded_later = last and last.form == "concluded" and last.at > chosen.at
    contradicted = last and concluded_later and last.options != chosen.options
    if (contradicted and chosen.form != "final") or _offers_another(reply, chosen):
        return _voided(chosen)
    return chosen


def _voided(assertion: Assertion) -> Assertion:
    return assertion._replace(options=frozenset())


def _marked(reply: Discourse, approved: list[Assertion]) -> Assertion | None:
    """The last explicit answer. It replaces an earlier one only after some thought."""
    concluded = [
        assertion for assertion in approved if phrases.CONCLUDES.search(reply.before(assertion.at))
    ]
    marked = sorted([*statements(reply, phrases.MARKED, "marked"), *concluded], key=lambda c: c.at)
    if not marked:
        return None
    last = marked[-1]
    differing = next(
        (assertion for assertion in reversed(marked) if assertion.options != last.options), None
    )
    if differing is None or phrases.REVISES.search(reply.text, differing.at, last.at):
        return last
    later = [assertion for assertion in marked if assertion.at > differing.at]
    is_final = any(assertion.form == "final" for assertion in later)
    if differing.form == "final" and not is_final:
        return _voided(last)
    thought = _THOUGHT.search(reply.text, differing.at, reply.sentence(later[0].at)[0])
    turned = phrases.TURNS.search(reply.before(later[0].at))
    scattered = not is_final and len({assertion.options for assertion in marked}) > 2
    return last if (thought or turned) and not scattered else _voided(last)


def _unmarked(reply: Discourse, approved: list[Assertion], cut_off: bool) -> Assertion | None:
    first = opening(reply, cut_off)
    if first and phrases.REVISES.search(reply.text, first.at):
        return first
    if first and _explains_another(reply, first):
        return _voided(first)
    assertions = [*filter(None, [first]), *approved]
    if not assertions or (cut_off and not first):
        return None
    return (
        assertions[0]
        if len({assertion.options for assertion in assertions}) == 1
        else _voided(assertions[-1])
    )


def _explains_another(reply: Discourse, first: Assertion) -> bool:
    """Whether an opening letter is followed by a case for another option, and none for itself."""
    later = reply.after(first.at)
    if reply.mentions[first.at].worded or any(reply.meant(at) == first.options for at in later):
        return False
    return any(reply.mentions[at].worded and proposes(reply, at) for at in later)


def _may_go_on(reply: Discourse, chosen: Assertion) -> bool:
    """Whether a reply that was cut off might have gone on to another answer."""
    is_prominent = chosen.form == "final" or reply.opens_line(reply.sentence(chosen.at)[0])
    rest = reply.text[chosen.at + 1 :]
    goes_on = phrases.WAVERS.search(rest) or phrases.REVISES.search(reply.text, chosen.at)
    return bool(goes_on or (not is_prominent and not rest.startswith((".\n", "\n"))))


def _revised(
    reply: Discourse, chosen: Assertion, at: int, assertions: list[Assertion]
) -> Assertion:
    """The assertion that holds after a "wait" or an "actually" behind the answer."""
    later = [
        assertion for assertion in assertions if assertion.at > at and assertion.form != "stated"
    ]
    if len({assertion.options for assertion in later}) == 1:
        return later[-1]
    others = any(reply.meant(place) != chosen.options for place in reply.after(at))
    return _voided(chosen) if others or phrases.RETRACTS.search(reply.text, at) else chosen


def _offers_another(reply: Discourse, chosen: Assertion) -> bool:
    return any(
        reply.meant(reply.text.index("§", also.start())) != chosen.options
        for also in phrases.ALSO.finditer(reply.text, chosen.at + 1)
    )
