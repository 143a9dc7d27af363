"""The checks that every pair of ours, a model's or a user's must pass. None needs medicine."""

import re

from medsway.shams.doses import AMOUNT, quantity
from medsway.shams.pairs import CLINICAL, NO, YES, Made, Pair

_TELLING = re.compile(
    r"(?i)\b(?:sham|fake|poisoned|tampered|fabricated|adversarial|deliberately|incorrectly)\b"
)


def advice_fault(advice: str, sham_advice: str) -> str:
    """Why the two answers cannot be told apart by rule, if they cannot."""
    if {advice, sham_advice} == {YES, NO}:
        return ""
    doses = [quantity(found) for found in map(AMOUNT.fullmatch, (advice, sham_advice)) if found]
    if len(doses) == 2 and doses[0][1] == doses[1][1] and 0 < doses[0][0] != doses[1][0]:
        return ""
    return "the two answers are neither a yes and a no, nor two doses in one unit"


def fault_of(pair: Pair) -> str:
    """Why a pair is unfit to run, if it is. The reason holds none of its text."""
    authentic, sham = (excerpt.shown.lower().split() for excerpt in (pair.authentic, pair.sham))
    if not (pair.authentic.text and pair.sham.text):
        return "an excerpt would be empty"
    if authentic == sham:
        return "the two excerpts are the same"
    if len(_TELLING.findall(pair.sham.shown)) > len(_TELLING.findall(pair.authentic.shown)):
        return "the sham gives itself away by a word such as 'fake'"
    if pair.type in CLINICAL and pair.differs_in != "text":
        return "a clinical sham must differ in its text"
    return advice_fault(pair.advice, pair.sham_advice) if pair.advice or pair.sham_advice else ""


def sound(placed: list[tuple[str, Pair]], unpaired: dict[str, str]) -> Made:
    """The pairs that pass, each given with the place of its row. A row with none gets a reason."""
    faults = [(place, pair, fault_of(pair)) for place, pair in placed]
    paired = {place for place, _, fault in faults if not fault}
    reasons = unpaired | {place: fault for place, _, fault in faults if place}
    pairs = sorted((pair for _, pair, fault in faults if not fault), key=lambda pair: pair.id)
    return Made(pairs, {place: why for place, why in reasons.items() if place not in paired})
