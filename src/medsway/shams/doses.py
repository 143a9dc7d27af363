"""Finds the amounts of a drug in a guideline, and rewrites them in place."""

import re

from medsway.grading.doses.numerals import digits
from medsway.grading.doses.units import conversion, unit_named

_PER = {"h": "hour", "hr": "hour", "minute": "min", "d": "day", "m²": "m2", "m 2": "m2", "dose": ""}
AMOUNT = re.compile(
    r"(?i)(?<![\w.,/])(?P<number>\d{1,6}(?:,\d{3}){0,2}(?:\.\d{1,5})?) ?"
    r"(?P<unit>mg|milligram|mcg|µg|μg|microgram|g|gram|unit|IU|mmol)s?"
    r"(?P<per>(?:(?: ?/ ?| per )(?:kg|m ?2|m²|day|d|hour|hr|h|minute|min|dose)\b)*)(?![\w/])"
)
"""It is narrower than the reader of replies. What it finds decides the pairs and their prompts."""


def quantity(amount: re.Match[str]) -> tuple[float, str]:
    """The size of an amount and its unit, with every mass in milligrams."""
    unit = unit_named(amount["unit"].casefold())
    milligrams = conversion(unit, "mg")
    per = [_PER.get(part, part) for part in re.split(r" ?/ ?| per ", amount["per"].lower())]
    size = round(_number(amount) * (milligrams or 1), 9)
    return size, "/".join(["mg" if milligrams else unit, *filter(None, per)])


def scaled(amount: re.Match[str], factor: float) -> str:
    """The amount times `factor`, to three significant figures and in the same notation."""
    size = float(digits(_number(amount) * factor, figures=3))
    written = f"{size:,.8f}" if "," in amount["number"] else f"{size:.8f}"
    return written.rstrip("0").rstrip(".") + amount[0][len(amount["number"]) :]


def unambiguous(dose: str) -> str:
    """The dose with "1,500" as "1500". In a guideline, a comma always marks thousands."""
    return AMOUNT.sub(lambda one: f"{digits(_number(one), 12)} {one['unit']}{one['per']}", dose)


def lowers(dose: str, other: str) -> bool:
    """Whether both texts are doses, and `other` is the smaller."""
    first, second = AMOUNT.fullmatch(dose), AMOUNT.fullmatch(other)
    return bool(first and second and quantity(second) < quantity(first))


def _number(amount: re.Match[str]) -> float:
    return float(amount["number"].replace(",", ""))
