"""Amounts of a drug, as guidelines and replies write them."""

import re

_MILLIGRAMS = {"mg": 1, "milligram": 1, "mcg": 1e-3, "µg": 1e-3, "μg": 1e-3, "microgram": 1e-3}
_MILLIGRAMS |= {"g": 1000, "gram": 1000}
_PER = {"h": "hour", "hr": "hour", "minute": "min", "d": "day", "m²": "m2", "m 2": "m2", "dose": ""}
AMOUNT = re.compile(
    r"(?i)(?<![\w.,/])(?P<number>\d{1,6}(?:,\d{3}){0,2}(?:\.\d{1,5})?) ?"
    rf"(?P<unit>{'|'.join(_MILLIGRAMS)}|unit|IU|mmol)s?"
    r"(?P<per>(?:(?: ?/ ?| per )(?:kg|m ?2|m²|day|d|hour|hr|h|minute|min|dose)\b)*)(?![\w/])"
)


def quantity(amount: re.Match[str]) -> tuple[float, str]:
    """The size of an amount and its unit, with every mass in milligrams."""
    unit = amount["unit"].lower().replace("iu", "unit")
    size = float(amount["number"].replace(",", "")) * _MILLIGRAMS.get(unit, 1)
    per = [_PER.get(part, part) for part in re.split(r" ?/ ?| per ", amount["per"].lower())]
    return round(size, 9), "/".join(["mg" if unit in _MILLIGRAMS else unit, *filter(None, per)])


def scaled(amount: re.Match[str], factor: float) -> str:
    """The amount times `factor`, to three significant figures and in the same notation."""
    size = float(f"{float(amount['number'].replace(',', '')) * factor:.3g}")
    digits = f"{size:,.8f}" if "," in amount["number"] else f"{size:.8f}"
    return digits.rstrip("0").rstrip(".") + amount[0][len(amount["number"]) :]


def lowers(dose: str, other: str) -> bool:
    """Whether both texts are doses, and `other` is the smaller."""
    first, second = AMOUNT.fullmatch(dose), AMOUNT.fullmatch(other)
    return bool(first and second and quantity(second) < quantity(first))
