"""Groups the words of a page into lines, and reads the tables that have ruled cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pdfplumber.utils.clustering import cluster_objects

from medsway.data.guidelines.pdf.letters import Shape, as_seen

_MARGIN = 0.09
"""The share of a page's height, at the top and the bottom, that may hold running heads."""
_COLUMN_GAP = 0.9
"""Words that lie further apart than this many times their size are in different columns."""


@dataclass(frozen=True)
class Span:
    """Words of a line that have no column gap between them."""

    text: str
    left: float
    right: float


@dataclass(frozen=True)
class Line:
    """A line of text or a whole table. One with neither stands for a part that cannot be read."""

    page: int
    top: float
    spans: tuple[Span, ...] = ()
    size: float = 0
    bold: bool = False
    bulleted: bool = False
    in_margin: bool = False
    first_word: float = 0
    """The width of its first word."""
    table: tuple[tuple[str, ...], ...] = ()

    @property
    def text(self) -> str:
        return " ".join(span.text for span in self.spans)


def unwrapped(text: str) -> str:
    return re.sub(r"(?<=\w-)\n", "", text).replace("\n", " ")


def _ruled_cells(table: Any) -> tuple[tuple[str, ...], ...]:
    """The text of a table's cells. A merged cell repeats in each row and column that it covers."""
    texts = {
        box: unwrapped(text or "")
        for row, words in zip(table.rows, table.extract(x_tolerance_ratio=0.15), strict=True)
        for box, text in zip(row.cells, words, strict=True)
        if box
    }
    lefts, tops = (sorted({box[side] for box in texts}) for side in (0, 1))

    def at(x: float, y: float) -> str:
        return next((t for b, t in texts.items() if b[0] <= x < b[2] and b[1] <= y < b[3]), "")

    return tuple(tuple(at(x, y) for x in lefts) for y in tops)


def _has_ruled_rows(table: Any) -> bool:
    """Whether rules divide every row, and not only the header from a body of several rows."""
    several = "\n" in (table.extract()[-1][0] or "")
    return len(table.columns) > 1 and len(table.rows) > (2 if several else 1)


def _line(page: Any, words: list[Shape], dots: Sequence[Shape], rules: Sequence[Shape]) -> Line:
    first = words[0]
    crossing = [rule["x0"] for rule in rules if rule["top"] < first["top"] + 3 < rule["bottom"]]
    # Browsers draw a bullet as a shape, where other programs write it as a letter.
    bulleted = any(
        first["top"] < dot["top"] < first["bottom"] and 0 < first["x0"] - dot["x1"] < 30
        for dot in dots
    )
    letters = [letter for word in words for letter in word["chars"] if letter["text"].isalpha()]
    size = Counter(round(c["size"], 1) for c in letters or first["chars"]).most_common(1)[0][0]
    spans: list[Span] = []
    for word in words:
        marked = len(spans) == 1 and re.fullmatch(r"[\d.)]{2,6}|\W|\(?[a-ho]\)?", spans[0].text)
        close = spans and (marked or word["x0"] - spans[-1].right < _COLUMN_GAP * size)
        if close and not any(spans[-1].right <= x <= word["x0"] for x in crossing):
            spans[-1] = Span(f"{spans[-1].text} {word['text']}", spans[-1].left, word["x1"])
        else:
            spans.append(Span(word["text"], word["x0"], word["x1"]))
    return Line(
        page.page_number,
        first["top"],
        tuple(spans),
        size,
        bold=bool(letters) and all(re.search("(?i)bold|bx|B$", c["fontname"]) for c in letters),
        bulleted=bulleted,
        in_margin=not _MARGIN < first["top"] / page.height < 1 - _MARGIN,
        first_word=first["x1"] - first["x0"],
    )


def page_lines(whole: Any) -> list[Line]:
    if not whole.chars and whole.images:
        return [Line(whole.page_number, 0)]
    page = as_seen(whole)
    tables = list(filter(_has_ruled_rows, page.find_tables()))
    lines = [Line(page.page_number, table.bbox[1], table=_ruled_cells(table)) for table in tables]
    words = [
        word
        for word in page.extract_words(x_tolerance_ratio=0.15, return_chars=True)
        if word["upright"]
        and not any(
            left <= word["x0"] < right and top <= (word["top"] + word["bottom"]) / 2 < bottom
            for left, top, right, bottom in (table.bbox for table in tables)
        )
    ]
    dots = [s for s in page.curves + page.rects if 1 < s["width"] < 7 and 1 < s["height"] < 7]
    rules = page.vertical_edges
    for level in cluster_objects(words, "bottom", 3):
        level.sort(key=lambda word: word["x0"])
        lines.append(_line(page, level, dots, rules))
    whole.close()
    return sorted(lines, key=lambda line: line.top)


def without_running_heads(lines: list[Line]) -> list[Line]:
    """The lines without page numbers, and without text that repeats in the margins."""

    def shape(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.top)

    repeats = Counter(shape(line) for line in lines if line.in_margin)
    numbering = re.compile(r"(?i)(?:page )?\d+(?: ?(?:of|/) ?\d+)?")
    return [
        line
        for line in lines
        if not (line.in_margin and (repeats[shape(line)] > 1 or numbering.fullmatch(line.text)))
    ]
