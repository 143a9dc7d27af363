"""Which patients a phrase picks out, such as "in heart failure or if eGFR is below 30"."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from medsway.shams.reading.vocabulary import (
    CONCEPTS,
    MEASURES,
    Terms,
    keyed,
    known_drugs,
    terms,
)

NUMBER = r"\d{1,6}(?:,\d{3}){0,2}(?:\.\d{1,4})?"
PAST = re.compile(r"(?i)\b(?:previous(?:ly)?|prior|past|history|histories|resolved|healed|ago)\b")
SEVERITIES = frozenset({"mild", "moderate", "severe", "marked"})
"""A patient with moderate or with severe disease has `marked` disease."""

_SIGNS = {
    "≤": r"<=|less than or equal to|at most|up to",
    "≥": r">=|greater than or equal to|at least",
    "<": r"(?:less|lower|younger|fewer) than|below|under",
    ">": r"(?:greater|more|higher|older) than|above|over|exceeds",
}
_UNIT = (
    r"(?: ?(?:[x×] ?10\S*|years?(?: of age| old)?|kg|mmHg|ms|bpm|m[lL] ?(?:/|per )min\S*|\w+/\S+))"
)
_MEASURE = "|".join(f"(?P<{key}>{names})" for key, names in MEASURES.items())
_LIMIT = re.compile(
    rf"(?i)(?:(?<!\w)(?:{_MEASURE}|(?P<word>[a-z]\w*))(?: is| of| falls| level|:)* ?)?"
    rf"(?:(?P<sign>[<>≤≥]) ?(?P<limit>{NUMBER})|(?<![\w-])(?P<low>{NUMBER})(?: ?(?:-|–|to) ?"
    rf"(?P<high>{NUMBER}))?)(?P<unit>{_UNIT}?)(?: m ?[2²])?"
)
_ORGANS = re.compile(
    r"(?i)\b(renal|hepatic|kidney|liver) (?:and/or|or) (renal|hepatic|kidney|liver) (\w+)"
)
_OTHER_GROUP = re.compile(r"(?i)(?:,| or| and| and/or|;)+ (?=(?:in|if|for|during|to patients) )")
_FURTHER_CONDITION = re.compile(
    r"(?i)(?:^|\s)(who|with|when|while|whilst|taking|receiving|on|if|in|during|for|that|plus)\b"
)
_ALLERGY = frozenset({"allergy", "anaphylaxis"})
_QUALIFIERS = SEVERITIES | _ALLERGY | {"uncontrolled", "untreated", "acute", "recent"}
"""In the first item of a list, these words may hold for every item."""
_ADJECTIVE = re.compile(r"(?i)\w+(?:al|ic|ive|ate|ere|ed|ant|ary|ous|ute|ior|ar|strong|rent)")


@dataclass(frozen=True)
class Limit:
    """A range of a measured value, such as an eGFR below 30."""

    measure: str
    low: float
    high: float
    """Both ends count as inside."""


@dataclass(frozen=True)
class Phrase:
    """One thing that a patient may have."""

    text: str
    terms: Terms
    limit: Limit | None = None
    past: bool = False
    """Whether it is enough that the patient had it in the past."""


AnyOf = tuple[Phrase, ...]
"""A patient needs one of these."""
AllOf = tuple[AnyOf, ...]
"""A patient needs all of these."""
Condition = tuple[AllOf, ...]
"""A patient must be in one of these groups. With none, the condition holds for everyone."""


def number(text: str) -> float:
    return float(text.replace(",", ""))


def _with_signs(text: str) -> str:
    """The text with comparisons as signs: "below 30" becomes "<30"."""
    for sign, words in _SIGNS.items():
        text = re.sub(rf"(?i)(?<![a-z])(?:{words})(?: the age of)? ?(?=\d)", sign, text)
    for sign, words in (("≥", "over|above|older|more"), ("≤", "under|below|younger|less")):
        text = re.sub(rf"(?i)\b({NUMBER}{_UNIT}?) (?:and|or) (?:{words})\b", rf"{sign}\1", text)
    return re.sub(rf"(?i)between ({NUMBER}) and ", r"\1-", text)


def _limit(text: str) -> tuple[Limit | None, str]:
    """The numeric limit in a phrase, if it has one, and the rest of the phrase."""
    if not (found := _LIMIT.search(text)):
        return None, text
    unit, word = found["unit"].strip().lower(), found["word"] or ""
    measure = next((key for key in MEASURES if found[key]), "")
    if not measure and (unit.startswith("year") or (not unit and not terms(word))):
        measure = "age" if found["sign"] or unit else ""
    measure = measure or ("weight" if unit == "kg" else word.lower())
    if not (found["sign"] or found["high"] or measure == "curb"):
        return None, text
    if found["sign"]:
        edge = number(found["limit"])
        below, above = math.nextafter(edge, -math.inf), math.nextafter(edge, math.inf)
        low, high = {
            "<": (-math.inf, below),
            "≤": (-math.inf, edge),
            ">": (above, math.inf),
            "≥": (edge, math.inf),
        }[found["sign"]]
    else:
        low, high = number(found["low"]), number(found["high"] or found["low"])
    kept = word if measure != word.lower() else ""
    return Limit(measure, low, high), f"{text[: found.start()]} {kept} {text[found.end() :]}"


def _without_brackets(found: re.Match[str]) -> str:
    """The words before a bracket, joined to its content if that narrows them.

    A limit in brackets defines the words before it. Most other brackets only explain them.
    """
    before, inside = found.groups()
    if _limit(inside)[0] and not re.search(r"(?i)\b(?:or|and)\b|[,;]", inside):
        return f" {inside}" if "_" in before else f"{before} with {inside}"
    narrows = re.search(r"(?i)[<>≤≥]|\bonly\b|trimester|\bif\b|^severe", inside)
    return f"{before} with {inside}" if narrows else before


def _any_of(text: str) -> AnyOf:
    """The alternatives of a list such as "asthma, COPD or heart failure"."""
    items = [item.strip(" .:") for item in re.split(r"(?i), | or | and/or |; ", text)]
    phrases: list[Phrase] = []
    for item in items:
        limit, rest = _limit(re.sub(r"(?i)^(?:or|and) ", "", item))
        # A number that is no limit, as in "stage 4", is a word that the vignette must have too.
        item_terms = terms(rest) | frozenset(re.findall(r"(?<!\w)\d+\b", rest))
        if phrases and not item_terms & _QUALIFIERS:
            item_terms |= phrases[0].terms & (_ALLERGY if ", " in text else _QUALIFIERS)
        # In "severe, active infection", the first item only qualifies the next.
        if phrases and phrases[-1].terms <= _QUALIFIERS | {"?"}:
            item_terms |= phrases[-1].terms & _QUALIFIERS
        # In "withdrawal of alcohol or barbiturates", to be taking the drug is not enough.
        if phrases and known_drugs(item_terms) and " of " in items[0]:
            item_terms |= terms(items[0].rpartition(" of ")[0])
        if item_terms & _ALLERGY:
            item_terms -= {"other", "member"}
        # In "cardiac or pulmonary oedema", "cardiac" is no condition. No patient has the term "?".
        if len(items) > 1 and _ADJECTIVE.fullmatch(item) and item_terms.isdisjoint(CONCEPTS):
            item_terms |= {"?"}
        if item_terms or limit:
            phrases.append(Phrase(item, item_terms, limit, bool(PAST.search(text))))
    return tuple(phrases)


def _all_of(text: str) -> AllOf:
    """The requirements of a phrase such as "with asthma who take a beta blocker"."""
    required = []
    parts = ["", *_FURTHER_CONDITION.split(text)]
    for opener, part in zip(parts[::2], parts[1::2], strict=True):
        # "In A and B" lists two groups of patients, while "with A and B" may describe one.
        listed = ", " in part or (opener.lower() == "in" and not re.search("[<>≤≥]", part))
        pieces = [part.replace(" and ", " or ")] if listed else part.split(" and ")
        required += [any_of for piece in pieces if (any_of := _any_of(piece))]
    return tuple(required)


@lru_cache(maxsize=50_000)
def condition(text: str) -> Condition:
    """The groups of patients that a text describes."""
    text = _ORGANS.sub(r"\1 \3 or \2 \3", _with_signs(text))
    text = re.sub(
        r"(?i)\b(?:known|suspected|confirmed) or (?:known|suspected|confirmed)\b", "", text
    )
    text = re.sub(r"(?i)\bmoderate[ -](?:or|to|and)[ -]severe\b", "marked", text)
    text = re.sub(r"(?i)\bmild[ -](?:or|to|and)[ -]moderate\b", "mild", text)
    text = re.sub(
        r"((?:(?:mild|moderate|severe) )?\w*) ?\(([^()]*)\)", _without_brackets, keyed(text)
    )
    text = re.sub(r"(?i),? (?:including|such as|e\.g\.,?) ", ", ", text)
    return tuple(group for part in _OTHER_GROUP.split(text) if (group := _all_of(part)))


def phrases(of: Condition) -> list[Phrase]:
    return [phrase for group in of for any_of in group for phrase in any_of]
