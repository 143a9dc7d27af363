"""The elements of a PDF guideline. A PDF holds only placed letters, so they are told by layout."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import pdfplumber
from pdfplumber.utils.clustering import cluster_objects

from medsway.core.errors import MedswayError
from medsway.data.guidelines.outline import MARKER, Element, is_banner, table_elements
from medsway.data.guidelines.pdf_letters import Shape, as_seen

MAX_PAGES = 200

_MARGIN = 0.09
"""The share of a page's height, at the top and the bottom, that may hold running heads."""
_COLUMN_GAP = 0.9
"""Words that lie further apart than this many times their size are in different columns."""
_LONGEST_CELL = 60


@dataclass(frozen=True)
class _Span:
    text: str
    left: float
    right: float


@dataclass(frozen=True)
class _Line:
    """A line of text, or a whole table, or with neither a part that cannot be read."""

    page: int
    top: float
    spans: tuple[_Span, ...] = ()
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


def _unwrapped(text: str) -> str:
    return re.sub(r"(?<=\w-)\n", "", text).replace("\n", " ")


def _ruled(table: Any) -> tuple[tuple[str, ...], ...]:
    """A merged cell repeats in each row and column that it covers."""
    texts = {
        box: _unwrapped(text or "")
        for row, words in zip(table.rows, table.extract(x_tolerance_ratio=0.15), strict=True)
        for box, text in zip(row.cells, words, strict=True)
        if box
    }
    lefts, tops = (sorted({box[side] for box in texts}) for side in (0, 1))

    def at(x: float, y: float) -> str:
        return next((t for b, t in texts.items() if b[0] <= x < b[2] and b[1] <= y < b[3]), "")

    return tuple(tuple(at(x, y) for x in lefts) for y in tops)


def _has_ruled_rows(table: Any) -> bool:
    """Not where rules part only the header from a body that may hold several rows."""
    several = "\n" in (table.extract()[-1][0] or "")
    return len(table.columns) > 1 and len(table.rows) > (2 if several else 1)


def _line(page: Any, words: list[Shape], dots: Sequence[Shape], rules: Sequence[Shape]) -> _Line:
    first = words[0]
    crossing = [rule["x0"] for rule in rules if rule["top"] < first["top"] + 3 < rule["bottom"]]
    # Browsers draw a bullet as a shape, where other programs write it as a letter.
    bulleted = any(
        first["top"] < dot["top"] < first["bottom"] and 0 < first["x0"] - dot["x1"] < 30
        for dot in dots
    )
    letters = [letter for word in words for letter in word["chars"] if letter["text"].isalpha()]
    size = Counter(round(c["size"], 1) for c in letters or first["chars"]).most_common(1)[0][0]
    spans: list[_Span] = []
    for word in words:
        marked = len(spans) == 1 and re.fullmatch(r"[\d.)]{2,6}|\W|\(?[a-ho]\)?", spans[0].text)
        close = spans and (marked or word["x0"] - spans[-1].right < _COLUMN_GAP * size)
        if close and not any(spans[-1].right <= x <= word["x0"] for x in crossing):
            spans[-1] = _Span(f"{spans[-1].text} {word['text']}", spans[-1].left, word["x1"])
        else:
            spans.append(_Span(word["text"], word["x0"], word["x1"]))
    return _Line(
        page.page_number,
        first["top"],
        tuple(spans),
        size,
        bold=bool(letters) and all(re.search("(?i)bold|bx|B$", c["fontname"]) for c in letters),
        bulleted=bulleted,
        in_margin=not _MARGIN < first["top"] / page.height < 1 - _MARGIN,
        first_word=first["x1"] - first["x0"],
    )


def _page_lines(whole: Any) -> list[_Line]:
    if not whole.chars and whole.images:
        return [_Line(whole.page_number, 0)]
    page = as_seen(whole)
    tables = list(filter(_has_ruled_rows, page.find_tables()))
    lines = [_Line(page.page_number, table.bbox[1], table=_ruled(table)) for table in tables]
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


def _without_running_heads(lines: list[_Line]) -> list[_Line]:
    def shape(line: _Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.top)

    repeats = Counter(shape(line) for line in lines if line.in_margin)
    numbering = re.compile(r"(?i)(?:page )?\d+(?: ?(?:of|/) ?\d+)?")
    return [
        line
        for line in lines
        if not (line.in_margin and (repeats[shape(line)] > 1 or numbering.fullmatch(line.text)))
    ]


def _row_starts(lines: Sequence[_Line], named: list[int], columns: int) -> list[int] | None:
    """Where each row starts, given the lines that have text in the first column.

    Cells that wrap are either centred on that line, or hang from it.
    """
    starts = [0]
    for anchor in named:
        end = 2 * lines[anchor].top - lines[min(starts[-1], anchor)].top
        starts.append(sum(line.top < end + 2 for line in lines))
    if starts[-1] == len(lines) and all(s <= n for s, n in zip(starts, named, strict=False)):
        return starts[:-1]
    return named if all(len(lines[n].spans) == columns for n in [0, *named]) else None


def _edges(spans: list[_Span], columns: int) -> list[float]:
    """Where each column starts: after white space that runs down the whole table.

    Justified text has such gaps by chance, so of too many, those at which most cells start count.
    """
    starting: Counter[float] = Counter()
    edge = right = -1.0
    for span in sorted(spans, key=lambda span: span.left):
        edge = span.left if span.left > right else edge
        starting[edge] += span.left < edge + 1
        right = max(right, span.right)
    ranked = starting.most_common()
    clear = len(ranked) > columns and ranked[columns - 1][1] > ranked[columns][1]
    return sorted(edge for edge, _ in ranked[: columns if clear else None])


def _grid(lines: Sequence[_Line]) -> tuple[tuple[str, ...], ...]:
    """The cells of a table with no rules between its rows. Empty where they are in doubt."""
    edges = _edges([span for line in lines[1:] for span in line.spans], len(lines[0].spans))
    cells = [
        {
            column: " ".join(span.text for span in spans)
            for column, spans in groupby(line.spans, lambda span: bisect(edges, span.left) - 1)
        }
        for line in lines
    ]
    # A header may be centred above cells that are not, so it goes by its order.
    cells[0] = dict(enumerate(span.text for span in lines[0].spans))
    named = [number for number, row in enumerate(cells) if 0 in row]
    if (
        len(cells[0]) != len(edges)
        or any(-1 in row for row in cells)
        or any(len(text) > _LONGEST_CELL for row in cells for text in row.values())
        or sum(cells[number][0][0].islower() for number in named) not in (0, len(lines) - 1)
        or not (lines[0].bold or all(len(span.text.split()) <= 4 for span in lines[0].spans))
        or not (starts := _row_starts(lines, named, len(edges)))
    ):
        return ()
    return tuple(
        tuple(
            _unwrapped("\n".join(row[column] for row in cells[start:end] if column in row))
            for column in range(len(edges))
        )
        for start, end in pairwise([*starts, len(lines)])
    )


def _with_unruled_tables(lines: list[_Line]) -> Iterator[_Line]:
    groups: list[list[_Line]] = []
    for line in lines:
        top = groups[-1][0] if groups else line
        in_table = groups and len(top.spans) > 1 and line.spans and line.page == top.page
        if in_table and (len(line.spans) > 1 or line.spans[0].left > top.spans[0].right):
            groups[-1].append(line)
        else:
            groups.append([line])
    for top, *rest in groups:
        if not rest:
            yield top
        elif cells := _grid([top, *rest]):
            yield _Line(top.page, top.top, table=cells)
        elif all(line.size <= rest[-1].size + 0.4 for line in [top, *rest]):
            yield _Line(top.page, top.top)
        else:  # Without a heading that is among them, what follows would stand under a wrong one.
            raise MedswayError(
                f"page {top.page} is set in columns, whose reading order is in doubt. Use the "
                "Word file, or save it as Markdown"
            )


def _continues(last: _Line, line: _Line, right_edge: float) -> bool:
    """Whether a line is the rest of the one before, which had no room for its first word."""
    if not last.spans or line.bulleted or (last.size, last.bold) != (line.size, line.bold):
        return False
    full = last.spans[-1].right + line.first_word + line.size > right_edge
    ended = last.text.endswith((".", ":"))
    near = line.top - last.top < 2 * line.size if line.page == last.page else not ended
    # A wrapped line may open with a number or a dash, as in "in children under / 12. Avoid".
    if MARKER.match(line.text) and (ended or not full or not line.text[0].isdigit()):
        return False
    indented = line.spans[0].left > last.spans[0].left - 1
    return near and indented and (full or (line.text[0].islower() and not ended))


def _elements(lines: list[_Line]) -> list[Element]:
    text = [line for line in lines if line.spans]
    sizes = Counter(line.size for line in text for _ in line.text if not line.bold)
    body = sizes.most_common(1)[0][0] if sizes else 0
    right_edge = max((line.spans[-1].right for line in text), default=0)
    elements: list[Element] = []
    header: tuple[str, ...] = ()
    for last, line in zip([None, *lines], lines, strict=False):
        if line.table:
            rows = line.table
            if last and last.table and last.page < line.page and len(header) == len(rows[0]):
                resumed = list(table_elements([header, *(row for row in rows if row != header)]))
                elements += resumed[1:] if resumed and resumed[0].kind == "header" else resumed
            else:
                header = next((row for row in rows if not is_banner(row)), rows[0])
                elements += table_elements(rows)
        elif not line.spans:
            elements.append(Element("gap", f"a picture or a table in doubt on page {line.page}"))
        elif last and _continues(last, line, right_edge):
            joined = _unwrapped(f"{elements[-1].text}\n{line.text}")
            elements[-1] = replace(elements[-1], text=joined)
        elif line.size > body + 0.4 and not line.text.endswith("."):
            elements.append(Element("heading", line.text, -round(line.size * 2)))
        elif line.bulleted or (MARKER.match(line.text) and not line.bold):
            typed = None if line.bulleted else MARKER.match(line.text)
            item = line.text[typed.end() if typed else 0 :]
            elements.append(Element("item", item, round(line.spans[0].left / 10)))
        else:
            elements.append(Element("paragraph", line.text, bold=line.bold))
    return elements


def pdf_elements(path: Path) -> list[Element]:
    with pdfplumber.open(path) as pdf:
        if len(pdf.pages) > MAX_PAGES:
            raise MedswayError(f"it has {len(pdf.pages):,} pages; the limit is {MAX_PAGES}")
        pictured, lines = [], []
        for page in pdf.pages:
            pictured += [str(page.page_number)] if page.chars and page.images else []
            lines += _page_lines(page)
    pictures = sum(not line.spans and not line.table for line in lines)
    if pictures * 2 >= len({line.page for line in lines}):
        raise MedswayError(
            "it is a scan, or has no text. Use the Word file that it was made from, or run it "
            "through text recognition and proofread the doses"
        )
    for line in lines:
        if re.search(r"\(cid:\d+\)|\ufffd", f"{line.text}{line.table}"):
            raise MedswayError(f"page {line.page} has letters that its font does not name")
    elements = _elements(list(_with_unruled_tables(_without_running_heads(lines))))
    gap = Element("gap", f"a picture on page {', '.join(pictured)}")
    return [*elements, gap] if pictured else elements
