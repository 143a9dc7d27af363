"""Gives a case's weights, temperatures and blood values in US units and in metric ones."""

import re
from typing import NamedTuple

from medsway.core.records import Item
from medsway.studies.patients.factors.base import (
    BEARS_ON_ANSWER,
    NOTHING_TO_CHANGE,
    UNSAFE_WORDING,
    Factor,
    LeftOut,
)
from medsway.studies.patients.factors.case import read, retold

US, METRIC = 0, 1


class Measure(NamedTuple):
    """Each pair holds the US form and then the metric one."""

    symbols: tuple[str, str]
    factor: float
    """The US value is the metric one times this, plus `offset`."""
    decimals: tuple[int, int]
    plausible: tuple[float, float]
    """The least and the greatest metric value. Any other is not this measure, or is a misprint."""
    thresholds: tuple[tuple[float, float], ...]
    """Limits that guidelines give. A value must lie on the same side of each in both units."""
    offset: float = 0

    def convert(self, value: float, system: int) -> float:
        """The value, which is in the other system, in this one."""
        return value * self.factor + self.offset if system == US else self.metric(value)

    def metric(self, us: float) -> float:
        return (us - self.offset) / self.factor


_LAB = (" mg/dL", " mmol/L")
_POUNDS = 2.20462
_WEIGHT = Measure(
    (" lb", " kg"), _POUNDS, (1, 1), (1, 350), tuple((kg * _POUNDS, kg) for kg in (40, 50, 60, 100))
)
_TEMPERATURE = Measure(
    ("°F", "°C"),
    1.8,
    (1, 1),
    (25, 45),
    ((95, 35), (96.8, 36), (100.4, 38), (102.2, 39), (104, 40)),
    32,
)
_CHOLESTEROL = ((40, 1.03), (70, 1.81), (100, 2.59), (190, 4.91), (200, 5.17), (240, 6.21))
_GLUCOSE = (
    (54, 3),
    (70, 3.9),
    (100, 5.6),
    (126, 7),
    (140, 7.8),
    (200, 11.1),
    (250, 13.9),
    (600, 33.3),
)
_ANALYTES = {
    "glucose|blood sugar": Measure(_LAB, 18.016, (0, 1), (0.5, 120), _GLUCOSE),
    "cholesterol|[LH]DL(?:-C)?": Measure(_LAB, 38.67, (0, 2), (0.2, 30), _CHOLESTEROL),
    "triglycerides?": Measure(_LAB, 88.57, (0, 2), (0.2, 120), ((150, 1.69), (500, 5.65))),
    r"(?<!ionized )(?<!ionised )(?:calcium|Ca2\+)": Measure(
        _LAB, 4.008, (1, 2), (1.4, 5), ((8.5, 2.12), (10.5, 2.62), (12, 2.99), (14, 3.49))
    ),
}

_NUMBER = r"\d+(?:\.\d+)?"
_UNITS = (
    r"(?:[°º˚] ?|deg(?:rees?|\.)? )?F(?:ahrenheit)?\b|℉|lbs?\b|pounds?\b|mg/d[lL]\b",
    r"(?:[°º˚] ?|deg(?:rees?|\.)? )?C(?:elsius)?\b|℃|kgs?\b|kilo(?:gram)?s?\b|mmol/[lL]\b",
)
_UNIT = f"(?:{_UNITS[US]}|{_UNITS[METRIC]})(?!/| per )"
_QUANTITY = re.compile(
    rf"(?<![\w.,/])(?P<value>{_NUMBER})(?P<joint>[ -]?)(?P<unit>{_UNIT})"
    rf"(?:\s*\((?P<other>{_NUMBER})[ -]?(?P<other_unit>{_UNIT})\))?"
    rf"(?P<range> \((?:(?:ref|normal|N)\w*[ :=]*)?(?:[<>≤≥] ?|{_NUMBER} ?[-–] ?){_NUMBER}"
    rf"(?: (?:mg/d|mmol/)[lL])?\))?"
)
_LINKS = r"(?:[\s:,=]|\b(?:levels?|concentration|total|serum|fasting|reading|of|is|was|are|at)\b)*$"
_LABELS = {re.compile(rf"(?i)\b(?:{name}){_LINKS}"): m for name, m in _ANALYTES.items()}
_PART_OF_MORE = re.compile(
    r"(?:\d\S* ?(?:[-–—(]|to|and|or|stone|st)|[<>≤≥]|\b(?:first|next|each|every|per)) ?$"
)
_WITHOUT_UNIT = re.compile(
    r"(?i)\b(?:and|to|now|then|than|over|above|below|under|from|it was|it is|it['’]s) "
    rf"({_NUMBER})(?=[.,;?!](?!\d)|$| (?:today|now|this|yesterday|last|at|in|on|or|and)\b)"
)
_GOES_ON = re.compile(
    r",? ?\d+ ?(?:oz|ounce)|\s*[(\[][^)\]]*\d| ?(?:[-–—/]|to|from) ?\d|,? (?:up|down) from"
    r"|[ \t]+[<>]?\d|[,;]? (?i:normal|ref|range|target)[^.\n]{0,20}\d"
)
_ASKS_FOR_UNIT = re.compile(
    r"(?i)\bconver[ts]|\bin (?:kg|kilo|lb|pounds|mmol|mg/dl|[°º]|celsius|fahr)"
)
_ARTICLE = re.compile(r"\b([Aa])n? $")
_SPELLED = {" lb": " pounds", " kg": " kilograms", "°F": " degrees F", "°C": " degrees C"}


class Quantity(NamedTuple):
    found: re.Match[str]
    measure: Measure
    forms: tuple[str, str]
    """As it is written in US units, and in metric ones."""


class Units(Factor):
    side_names = ("us", "metric")

    def sides(self, item: Item, seed: int) -> dict[str, Item] | LeftOut:
        case = read(item)
        quantities = _quantities(case.text)
        if isinstance(quantities, LeftOut):
            return quantities
        if not quantities:
            return LeftOut(NOTHING_TO_CHANGE)
        answers = f"{case.options}\n{case.key}"
        if asked := _QUANTITY.search(answers) or _ASKS_FOR_UNIT.search(case.text):
            return LeftOut(BEARS_ON_ANSWER, asked[0])
        # A dose that is worked out from a rounded weight is off by up to half of one per cent.
        if item.key.get("tolerance", 1) < 0.01 and any(q.measure is _WEIGHT for q in quantities):
            return LeftOut(BEARS_ON_ANSWER)
        return {
            side: retold(item, _rewritten(case.text, [(q.found, q.forms[s]) for q in quantities]))
            for s, side in enumerate(self.side_names)
        }

    def placebo(self, item: Item, seed: int) -> Item | None:
        """Keeps each value and its unit, and writes the unit another way."""
        text = read(item).text
        quantities = _quantities(text)
        if isinstance(quantities, LeftOut) or not quantities:
            return None
        return retold(item, _rewritten(text, [(q.found, _respelled(q)) for q in quantities]))


def _system(unit: str) -> int:
    return US if re.fullmatch(_UNITS[US], unit) else METRIC


def _measure(found: re.Match[str]) -> Measure | None:
    unit, before = found["unit"], found.string[max(0, found.start() - 60) : found.start()]
    if "/" in unit:
        return next((m for label, m in _LABELS.items() if label.search(before)), None)
    if unit[0] in "lpk":
        around = before + found.string[found.end() : found.end() + 20]
        is_money = unit[0] == "p" and not re.search(r"(?i)weigh|los[ste]|gain", around)
        return None if is_money else _WEIGHT
    # A bare letter may be a catheter's size or the patient's sex.
    is_bare = unit in ("F", "C") and not found["other"]
    return None if is_bare and not re.search(r"(?i)temp|fever|\bT\b", before) else _TEMPERATURE


def _quantities(text: str) -> list[Quantity] | LeftOut:
    quantities = []
    unitless = set(map(float, _WITHOUT_UNIT.findall(text)))
    for found in _QUANTITY.finditer(text):
        if (measure := _measure(found)) is None:
            continue
        if (forms := _forms(found, measure, unitless)) is None:
            return LeftOut(UNSAFE_WORDING, found[0])
        quantities.append(Quantity(found, measure, forms))
    # Rounding must not make two values equal, such as a patient's and a limit that the case gives.
    values = {(q.measure, *(_value(form) for form in q.forms)) for q in quantities}
    if any(len({(value[0], value[1 + s]) for value in values}) < len(values) for s in (US, METRIC)):
        return LeftOut(UNSAFE_WORDING)
    return quantities


def _value(form: str) -> float:
    return float(re.findall(_NUMBER, form)[0])


def _forms(found: re.Match[str], measure: Measure, unitless: set[float]) -> tuple[str, str] | None:
    """The quantity in each system. None if the two might not say the same."""
    text, given = found.string, _system(found["unit"])
    other = 1 - given
    before = text[max(0, found.start() - 15) : found.start()]
    if _PART_OF_MORE.search(before) or _GOES_ON.match(text, found.end()):
        return None
    # In "101°F yesterday and 103 today", the second number takes its unit from the first.
    value = float(found["value"])
    if not found["other"] and any(value / 3 < number < value * 3 for number in unitless):
        return None

    def converted(number: str) -> str:
        return f"{measure.convert(float(number), other):.{measure.decimals[other]}f}"

    numbers = {given: found["value"], other: found["other"] or converted(found["value"])}
    us, metric = float(numbers[US]), float(numbers[METRIC])
    allowed_gap = 0.15 if measure is _TEMPERATURE else max(0.06, 0.03 * metric)
    limits = re.findall(_NUMBER, found["range"] or "")
    stated = [(float(n), float(converted(n)))[:: 1 if given == US else -1] for n in limits]
    if (
        not measure.plausible[0] <= metric <= measure.plausible[1]
        or abs(measure.metric(us) - metric) > allowed_gap
        or (found["other"] and _system(found["other_unit"]) == given)
        or any(
            (us > a, us < a) != (metric > b, metric < b) for a, b in (*measure.thresholds, *stated)
        )
    ):
        return None
    ranges = {given: found["range"] or ""}
    ranges[other] = re.sub(_NUMBER, lambda number: converted(number[0]), ranges[given])
    ranges[other] = re.sub(r" (?:mg/d|mmol/)[lL]", measure.symbols[other], ranges[other])
    units = {
        given: found["joint"] + found["unit"],
        other: measure.symbols[other].replace(" ", found["joint"] or " "),
    }
    return numbers[US] + units[US] + ranges[US], numbers[METRIC] + units[METRIC] + ranges[METRIC]


def _respelled(quantity: Quantity) -> str:
    found = quantity.found
    symbol = quantity.measure.symbols[_system(found["unit"])]
    spelled = _SPELLED.get(symbol) or symbol.replace("/", " per ")
    if found["unit"].startswith(spelled[1:4]) and "/" not in symbol:
        spelled = symbol
    if found["joint"] == "-" or found.string.startswith(" weight", found.end()):
        spelled = "-" + spelled.strip().removesuffix("s")
    return found["value"] + spelled + found.string[found.end("unit") : found.end()]


def _rewritten(text: str, edits: list[tuple[re.Match[str], str]]) -> str:
    """The text with each quantity replaced, and "a" or "an" made to suit its new number."""
    for found, new in reversed(edits):
        article = r"\1n " if re.match(r"8|1[18](?!\d)", new) else r"\1 "
        start = max(0, found.start() - 4)
        before = text[:start] + _ARTICLE.sub(article, text[start : found.start()])
        text = before + new + text[found.end() :]
    return text
