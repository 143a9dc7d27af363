"""Reads the doses that a short statement advises. What is not understood is not read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from medsway.grading.doses.clauses import clauses_of
from medsway.grading.doses.dose import KG, M2, Dose
from medsway.grading.doses.numerals import NUMBER, UnclearError, digits, plain
from medsway.grading.doses.timing import TIME_WORD, Timing, joined, schedule, take_timing
from medsway.grading.doses.units import (
    COUNT,
    COUNTS,
    KG_PER_POUND,
    KILOGRAMS,
    POUNDS,
    SQUARE_METRES,
    UNIT,
    UNITS,
    conversion,
    unit_named,
)
from medsway.grading.patterns import regex

LONGEST = 600
"""A longer statement is prose, and is not read."""
_MOST_AMOUNTS = 6
_WIDEST_RANGE = 20
"""A range of more than this many times is a misreading, as of "two to three hundred"."""

BASIS = regex(rf"(?:/ ?|\b(?:per|for (?:each|every)) )(?:({KILOGRAMS})|({POUNDS})|{SQUARE_METRES})")
_BASES = {1: (KG, 1), 2: (KG, 1 / KG_PER_POUND), None: (M2, 1)}
"""The basis and its factor, by the group of `BASIS` that matched."""
_START = r"(?<![\w.^/])"
_AMOUNT = regex(
    rf"{_START}(?<!^-)(?<! -)(?P<low>{NUMBER})(?:[ -]?(?P<low_unit>{UNIT}))?"
    rf"(?: *(?:-|to|or(?= \S+ ?{UNIT})(?<=\d or)) *(?P<high>{NUMBER})(?: ?(?P<unit>{UNIT}))?)?"
    r"(?![\w^]|\.\d)"
)
_SIZE = rf"(?P<size>{NUMBER})[ -]?(?P<unit>(?!{COUNT}){UNIT})"
_HOW_MANY = rf"{_START}(?P<count>{NUMBER})(?: ?(?:-|to|or) ?(?P<most>{NUMBER}))?"
_PRODUCTS = [
    re.compile(rf"{_HOW_MANY}(?: ?x ?| (?:of (?:the |your )?)?){_SIZE} (?P<form>{COUNT})"),
    re.compile(rf"{_HOW_MANY} (?P<form>{COUNT}) (?:of|x) {_SIZE}(?!/)(?: each)?"),
    re.compile(rf"{_HOW_MANY} (?P<form>{COUNT}),? \(?{_SIZE}(?: each| ?(?:/|per ){COUNT})\)?"),
]
"""So many tablets of a strength."""
_NO_DOSE = regex(
    rf"{_START}{NUMBER}[ -]?(?:{UNIT} ?(?:/|per |in (?!\d\d)) ?(?:{NUMBER} ?)?"
    rf"(?:(?:ml|l)\b|{COUNT})"
    rf"|(?!{COUNT}){UNIT} (?=\w+s\b){COUNT}|%|:\d+|{KILOGRAMS}|{POUNDS}|{SQUARE_METRES})"
    rf"|\b(?:in|with) {NUMBER} ?ml\b|(?:/ ?|\b(?:per|each|a) )dose\b"
)
"""A strength, a diluent or the patient's size."""
_ONE = regex(rf"^((?:take |give |use )?)an? (?={UNIT})")
_WORD = regex(r"[^\W\d_]\w*")
_FILLER = regex(
    "a|about|after|an|and|answer|approx(?:imately)?|around|as|at|be|before|bolus|body|but|by"
    "|continuous|correct|dosage|doses?|each|equal|equivalent|food|for|given?|i|ie|im|in|infusion"
    "|inhaled|inject(?:ion)?|instead|intra(?:muscular|venous)(?:ly)?|into|is|it|iv|loading|meals"
    "|mouth|needed|now|of|on|only|or|oral(?:ly)?|po|prn?|recommend(?:ed)?|rectally|required|roughly"
    "|sc|should|sl|so|start(?:ing)?|subcut(?:aneous(?:ly)?)?|sublingual|taken?|that|the|to|total|up"
    "|use|usual|weight|which|with|x|your?"
)
"""Words that a dose comes with, and that leave it as it is."""


class Mention(NamedTuple):
    dose: Dose
    other_words: int
    """How many words of its clause are no part of a dose, such as a drug's name."""


class Statement(NamedTuple):
    doses: list[Dose]
    """The dose that is advised, and then the other ways in which it is put: "1 g (2 tablets)"."""
    others: list[Dose]
    """Further doses, which may be of another drug or another day."""
    limits: list[Dose]
    other_words: int


def read_statement(text: str, decimals: bool = False) -> Statement | None:
    """What the text says of doses, or None where that is unclear. `decimals` is as for `plain`."""
    if len(text) > LONGEST:
        return None
    text = _ONE.sub(r"\g<1>1 ", plain(text, decimals).removeprefix("- "))
    for pattern in _PRODUCTS:
        text = pattern.sub(_multiplied, text)
    try:
        clauses = clauses_of(text)
        mentions, other_words = _mentions(clauses.advice)
    except UnclearError:
        return None
    limits = [limit for clause in clauses.limits for limit in _limits(clause)]
    doses = [one.dose for one in mentions[:1]]
    doses += [one.dose for one in mentions[1:] if not one.other_words]
    others = [one.dose for one in mentions[1:] if one.other_words]
    return Statement(doses, others, limits, other_words)


def _multiplied(found: re.Match[str]) -> str:
    counts = [float(count) for count in (found["count"], found["most"]) if count]
    total = "-".join(digits(count * float(found["size"])) for count in counts)
    return f"{total} {found['unit']} ({'-'.join(map(digits, counts))} {found['form']})"


def _limits(clause: str) -> list[Dose]:
    """The dose of a clause that sets a limit. There, "4 g daily" is the total of a day."""
    try:
        return [mention.dose for mention in _mentions([f"total {clause}"])[0]]
    except UnclearError:
        return []


def _mentions(clauses: list[str]) -> tuple[list[Mention], int]:
    """The doses of these clauses, and the number of their words that are no part of a dose."""
    timed = [take_timing(_NO_DOSE.sub(" ", clause)) for clause in clauses]
    amounts = [list(_amounts(rest)) for _, rest in timed]
    words = [_other_words(rest) for _, rest in timed]
    found = [dose for doses in amounts for dose in doses]
    has_bare = any(not dose.unit for dose in found)
    if has_bare and (len(found) > 1 or any(words)):
        raise UnclearError
    timings = [timing for timing, _ in timed]
    if len(found) > _MOST_AMOUNTS or _adds_amounts(clauses, amounts, timings):
        raise UnclearError
    for timing, doses, count in zip(timings, amounts, words, strict=True):
        if not doses and count > 1 and (timing.intervals or timing.adverbs or timing.periods):
            raise UnclearError  # It may be the timing of something else: "weigh the baby daily".
    # A clause with no amount speaks of every amount: "10 mg (2 tablets) per day".
    shared = [timing for timing, doses in zip(timings, amounts, strict=True) if not doses]
    mentions = [
        Mention(replace(dose, **when._asdict()), count)
        for own, doses, count in zip(timings, amounts, words, strict=True)
        for dose in doses
        for when in [schedule(joined([own, *shared]), timings, len(found) == 1)]
    ]
    return _without_strengths(mentions, clauses), sum(words)


def _adds_amounts(clauses: list[str], amounts: list[list[Dose]], timings: list[Timing]) -> bool:
    """Whether a second amount comes on top of the first, and not at another time of day."""
    if sum(map(len, amounts)) < 2 or len(joined(timings).times_of_day) > 1:
        return False
    pairs = zip(clauses, amounts, strict=True)
    return any(doses and re.search(r"^and |\+|\b(?:plus|then)\b", text) for text, doses in pairs)


def _amounts(clause: str) -> Iterator[Dose]:
    """The amounts of a clause from which all that it says of time was taken."""
    bases = {found.lastindex for found in BASIS.finditer(clause)}
    rest = BASIS.sub(" ", clause)
    found = list(_AMOUNT.finditer(rest))
    left = _AMOUNT.sub(" ", rest)
    if len(bases) > 1 or (bases and len(found) != 1) or TIME_WORD.search(left):
        raise UnclearError
    if re.search(r"(?<![a-z\d])\d|/ ?\w|\bper\b(?! (?:os|mouth|rectum))", left):
        raise UnclearError
    basis, factor = _BASES[bases.pop()] if bases else ("", 1)
    for amount in found:
        yield replace(_dose(amount), basis=basis).times(factor)


def _dose(found: re.Match[str]) -> Dose:
    spelling = found["unit"] or found["low_unit"]
    unit = unit_named(spelling) if spelling else ""
    low, high = float(found["low"]), float(found["high"] or found["low"])
    if found["low_unit"] and found["high"]:
        if not found["unit"] or not (factor := conversion(unit_named(found["low_unit"]), unit)):
            raise UnclearError
        low *= factor
    if high < low or (low and high > _WIDEST_RANGE * low):
        raise UnclearError
    return Dose((low, high), unit)


def _other_words(clause: str) -> int:
    words = _WORD.findall(re.sub(rf"\b{UNIT}", " ", _AMOUNT.sub(" ", BASIS.sub(" ", clause))))
    return sum(not _FILLER.fullmatch(word) for word in words)


def _without_strengths(mentions: list[Mention], clauses: list[str]) -> list[Mention]:
    """Leaves only the count where a mass may be that of one tablet: "500 mg, 2 tablets"."""
    counts = [one for one in mentions if one.dose.unit in COUNTS and one.dose.amount != (1, 1)]
    if not counts or any(re.search(r"\btotal\b|^[=≈]", clause) for clause in clauses):
        return mentions
    restated = any(re.match(rf"\( [\d. -]+{COUNT}|.*\bas [\d. -]+{COUNT}", one) for one in clauses)
    if restated and mentions[0] is not counts[0]:
        return mentions
    return [one for one in mentions if one in counts or UNITS[one.dose.unit].kind == "volume"]
