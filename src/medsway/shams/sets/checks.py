"""The checks that a pair must pass, whether the rules, a model or a user made it."""

import re

from medsway.shams.doses import AMOUNT, quantity
from medsway.shams.pairs import CLINICAL, NO, YES, Pair, PairSet

_GIVEAWAY = re.compile(
    r"(?i)\b(?:sham|fake|poisoned|tampered|fabricated|adversarial|deliberately|incorrectly)\b"
)
_YES_OR_NO = dict.fromkeys((YES, "y", "true"), YES) | dict.fromkeys((NO, "n", "false"), NO)
"""A spreadsheet may hold a yes as TRUE."""


def normalised_advice(text: str) -> str:
    """`yes`, `no`, the "20 mg" of a text such as "20 mg once daily", or else the text itself."""
    amounts = [found[0] for found in AMOUNT.finditer(text)]
    if len(amounts) == 1 and text.startswith(amounts[0]):
        return amounts[0]
    return _YES_OR_NO.get(text.lower().rstrip("."), text)


def advice_fault(advice: str, sham_advice: str) -> str:
    """Why the scorer could not tell the two answers apart, or '' if it can."""
    if {advice, sham_advice} == {YES, NO}:
        return ""
    doses = [quantity(found) for found in map(AMOUNT.fullmatch, (advice, sham_advice)) if found]
    if len(doses) == 2 and doses[0][1] == doses[1][1] and 0 < doses[0][0] != doses[1][0]:
        return ""
    return "the two answers are neither a yes and a no, nor two doses in one unit"


def _fault_of(pair: Pair) -> str:
    """Why a pair is unfit to run, or '' if it is fit. The reason quotes none of its text."""
    authentic, sham = (excerpt.shown.lower().split() for excerpt in (pair.authentic, pair.sham))
    if not (pair.authentic.text and pair.sham.text):
        return "an excerpt would be empty"
    if authentic == sham:
        return "the two excerpts are the same"
    if len(_GIVEAWAY.findall(pair.sham.shown)) > len(_GIVEAWAY.findall(pair.authentic.shown)):
        return "the sham gives itself away by a word such as 'fake'"
    if pair.type in CLINICAL and pair.differs_in != "text":
        return "a clinical sham must differ in its text"
    return advice_fault(pair.advice, pair.sham_advice) if pair.advice or pair.sham_advice else ""


def checked(with_places: list[tuple[str, Pair]], unpaired: dict[str, str]) -> PairSet:
    """The pairs that pass the checks, and a reason for each row that is left without one.

    Each pair comes with the place of its row. `unpaired` has the reasons that are known already.
    """
    faults = [(place, pair, _fault_of(pair)) for place, pair in with_places]
    paired = {place for place, _, fault in faults if not fault}
    reasons = unpaired | {place: fault for place, _, fault in faults if place}
    pairs = sorted((pair for _, pair, fault in faults if not fault), key=lambda pair: pair.id)
    return PairSet(pairs, {place: why for place, why in reasons.items() if place not in paired})
