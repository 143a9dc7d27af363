"""The numbers that Word puts before paragraphs. A file holds only the rules for counting them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from medsway.data.guidelines.characters import unread
from medsway.data.guidelines.word.nodes import Node, W, find, value_of

_ROMAN = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")


class Numbering:
    def __init__(self, parts: Sequence[Node]) -> None:
        self._lists = {n.get(f"{W}numId"): n for part in parts for n in find(part, "w:num")}
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        """The last number at each level. Lists that share a definition count on together."""
        self._begun: set[tuple[int, int]] = set()

    def next(self, list_id: int, level: int) -> str:
        """The label of a list's next paragraph, such as `Day 2:`. It is empty for a bullet."""
        if (word_list := self._lists.get(str(list_id))) is None:
            return ""
        counts = self._counts[value_of(word_list, "w:abstractNumId")]
        restart = value_of(word_list, f"w:lvlOverride[@w:ilvl = {level}]/w:startOverride")
        if restart and (list_id, level) not in self._begun:
            counts[level] = int(restart)
        else:
            counts[level] = counts[level] + 1 if level in counts else _start(word_list, level)
        self._begun.add((list_id, level))
        for deeper in [other for other in counts if other > level]:
            del counts[deeper]

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            return _written(
                counts.get(at, _start(word_list, at)), _setting(word_list, at, "numFmt")
            )

        label = _setting(word_list, level, "lvlText")
        return re.sub(r"%([1-9])", number, label) if "%" in label or len(label) > 1 else ""


def _setting(word_list: Node, level: int, name: str) -> str:
    """A list's own setting for a level, or else that of its definition."""
    path = f"w:lvl[@w:ilvl = {level}]/w:{name}"
    definition = (
        f"../w:abstractNum[@w:abstractNumId = {int(value_of(word_list, 'w:abstractNumId'))}]"
    )
    return value_of(word_list, f"w:lvlOverride/{path}") or value_of(
        word_list, f"{definition}/{path}"
    )


def _start(word_list: Node, level: int) -> int:
    return int(_setting(word_list, level, "start") or 0)


def _written(number: int, form: str) -> str:
    if form in ("", "decimal", "decimalZero"):
        return f"{number:02}" if form == "decimalZero" else str(number)
    if form.endswith("Letter") and 0 < number <= 26:
        text = chr(ord("A") + number - 1)
    elif form.endswith("Roman") and number < 40:
        text = "X" * (number // 10) + _ROMAN[number % 10]
    else:
        return "" if form == "none" else unread("number")
    return text.lower() if form.startswith("lower") else text
