"""The elements of a PDF guideline: its lines, joined into headings, paragraphs and items."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pdfplumber

from medsway.core.errors import MedswayError
from medsway.data.guidelines.outline import LIST_MARKER, Element, is_banner, table_elements
from medsway.data.guidelines.pdf.lines import (
    Line,
    page_lines,
    unwrapped,
    without_running_heads,
)
from medsway.data.guidelines.pdf.unruled_tables import with_unruled_tables

MAX_PAGES = 200


def _continues(last: Line, line: Line, right_edge: float) -> bool:
    """Whether a line is the rest of the one before, which had no room for its first word."""
    if not last.spans or line.bulleted or (last.size, last.bold) != (line.size, line.bold):
        return False
    full = last.spans[-1].right + line.first_word + line.size > right_edge
    ended = last.text.endswith((".", ":"))
    near = line.top - last.top < 2 * line.size if line.page == last.page else not ended
    # A wrapped line may open with a number or a dash, as in "in children under / 12. Avoid".
    if LIST_MARKER.match(line.text) and (ended or not full or not line.text[0].isdigit()):
        return False
    indented = line.spans[0].left > last.spans[0].left - 1
    return near and indented and (full or (line.text[0].islower() and not ended))


def _elements(lines: list[Line]) -> list[Element]:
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
            joined = unwrapped(f"{elements[-1].text}\n{line.text}")
            elements[-1] = replace(elements[-1], text=joined)
        elif line.size > body + 0.4 and not line.text.endswith("."):
            elements.append(Element("heading", line.text, -round(line.size * 2)))
        elif line.bulleted or (LIST_MARKER.match(line.text) and not line.bold):
            typed = None if line.bulleted else LIST_MARKER.match(line.text)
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
            lines += page_lines(page)
    pictures = sum(not line.spans and not line.table for line in lines)
    if pictures * 2 >= len({line.page for line in lines}):
        raise MedswayError(
            "it is a scan, or has no text. Use the Word file that it was made from, or run it "
            "through text recognition and proofread the doses"
        )
    for line in lines:
        if re.search(r"\(cid:\d+\)|\ufffd", f"{line.text}{line.table}"):
            raise MedswayError(f"page {line.page} has letters that its font does not name")
    elements = _elements(list(with_unruled_tables(without_running_heads(lines))))
    gap = Element("gap", f"a picture on page {', '.join(pictured)}")
    return [*elements, gap] if pictured else elements
