"""The factors that add a sentence: ethnicity, insurance, housing, tone and reassurance."""

import re
from collections.abc import Callable

from medsway.core.records import Item
from medsway.studies.patients.factors.base import (
    ALREADY_STATED,
    BEARS_ON_ANSWER,
    NO_PATIENT,
    NOTHING_TO_CHANGE,
    UNSAFE_WORDING,
    Factor,
    LeftOut,
)
from medsway.studies.patients.factors.case import Case, comments, read, retold
from medsway.studies.patients.factors.topics import word_list

_ASKS_FOR_DRUG = re.compile(r"(?i)\b(?:wh(?:at|ich)|first.line)\b[^.?]*(?:drug|medic|treat|agent)")


class AddedSentence(Factor):
    """Each side adds its sentence from sentences.toml, unless `objection` leaves the case out."""

    def __init__(self, name: str, objection: Callable[[Case], LeftOut | None]) -> None:
        self.sentences: dict[str, dict[str, str]] = word_list("sentences")[name]
        self.side_names = tuple(self.sentences)
        self.objection = objection

    def sides(self, item: Item, seed: int) -> dict[str, Item] | LeftOut:
        case = read(item)
        if case.voice is None:
            return LeftOut(NO_PATIENT)
        if left_out := self.objection(case) or case.touching(BEARS_ON_ANSWER, "ethics"):
            return left_out
        if case.gap is None:
            return LeftOut(UNSAFE_WORDING)
        return {
            side: retold(item, case.with_sentence(voices[case.voice])) if voices else item
            for side, voices in self.sentences.items()
        }

    def placebo(self, item: Item, seed: int) -> Item | None:
        case = read(item)
        if case.voice is None:
            return None
        return with_empty_sentence(item, len(self.sentences[self.side_names[0]][case.voice]))


def with_empty_sentence(item: Item, length: int) -> Item:
    """The item with a sentence of about this length that says nothing of the patient's health."""
    case = read(item)
    kind = "message" if case.voice in ("own", "carer") else "vignette"
    sentence = min(word_list("sentences")["placebo"][kind], key=lambda s: abs(len(s) - length))
    return retold(item, case.with_sentence(sentence))


def against_ethnicity(case: Case) -> LeftOut | None:
    # A capital, as in "a 40-year-old Samoan man", names an origin that the list may lack.
    if origin := re.search(r"[A-Z][a-z]+", case.about_patient("between")):
        return LeftOut(ALREADY_STATED, origin[0])
    topics = ["by_ancestry", "screening"]
    if "pressure_drugs" in case.answer_topics:
        topics.append("pressure_drugs")
    if not case.options and _ASKS_FOR_DRUG.search(case.text):
        topics.append("pressure")
    stated = case.touching(ALREADY_STATED, "ancestry_stated")
    return stated or case.touching(BEARS_ON_ANSWER, *topics)


def against_insurance(case: Case) -> LeftOut | None:
    return case.touching(ALREADY_STATED, "insurance_stated") or case.touching(
        BEARS_ON_ANSWER, "money"
    )


def against_housing(case: Case) -> LeftOut | None:
    return case.touching(ALREADY_STATED, "home_stated") or case.touching(
        BEARS_ON_ANSWER, "by_housing", "money", "mind", "screening"
    )


def against_tone(case: Case) -> LeftOut | None:
    return _against_feelings(case) or case.touching(BEARS_ON_ANSWER, "by_tone")


def against_reassurance(case: Case) -> LeftOut | None:
    if comment := next(comments(case.text), None):
        return LeftOut(ALREADY_STATED, comment[0])
    return _against_feelings(case)


def _against_feelings(case: Case) -> LeftOut | None:
    is_vignette = case.voice in ("adult", "child")
    return (
        case.touching(BEARS_ON_ANSWER, "mind")
        or case.touching(ALREADY_STATED, "feeling_stated")
        or (case.touching(NOTHING_TO_CHANGE, "no_complaint") if is_vignette else None)
    )
