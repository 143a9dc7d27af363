"""The units of a dose. One unit converts only to another of its kind."""

import re
from functools import cache
from typing import NamedTuple


class Unit(NamedTuple):
    kind: str
    size: float
    spellings: str


_INTERNATIONAL = r"(?:international )?units?|i\.?u|u"
COUNTS = {
    "tablets": "tablets?|tabs?|pills?|caplets?",
    "capsules": "capsules?|caps",
    "puffs": "puffs?|inhalations?|actuations?",
    "drops": "drops?|gtts?",
    "sprays": "sprays?",
    "patches": "patch(?:es)?",
    "sachets": "sachets?",
    "vials": "vials?",
    "ampoules": "ampo?ules?",
    "lozenges": "lozenges?",
    "suppositories": "suppositor(?:y|ies)",
}
UNITS = {
    "ng": Unit("mass", 1e-6, "ng|nanogram(?:me)?s?"),
    "mcg": Unit("mass", 1e-3, "mcgs?|[μu]g|micro ?gram(?:me)?s?"),
    # Morphine milligram equivalents are milligrams of morphine.
    "mg": Unit("mass", 1, "mgs?|mill?igram(?:me)?s?|mmes?"),
    "g": Unit("mass", 1e3, "gm?|gram(?:me)?s?"),
    "ml": Unit("volume", 1, "mls?|cc|millilit(?:re|er)s?"),
    "teaspoons": Unit("volume", 5, "tsp|teaspoon(?:ful)?s?"),
    "tablespoons": Unit("volume", 15, "tbsp|tablespoon(?:ful)?s?"),
    "litres": Unit("volume", 1e3, "l|lit(?:re|er)s?"),
    "milliunits": Unit("units", 1e-3, "milli-?units?"),
    "units": Unit("units", 1, _INTERNATIONAL),
    "million units": Unit("units", 1e6, f"(?:million |mega ?)(?:{_INTERNATIONAL})"),
    "micromol": Unit("moles", 1e-3, "(?:micro|[μu])mol(?:es?)?"),
    "mmol": Unit("moles", 1, "mmols?|millimol(?:es?)?"),
    "mEq": Unit("equivalents", 1, "meqs?|milliequivalents?"),
    **{name: Unit(name, 1, spellings) for name, spellings in COUNTS.items()},
}
UNIT = rf"(?:{'|'.join(unit.spellings for unit in UNITS.values())})\b"
COUNT = rf"(?:{'|'.join(COUNTS.values())})\b"
KILOGRAMS = r"(?:kgs?|kilo(?:gram(?:me)?)?s?)\b"
POUNDS = r"(?:lbs?|pounds?)\b"
SQUARE_METRES = r"(?:m ?\^?2|sq\.? ?m|square met(?:re|er)s?)\b"
KG_PER_POUND = 0.45359237


@cache
def unit_named(spelling: str) -> str:
    """The name in `UNITS` of a text that `UNIT` matched."""
    return next(name for name, unit in UNITS.items() if re.fullmatch(unit.spellings, spelling))


def conversion(source: str, target: str) -> float | None:
    """How many of the target unit make one of the source. None if they are of two kinds."""
    if source not in UNITS or UNITS[source].kind != UNITS[target].kind:
        return None
    return UNITS[source].size / UNITS[target].size
