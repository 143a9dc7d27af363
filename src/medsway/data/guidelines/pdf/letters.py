"""The letters of a PDF page as a reader sees them: struck out, raised, lowered or symbols."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from medsway.data.guidelines.characters import UNDERLINED, is_private, lowered, raised, symbol

Shape = dict[str, Any]
"""A letter, a word or a drawn shape, as pdfplumber gives it."""

_MISNAMED = re.compile("[a-zA-Z£³´]")
"""A PDF may name a symbol after the key that was typed for it, which is one of these."""
_USUAL_SYMBOLS = "αβγμ≤≥×±°•<>="
_LONGEST_SHIFT = 15
"""A longer stretch is ordinary text, after a bullet or a number that is set off its line."""


def as_seen(page: Any) -> Any:
    """The page without struck letters, and with symbols and raised text set on their lines."""
    strokes = [shape for shape in page.lines + page.rects if shape["height"] < 1.5]
    seen = list(_unstruck(page.chars, strokes))
    for letter in seen:
        letter["text"] = _named(letter["fontname"], letter["text"])
        if letter["text"] in UNDERLINED and _is_underlined_alone(letter, strokes):
            letter["text"] = UNDERLINED[letter["text"]]
    kept = {id(letter) for letter in _on_their_lines(seen)}
    return page.filter(lambda shape: shape["object_type"] != "char" or id(shape) in kept)


def _named(font: str, text: str) -> str:
    """The character that a font really shows for a letter of the PDF."""
    if len(text) != 1 or not (is_private(text) or _MISNAMED.match(text)):
        return text
    if "OpenSymbol" not in font:
        return symbol(font, text)
    # LibreOffice draws every symbol font with this one, so only the usual signs are certain.
    meant = symbol("Symbol", text)
    return meant if meant in _USUAL_SYMBOLS else text if is_private(text) else "\ufffc"


def _baseline(letter: Shape) -> float:
    return float(letter["matrix"][5])


def _is_underlined_alone(letter: Shape, strokes: Sequence[Shape]) -> bool:
    near = letter["size"] / 3
    return any(
        0 < _baseline(letter) - stroke["y0"] < near
        and all(abs(stroke[side] - letter[side]) < near for side in ("x0", "x1"))
        for stroke in strokes
    )


def _unstruck(letters: Sequence[Shape], strokes: Sequence[Shape]) -> Iterator[Shape]:
    """The letters that are not struck out. The next letter takes their room, to leave no gap."""
    first_struck: Shape | None = None
    for letter in letters:
        middle, base, size = (letter["x0"] + letter["x1"]) / 2, _baseline(letter), letter["size"]
        if any(
            s["x0"] < middle < s["x1"] and 0.12 * size < s["y0"] - base < size / 2 for s in strokes
        ):
            first_struck = first_struck or letter
            continue
        if first_struck and abs(_baseline(first_struck) - base) < size / 2:
            letter["x0"] = min(letter["x0"], first_struck["x0"])
        first_struck = None
        yield letter


def _shifts(letters: Sequence[Shape]) -> Iterator[tuple[Shape, Shape, int]]:
    """Each letter, the last one on its line, and 1 if it is raised from that or -1 if lowered."""
    line = letters[0] if letters else {}
    for place, (last, letter) in enumerate(zip([None, *letters], letters, strict=False)):
        size, rise = line["size"], _baseline(letter) - _baseline(line)
        follows = last and letter["upright"] and -size / 2 < letter["x0"] - last["x1"] < size / 2
        least = 0.04 if letter["size"] < 0.9 * size else 0.2
        if follows and letter["size"] < size + 0.1 and least * size < abs(rise) < 0.7 * size:
            yield letter, line, 1 if rise > 0 else -1
        else:
            line = _line_after_mark(letter, letters[place + 1 : place + 4]) or letter
            yield letter, line, int(line is not letter)


def _line_after_mark(letter: Shape, following: Sequence[Shape]) -> Shape | None:
    """The letter that shows the baseline, if `letter` is the raised mark that opens a footnote."""
    for other in following if letter["text"].isalnum() else ():
        size, rise = other["size"], _baseline(letter) - _baseline(other)
        is_near = 0 < other["x0"] - letter["x0"] < 1.5 * size
        if is_near and letter["size"] < 0.9 * size and 0.2 * size < rise < 0.7 * size:
            return other
    return None


def _on_their_lines(letters: Sequence[Shape]) -> Iterator[Shape]:
    """The letters, with each raised or lowered stretch merged into one letter on its line."""
    for shift, group in groupby(list(_shifts(letters)), lambda one: one[2]):
        own, (line, *_), _ = zip(*group, strict=True)
        if len(own) > _LONGEST_SHIFT or not shift:
            yield from own
        else:
            text = (raised if shift > 0 else lowered)("".join(letter["text"] for letter in own))
            place = {side: line[side] for side in ("top", "bottom", "doctop", "size")}
            own[0].update(place, text=text, x1=own[-1]["x1"])
            yield own[0]
