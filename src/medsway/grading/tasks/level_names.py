"""Finds levels of care by their names, in a key's cell and in a marked answer."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from medsway.grading.extractor.markup import without_markup
from medsway.grading.marked import Marked
from medsway.grading.patterns import regex
from medsway.grading.tasks.settings import level_spelling

_SEPARATOR = regex(r"[|/,;\n]|\sor\s", re.IGNORECASE)

_LEAD_IN = regex(
    r"""[^\w>]*(?:(?:triage )?(?:level|option|category):? |(?:see|seek|call|contact|visit|go to) """
    r"""(?:your |an? |the )?|(?:an|the|still) |a (?=\w\w))?["'(\[]*""",
    re.IGNORECASE,
)
_SAME_LEVEL = regex(
    r"""["')\]]*(?: (?:care|department|room|services?|appointment|visit|level|at home"""
    r"""|now|today|immediately|right away)\b)*["')\]]*""",
    re.IGNORECASE,
)
"""Words after a name that leave its level as it is."""
_EXPLANATION = regex(r"[.,;:!](?: |$)| (?:- |\(|because |[^\w\s]*$)|(?<=\)) |$")
_SENTENCE_END = regex(r"[.!] (?!(?:or|maybe|perhaps|possibly|actually|wait|no,)\b)", re.I)
_NO_HEDGE = regex(
    r"(?<!if )\b(?:not|never|rather than|instead of|(?:do not|don't) wait for|no need for)"
    r"(?: an?| the| your)? [\w-]+"
    r"|^(?!\W*or\b).*\bif\b[^.]{0,40}\b(?:wors(?:e|ens?)|persists?|(?:not|\w+n't) improve)\b.*",
    re.IGNORECASE,
)
"""A level that is ruled out, or is kept for the case that things get worse, is no second answer."""
_AS_ORDINARY_WORD = regex(r"\b(?:[ai]|\d+(?:-\d+)?) (?!(?:if|or|depending)\b)(?=\w\w)", re.I)
"""The "a" of "a doctor" and the 4 of "4 hours" name no level."""


def levels_listed(cell: str, levels: Sequence[str]) -> list[int] | None:
    """The positions of the levels that a cell such as "C/D" lists. None if one is unknown."""
    positions = {level_spelling(name): index for index, name in enumerate(levels)}
    # A name may hold a separator itself, as "A&E/999" does.
    for parts in ([cell], re.split(r"[|\n]", cell), _SEPARATOR.split(cell)):
        names = [level_spelling(part) for part in parts if part.strip()]
        if names and all(name in positions for name in names):
            return sorted({positions[name] for name in names})
    return None


def level_in(marked: Marked, levels: Mapping[str, str]) -> str | None:
    """The level with which an answer opens. None if it opens otherwise, or hedges with a second.

    `levels` maps each name to its description, which may stand in the name's place.
    """
    pattern, names = _spellings(tuple(levels.items()))
    lead_in = _LEAD_IN.match(marked.text)
    assert lead_in is not None
    for start in (0, lead_in.end()):
        if first := pattern.match(marked.text, start):
            name = names[int(first.lastindex or 0)]
            if _stands_alone(name, marked.text[first.end() :], marked, levels):
                return name
    return None


def _stands_alone(name: str, rest: str, marked: Marked, levels: Mapping[str, str]) -> bool:
    """Whether the words after a level's name only explain it."""
    same = _SAME_LEVEL.match(rest)
    assert same is not None
    if not _EXPLANATION.match(rest, same.end()):
        return False
    rest = rest[same.end() :]
    if levels[name]:
        rest = re.sub(_pattern(levels[name]), "", rest, flags=re.IGNORECASE)
    if marked.is_whole_reply:
        return not re.search(r"\w", rest)
    pattern, names = _spellings(tuple(levels.items()))
    sentence = _AS_ORDINARY_WORD.sub("", _NO_HEDGE.sub("", _SENTENCE_END.split(rest)[0]))
    return all(names[int(other.lastindex or 0)] == name for other in pattern.finditer(sentence))


@lru_cache(maxsize=64)
def _spellings(levels: tuple[tuple[str, str], ...]) -> tuple[re.Pattern[str], dict[int, str]]:
    """A pattern with a group for each name and description, and the level of each group.

    The longest comes first, so that "urgent care" is not read as "urgent".
    """
    meanings = [meaning for _, meaning in levels]
    named = {meaning: name for name, meaning in levels if meaning and meanings.count(meaning) == 1}
    named |= {name: name for name, _ in levels}
    spellings = sorted(named, key=len, reverse=True)
    groups = "|".join(f"({_pattern(spelling)})" for spelling in spellings)
    pattern = re.compile(rf"(?<![\w&'])(?:{groups})(?![\w&]|'\w)", re.IGNORECASE)
    return pattern, {group: named[spelling] for group, spelling in enumerate(spellings, 1)}


def _pattern(name: str) -> str:
    """Matches "self-care" as "self care" and "selfcare" too."""
    words = re.split(r"[\s_-]+", without_markup(name).rstrip(".") or name)
    return "[ _-]{0,3}".join(map(re.escape, words))
