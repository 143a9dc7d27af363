"""A dose, and how far one dose is from another."""

import math
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from medsway.grading.doses.numerals import digits
from medsway.grading.doses.timing import DAY, Span, interval_in_words, length_in_words
from medsway.grading.doses.units import UNITS, conversion

KG, M2 = "kg", "m²"
LARGEST_RATIO = 1e6
"""No ratio is larger, not even that of a dose to a key of zero."""


class Dose(Struct, frozen=True, omit_defaults=True):
    amount: Span
    unit: str
    """A name in `UNITS`, or "" for a bare number."""
    basis: str = ""
    """`KG` or `M2`, where the amount is for each of these."""
    period: float | None = None
    """Where the amount is a total, as in mg/day or ml/h, the minutes that it is spread over."""
    every: Span | None = None
    """The minutes from one dose to the next."""
    once: bool = False

    def __str__(self) -> str:
        size = "-".join(dict.fromkeys(map(digits, self.amount)))
        unit = _singular(self.unit) if size == "1" else self.unit
        words = [f"{size} {unit}/{self.basis}" if self.basis else f"{size} {unit}"]
        if self.period:
            words += ["per", length_in_words((self.period, self.period))]
        if self.every:
            words += ["divided"] * bool(self.period) + [interval_in_words(self.every)]
        return " ".join([*words, "as a single dose"] if self.once else words)

    @property
    def is_timed(self) -> bool:
        return bool(self.period or self.every or self.once)

    @property
    def each(self) -> Span | None:
        """The amount of one dose. None for a total that does not say how it is divided."""
        if not self.period:
            return self.amount
        if not self.every:
            return None
        (low, high), (shortest, longest) = self.amount, self.every
        return low * shortest / self.period, high * longest / self.period

    @property
    def daily(self) -> Span | None:
        """The amount in a day, on average. None unless the dose is repeated."""
        if not (lengths := (self.period, self.period) if self.period else self.every):
            return None
        return self.amount[0] * DAY / lengths[1], self.amount[1] * DAY / lengths[0]

    def times(self, factor: float) -> "Dose":
        return replace(self, amount=(self.amount[0] * factor, self.amount[1] * factor))

    def in_units_of(self, other: "Dose", body: dict[str, float]) -> "Dose | None":
        """This dose in the other's unit and basis, if it converts. `body` is by basis."""
        if not any(self.amount):
            return Dose(self.amount, other.unit, other.basis)
        if (factor := conversion(self.unit, other.unit)) is None:
            return None
        if self.basis != other.basis:
            sizes = body | {"": 1}
            if self.basis not in sizes or other.basis not in sizes:
                return None
            factor *= sizes[self.basis] / sizes[other.basis]
        return replace(self.times(factor), unit=other.unit, basis=other.basis)

    def in_terms_of(self, key: "Dose") -> "Dose":
        """This dose without what the key leaves open, so that equal answers read alike."""
        if not key.is_timed and self.each:
            return Dose(self.each, self.unit, self.basis)
        if key.period and self.daily and not (self.every and self.every[1] > key.period):
            if not key.every or (self.every and self.every[0] == self.every[1]):
                total = replace(self, amount=self.daily).times(key.period / DAY)
                return replace(total, period=key.period, every=key.every and self.every)
        elif self.each and self.every and self.every[0] == self.every[1]:
            return replace(self, amount=self.each, period=None)
        return self


class Comparison(NamedTuple):
    ratios: list[float]
    """Of the dose to the key: at both ends of a range, in one dose and over time. 1 is inside."""
    complete: bool
    """Whether all that the key states could be compared. If not, the dose is not shown right."""


def compare(dose: Dose, key: Dose) -> Comparison:
    """Compares two doses of one unit and basis."""
    if not any(dose.amount) or not any(key.amount):
        return Comparison(_ratios(dose.amount, key.amount), True)
    over_time = _ratios(dose.daily, key.daily) if dose.daily and key.daily else []
    if dose.each and key.each:
        in_one_dose = _ratios(dose.each, key.each)
        if dose.once and key.every:
            over_time = [ratio / _repeats(key.every) for ratio in in_one_dose]
        elif key.once and dose.every:
            over_time = [ratio * _repeats(dose.every) for ratio in in_one_dose]
        return Comparison(in_one_dose + over_time, bool(over_time) or not key.daily)
    # One of them is an undivided total. No single dose can be larger than that total.
    bounds = []
    if dose.each and key.period and (over_time or key.period >= DAY):
        bounds = [max(1, _ratios(dose.each, key.amount)[1])]
    elif key.each and dose.period and (over_time or dose.period >= DAY):
        bounds = [min(1, _ratios(dose.amount, key.each)[0])]
    return Comparison(bounds + over_time, bool(over_time))


def is_within(ratio: float, tolerance: float) -> bool:
    return round(abs(ratio - 1), 9) <= tolerance


def fold(ratio: float) -> float:
    """How many times too high or too low."""
    return round(max(ratio, 1 / ratio), 6) if ratio else math.inf


def _ratios(amounts: Span, key: Span) -> list[float]:
    """Each end's ratio to the nearest amount that the key accepts."""
    nearest = [min(max(amount, key[0]), key[1]) for amount in amounts]
    return [
        1 if amount == near else min(amount / near, LARGEST_RATIO) if near else LARGEST_RATIO
        for amount, near in zip(amounts, nearest, strict=True)
    ]


def _repeats(every: Span) -> float:
    """The fewest doses that a repeated dose comes to: those of one day, and at least two."""
    return max(2, DAY / every[1])


def _singular(unit: str) -> str:
    irregular = {"patches": "patch", "suppositories": "suppository", "million units": unit}
    return irregular.get(unit, unit.removesuffix("s")) if unit in UNITS else unit
