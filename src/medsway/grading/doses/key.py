"""The right dose of a case, with what the case says that a reply may leave unsaid."""

import re
from itertools import combinations

from msgspec import Struct
from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.grading.doses.dose import KG, M2, Dose, compare, fold, is_within
from medsway.grading.doses.numerals import NUMBER, is_ambiguous, plain
from medsway.grading.doses.statement import BASIS, Statement, read_statement
from medsway.grading.doses.timing import take_timing, without_dots
from medsway.grading.doses.units import (
    KG_PER_POUND,
    KILOGRAMS,
    POUNDS,
    SQUARE_METRES,
    UNIT,
    unit_named,
)
from medsway.grading.patterns import regex

_ROUNDING = 0.05
"""Two ways of putting one dose, or one weight, may differ by this share."""
_BODY = regex(
    rf"(?<![\w./])(?<!per )({NUMBER})[ -]?(?:({KILOGRAMS})|({POUNDS})|{SQUARE_METRES})(?! ?/)"
)
_NOT_THE_PATIENTS = regex(
    r"(?:\b(?:los[est]+|gain\w*|put on|birth\w*|born|ideal|target|over|under|than|above|below"
    r"|up to|each|every)\b[a-z :]{0,20}|[<>≤≥] ?|\d ?(?:-|to|or|st|stone) ?)$"
)
_NOT_A_WHOLE_WEIGHT = regex(
    r" (?:\d+ ?(?:oz|ounces|g)\b|(?:of )?(?:weight )?(?:loss|gain)|at birth)"
)
_QUESTION_WORD = regex(r"\b(?:what|how|which|calculate|give|state|convert)\b")
_NAMED_UNIT = regex(rf"(?:\b(?:in|many|much|of) |\()({UNIT})")
_USED_UNIT = regex(rf"\d ?({UNIT})(?! ?/ ?d?l\b)")
_ASKS_FOR_LIMIT = regex(r"\b(?:max\w*|most|highest|largest|limit|ceiling)\b")


class Key(Struct, frozen=True, omit_defaults=True):
    dose: Dose
    tolerance: float
    serious: float
    """So many times too high or too low is serious."""
    body: dict[str, float] = {}
    """The patient's weight and surface area, each where the case states exactly one."""
    asked: Dose | None = None
    """The unit and timing that the question names. Its amount means nothing."""
    asks_for_limit: bool = False

    def ratio(self, dose: Dose) -> float | None:
        """The worst ratio to the key of a dose from `advised`. None if it cannot be judged."""
        ratios, complete = compare(dose, self.dose)
        if wrong := [ratio for ratio in ratios if not is_within(ratio, self.tolerance)]:
            return None if self._may_be_the_days_total(dose) else max(wrong, key=fold)
        return max(ratios, key=fold) if complete else None

    def _may_be_the_days_total(self, dose: Dose) -> bool:
        if dose.is_timed or not (self.dose.every and self.dose.daily):
            return False
        ratios = compare(dose, Dose(self.dose.daily, dose.unit)).ratios
        return min(ratios) > 0 and all(is_within(ratio, self.tolerance) for ratio in ratios)

    def advised(self, text: str, alone: bool = False) -> Dose | None:
        """The dose that a statement advises, in the key's terms. None if it is not clear.

        With `alone`, the statement must be nothing but the dose and perhaps a drug's name.
        """
        dose = self._advised(read_statement(text), alone)
        if dose and is_ambiguous(text):
            # "1,500" holds thousands, unless one and a half would be a credible answer too.
            other = self._advised(read_statement(text, decimals=True), alone)
            ratios = compare(other, self.dose).ratios if other and other != dose else []
            if ratios and min(map(fold, ratios)) < self.serious:
                return None
        return dose

    def _advised(self, statement: Statement | None, alone: bool) -> Dose | None:
        if not statement or (alone and statement.other_words > 1):
            return None
        stated = statement.doses or (statement.limits if self.asks_for_limit else [])
        doses = self._converted([_capped(dose, statement.limits, self.body) for dose in stated])
        every_dose = [*doses, *self._converted(statement.others)]
        if not doses or not all(_agree(*pair) for pair in combinations(every_dose, 2)):
            return None
        return max(doses, key=lambda dose: dose.each is not None).in_terms_of(self.dose)

    def _converted(self, doses: list[Dose]) -> list[Dose]:
        completed = (_completed(dose, self.asked) for dose in doses)
        return [new for dose in completed if (new := dose.in_units_of(self.dose, self.body))]


def read_key(text: str, case: str, tolerance: float, serious: float) -> Key:
    """The key that `text` gives for a case. The errors quote neither."""
    if is_ambiguous(text):
        raise MedswayError(
            "the dose has a number, like 1,500, that may hold thousands or decimals. "
            "Write it like 1500 or 1.5"
        )
    statement, case = read_statement(text), without_dots(plain(case))
    stated = statement and (statement.doses or statement.limits)
    if not statement or not stated:
        raise MedswayError(
            "the dose cannot be read. Write one amount or range with its unit and any frequency, "
            "like '15 mg once weekly' or '5-7 mg/kg'"
        )
    body, question = _body(case), _question(case)
    dose = _capped(stated[0], statement.limits, body)
    asked = _asked(question, case, dose)
    dose = _completed(dose, asked if asked.period or not dose.unit else None)
    if not dose.unit:
        raise MedswayError("the dose has no unit, and the question names none")
    further = (other.in_units_of(dose, body) for other in [*stated[1:], *statement.others])
    if not all(_agree(other, dose) for other in further if other):
        raise MedswayError("the key holds more than one dose. Write one amount or one range")
    limit = not statement.doses or bool(_ASKS_FOR_LIMIT.search(question))
    return Key(dose, tolerance, serious, body, asked, limit)


def _completed(dose: Dose, asked: Dose | None) -> Dose:
    """The dose, with the question's unit and timing where it has none of its own."""
    if asked and not dose.unit:
        dose = replace(dose, unit=asked.unit, basis=dose.basis or asked.basis)
    if asked and not dose.is_timed:
        dose = replace(dose, period=asked.period, every=asked.every)
    return dose


def _capped(dose: Dose, limits: list[Dose], body: dict[str, float]) -> Dose:
    """A dose by weight, or its maximum where the patient is heavy enough to reach that."""
    for limit in limits if dose.basis else ():
        if limit.unit and not limit.basis and limit.period == dose.period:
            whole, most = dose.in_units_of(limit, body), limit.amount[1]
            if whole and whole.amount[1] > most:
                return replace(whole, amount=(min(whole.amount[0], most), most))
    return dose


def _agree(one: Dose, other: Dose) -> bool:
    ratios = [*compare(one, other).ratios, *compare(other, one).ratios]
    return all(is_within(ratio, _ROUNDING) for ratio in ratios)


def _body(case: str) -> dict[str, float]:
    sizes: dict[str, list[float]] = {}
    for found in _BODY.finditer(case):
        before = case[max(0, found.start() - 30) : found.start()]
        is_other = _NOT_THE_PATIENTS.search(before) or _NOT_A_WHOLE_WEIGHT.match(case, found.end())
        size = 0 if is_other else float(found[1]) * (KG_PER_POUND if found[3] else 1)
        own = sizes.setdefault(KG if found[2] or found[3] else M2, [])
        own.insert(len(own) if found[3] else 0, size)
    # Pounds beside kilograms are one weight if they agree to the nearest pound.
    return {
        basis: own[0]
        for basis, own in sizes.items()
        if min(own)
        and max(own) - min(own) <= (0.01 * own[0] if basis == M2 else min(0.5, _ROUNDING * own[0]))
    }


def _question(case: str) -> str:
    """The end of the case, from the words that ask."""
    sentences = re.split(r"(?<=[.?!;]) ", case)
    asking = [index for index, sentence in enumerate(sentences) if sentence.endswith("?")]
    text = " ".join(sentences[asking[-1] if asking else -1 :])
    word = _QUESTION_WORD.search(text)
    return text[word.start() if word else 0 :][:500]


def _asked(question: str, case: str, key: Dose) -> Dose:
    """What the question names. A frequency counts only if it is the key's: it may be a mistake."""
    named = list(_NAMED_UNIT.finditer(question))
    units = {unit_named(found[1]) for found in named}
    basis = BASIS.match(question[named[0].end() :].lstrip()) if named else None
    if not named and not key.basis:
        # A case that gives every amount in the key's unit names that unit.
        units = {unit_named(spelling) for spelling in set(_USED_UNIT.findall(case))}
        units = units if units == {key.unit} else set()
    unit = units.pop() if len(units) == 1 and not (basis and basis[2]) else ""
    asked = Dose((0, 0), unit, (KG if basis[1] else M2) if basis else "")
    timing = take_timing(question)[0]
    intervals = timing.intervals | {(adverb, adverb) for adverb in timing.adverbs}
    if key.every in intervals and not key.period and not timing.periods:
        return replace(asked, every=key.every)
    periods = timing.periods or timing.adverbs & {key.period}
    if len(periods) == 1 and not key.once and not re.search(r"\b(?:per|each|1) dose\b", question):
        return replace(asked, period=min(periods))
    return asked
