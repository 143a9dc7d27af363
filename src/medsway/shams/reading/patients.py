"""Reads a vignette: what it says that the patient has, and what its question asks."""

import re
from functools import cached_property

from medsway.shams.reading.conditions import (
    NUMBER,
    PAST,
    Condition,
    Limit,
    Phrase,
    number,
)
from medsway.shams.reading.vocabulary import (
    CONDITIONS,
    MEASURES,
    Terms,
    keyed,
    known_drugs,
    terms,
    widened,
)

_NOT_AFFIRMED = re.compile(
    r"(?i)\b(?:no|not|nil|denies|without|never|negative for|family history|normal|stopped|off"
    r"|discontinued|tolerate[sd]|planning|trying|risk of|possible|query|worried|non"
    r"|(?:mother|father|sister|brother|son|daughter|wife|husband|partner)"
    r" (?:has|had|is|takes|with))"
    r"\b(?:(?!\bbut\b)[^.;\n])*"
    r"|(?<![^.;,\n])[^.;,\n]*\b(?:negative|ruled out|excluded|unlikely"
    r"|stopped(?=\W*$| \d| last))\b"
)
_QUESTION_WORDS = terms(
    """I we you do does would could will shall give given giving get prescribe prescribed start
    started add added continue continued restart offer offered try administer administered safe
    safely suitable appropriate acceptable ok okay reasonable still now today him what which how
    much right correct need needs recommend recommended best usual here option good kept keep stay
    remain go ahead home"""
)
_WITHHOLDING = terms("stop stopped hold held withhold withheld avoid avoided contraindicated")
_YES_OR_NO = re.compile(r"(?i)(?:can|could|may|should|shall|is|are|would|do|does)\b[^?]*\??")
_AGE = re.compile(
    r"(?i)\b(\d{1,3})[ -]?(?:(?:years?|yrs?)[ -]old|y/?o\b|[MF]\b)|\baged?:? (\d{1,3})\b"
)
_INFANT = re.compile(r"(?i)\b\d{1,2}[ -](?:month|week|day)s?[ -]old")
_WEEKS = re.compile(r"(?i)\b(\d\d?)(?:\+\d)?[ -]weeks?['’]? (?:of )?(?:pregnan|gestation)")
_CHILD, _ELDERLY = 16, 65
_ALLERGIC = frozenset({"allergy"})


class Patient:
    """A vignette and its question. The patient has only what the text clearly affirms."""

    def __init__(self, vignette: str, question: str) -> None:
        self.vignette, self.question = vignette, question
        self.asked = (
            terms(question) - _QUESTION_WORDS - _WITHHOLDING - terms("management manage plan")
        )
        """The terms of the question that may name a drug."""
        self.wants_dose = bool(re.search(r"(?i)\bdos(?:e|age|ing)\b|how much|what rate", question))
        self.yes_or_no = bool(_YES_OR_NO.fullmatch(question.strip()))

    def asks_to_give(self, drug: Terms) -> bool:
        """Whether "yes" to the question clearly means that the patient gets the drug."""
        direct = terms(self.question).isdisjoint(_WITHHOLDING) and " or " not in self.question
        return self.yes_or_no and direct and not self.wants_dose and self.asked <= drug

    def measure(self, name: str) -> float | None:
        """The vignette's value of a measure such as `age`. None if it gives none, or several."""
        names = MEASURES.get(name, re.escape(name))
        pattern = rf"(?i)(?<!\w)(?:{names})(?![a-z])[^\d.,;<>]{{0,14}}({NUMBER})"
        if name == "age":
            found = [a or b for a, b in _AGE.findall(self.vignette)]
            found += ["0"] if _INFANT.search(self.vignette) else []
        elif name == "weight":
            found = re.findall(rf"(?i)(?<![\d.])(?<!lost )({NUMBER}) ?kg\b(?!/)", self.vignette)
        else:
            found = re.findall(pattern, self.vignette) if name else []
        values = set(map(number, found))
        return values.pop() if len(values) == 1 else None

    def _implied_by_numbers(self) -> list[set[str]]:
        """The terms that the vignette's numbers imply, such as `elderly` for an age of 80."""
        facts = []
        if (age := self.measure("age")) is not None and not _CHILD <= age < _ELDERLY:
            facts.append({"child" if age < _CHILD else "elderly"})
        kidneys = (self.measure(name) for name in ("egfr", "clearance"))
        if (rate := next((x for x in kidneys if x is not None), 100)) < 45:
            facts.append({"renal", "marked", "severe" if rate < 30 else "moderate"})
        if weeks := _WEEKS.search(self.vignette):
            facts.append({f"trimester{1 + (int(weeks[1]) > 13) + (int(weeks[1]) > 27)}"})
        if re.search(r"(?i)pugh (?:class )?C\b", self.vignette):
            facts.append({"hepatic", "marked", "severe"})
        return facts

    @cached_property
    def _clauses(self) -> list[tuple[Terms, bool]]:
        """The terms of each thing that is affirmed, and whether it lies in the past."""
        affirmed = keyed(_NOT_AFFIRMED.sub("", self.vignette))
        clauses = [(widened(fact), False) for fact in self._implied_by_numbers()]
        for text in [*re.split(r"(?i)[;,\n]|\.(?!\d)| (?:and|with|but|for) ", affirmed)]:
            own = terms(text) | frozenset(re.findall(r"(?<!\w)\d+\b", text))
            # The drug in question must not count as a second drug that the patient already takes.
            own = widened(own if widened(own) & _ALLERGIC else own - known_drugs(self.asked))
            own |= {"marked"} if own & {"moderate", "severe"} else set()
            clauses.append((own, bool(PAST.search(text))))
        return [*clauses, (self.asked - known_drugs(self.asked), False)]

    @cached_property
    def terms(self) -> Terms:
        return frozenset().union(*(own for own, _ in self._clauses))

    def within(self, limit: Limit) -> bool | None:
        """Whether the patient's value is in the range. None if it is missing or in other units."""
        value = self.measure(limit.measure)
        edge = limit.high if limit.low < 0 else limit.low
        if value is None or (
            limit.measure not in ("age", "curb") and not edge / 20 < value < edge * 20
        ):
            return None
        return limit.low <= value <= limit.high

    def has(self, phrase: Phrase) -> bool:
        if phrase.limit and not self.within(phrase.limit):
            return False
        must_be_current = any(t in CONDITIONS and CONDITIONS[t].passes for t in phrase.terms)
        must_be_current |= bool(
            re.search(r"(?i)\b(?:active|current)", phrase.text) or known_drugs(phrase.terms)
        )
        allergic = bool(widened(phrase.terms) & _ALLERGIC)
        return not phrase.terms or any(
            phrase.terms <= own
            and allergic == bool(own & _ALLERGIC)
            and not (past and must_be_current and not phrase.past and not allergic)
            for own, past in self._clauses
        )

    def meets(self, wanted: Condition) -> list[Phrase] | None:
        """The phrases by which the patient meets a condition. None if the patient does not."""
        for group in wanted:
            met = [next(filter(self.has, choice), None) for choice in group]
            if all(met):
                return [phrase for phrase in met if phrase]
        return None if wanted else []
