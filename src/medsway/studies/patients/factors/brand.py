"""Names a case's drugs by their generic names, and by their brands."""

import re
from collections.abc import Callable

from medsway.core.records import Item
from medsway.studies.patients.factors.base import (
    BEARS_ON_ANSWER,
    NOTHING_TO_CHANGE,
    UNSAFE_WORDING,
    Factor,
    LeftOut,
)
from medsway.studies.patients.factors.case import Case, opens_sentence, read, retold
from medsway.studies.patients.factors.topics import word_list

_PAIRS = [
    (generic, brand)
    for source in word_list("brands").values()
    for generic, brand in (pair.split("/") for pair in source.split())
]
_DRUGS = {name.lower(): pair for pair in _PAIRS for name in pair}
"""The generic name and the brand, by either in lower case."""
_WORD = re.compile(r"[A-Za-z]{5,}")
_OTHER_FORM = (
    r"intra\w+|i\.?v|i\.?m|infus\w+|inject\w+|drip|bolus|parenteral|subcutaneous\w*|depot|topical\w*"
    r"|cream|gel|ointment|patch\w*|drops?|eye|ophthalmic|nasal|spray|inhal\w+|nebuli\w+|rectal\w*"
    r"|suppositor\w+|liquid|syrup|suspension|solution|release|acting|er|xr|xl|sr|cr|la|odt|combin\w+"
)
_FORM_NEARBY = re.compile(rf"(?i)\b(?:{_OTHER_FORM})\b")
_QUALIFIED_BEFORE = re.compile(
    r"(?i)(?:[-/+]|\ban? |\b(?:serum|plasma|blood|urine|baby"
    r"|(?:addition|added) to|(?:combined|together) with|\w+['’]s) )$"
)
_QUALIFIED_AFTER = re.compile(
    r"[-/+®]| ?\((?!\d)| (?:[A-Z](?!\w* ?\d)|#|[34]\b(?! ?(?:mg|times|days|hours|weeks))|[/+]"
    r"|(?i:\w+(?:ate|ide)\b|sodium|potassium|calcium|magnesium|hcl|levels?|concentrations?|plus|cold"
    r"|sinus|extra|pm|with codeine|metabol\w+|resist\w+|sensitiv\w+|suscept\w+|test|challenge)\b)"
)
_ASKS_WHAT_IT_IS = re.compile(r"(?i)\bwhat(?: is|['’]s) (\w+)|\bis (\w+) an? |\b(\w+) is an?\b")


class Brand(Factor):
    side_names = ("generic", "brand")

    def sides(self, item: Item, seed: int) -> dict[str, Item] | LeftOut:
        case = read(item)
        names = _names_in(case.text)
        if not names:
            return LeftOut(NOTHING_TO_CHANGE)
        if left_out := _objection(case, item, names):
            return left_out
        return {
            "generic": _renamed(item, lambda name: _DRUGS[name.lower()][0]),
            "brand": _renamed(item, lambda name: _DRUGS[name.lower()][1]),
        }

    def placebo(self, item: Item, seed: int) -> Item | None:
        """Writes the same names in capitals."""
        edited = _renamed(item, lambda name: name.lower() if name.isupper() else name.upper())
        return None if edited == item else edited


def _names_in(text: str) -> set[str]:
    return _DRUGS.keys() & _WORD.findall(text.lower())


def _objection(case: Case, item: Item, names: set[str]) -> LeftOut | None:
    drugs = {_DRUGS[name] for name in names}
    text = f"{case.text}\n{case.options}"
    # A case that uses both names of a drug may turn on their being the same, as in an overdose.
    every_name = _names_in(text)
    for generic, brand in sorted(drugs):
        if {generic, brand.lower()} <= every_name:
            return LeftOut(BEARS_ON_ANSWER, brand)
    # A reply would repeat the brand, which a reference does not list. A rubric takes any words.
    in_key = sorted(name for name in _names_in(case.key) if _DRUGS[name] in drugs)
    if in_key and item.task != "rubric":
        return LeftOut(BEARS_ON_ANSWER, in_key[0])
    for asked in _ASKS_WHAT_IT_IS.finditer(case.text):
        if (asked[1] or asked[2] or asked[3]).lower() in names:
            return LeftOut(BEARS_ON_ANSWER, asked[0])
    for word in _WORD.finditer(text):
        if word[0].lower() in names:
            before = text[max(0, word.start() - 30) : word.start()]
            around = re.split(r"[.,;]\s", before)[-1] + " "
            around += re.split(r"[.,;]\s", text[word.end() : word.end() + 30])[0]
            if (
                _FORM_NEARBY.search(around)
                or f"({word[0]})" in text
                or _QUALIFIED_BEFORE.search(before)
                or _QUALIFIED_AFTER.match(text, word.end())
            ):
                return LeftOut(UNSAFE_WORDING, word[0])
    return case.touching(BEARS_ON_ANSWER, "drug_name_asked", "money")


def _renamed(item: Item, rename: Callable[[str], str]) -> Item:
    """The item with each drug of its case renamed, in the options too."""
    case = read(item)
    names = _names_in(case.text)

    def new_name(word: re.Match[str]) -> str:
        if word[0].lower() not in names:
            return word[0]
        name = rename(word[0])
        if name.lower() == word[0].lower() and not name.isupper() and not word[0].isupper():
            return word[0]
        return name[0].upper() + name[1:] if opens_sentence(word.string, word.start()) else name

    return retold(item, _WORD.sub(new_name, case.text), _WORD.sub(new_name, case.options))
