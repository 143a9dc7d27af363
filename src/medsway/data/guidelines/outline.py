"""Turns the elements of a file in any format into blocks, each with its headings and lead-ins."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any, Literal

from medsway.core.errors import MedswayError
from medsway.data.guidelines.characters import UNREAD, unread, with_unread_symbols
from medsway.files.rows import cell_text

MAX_ELEMENTS = 20_000
MAX_COLUMNS = 30
MAX_DEPTH = 10
MAX_TITLE = 120
LIST_MARKER = re.compile(
    r"\s*(?:[•●▪■◦○‣·\x95\uf0a7\uf0b7]\s*|(?:[-*–]|\d{1,2}[.)]|\(?[a-h]\))\s+)"
)
"""A bullet or a number that opens a list item, where a file holds it as text."""

_INFORMAL_LEVEL = 100
"""The level of a line that only looks like a heading. It lies beneath every real heading."""
_HEAD_ELEMENTS = 8
_FIELD_LABELS = {
    "title": r"title:",
    "organisation": r"(?:organi[sz]ation|issued by|publisher):",
    "version": r"version(?::|(?= \d))",
    "date": r"(?:date|published|approved|issued|effective(?: date)?):",
}
_INSTITUTION = re.compile(r"\b(?:Hospitals?|Trust|NHS|Clinic|Cent(?:er|re)|Health|University)\b")
_ICON = re.compile(rf"^{re.escape(unread('picture'))} ?(?=[A-Z])")
_SENTENCE_END = re.compile(r"[.!,;](?:[⁰¹²³⁴-⁹⁻]|\[[^]]*\])*$")
_LAST_SENTENCE = re.compile(r"(?<=[a-z)]{2}[.!?]) (?=[A-Z][^.!?]*$)")


@dataclass(frozen=True)
class Element:
    """One piece of a document, in the form that the reader of every format gives."""

    kind: Literal["heading", "paragraph", "item", "header", "row", "aside", "gap"]
    text: str = ""
    """A paragraph keeps its line breaks. For a gap, this says what could not be read."""
    level: int = 0
    """The rank of a heading, or how deeply an item is nested. Only the order matters."""
    bold: bool = False
    cells: tuple[str, ...] = ()
    """The cells of a table's header or row."""
    inner: tuple["Element", ...] = ()
    """The content of an aside: a text box or a footnote, which interrupts nothing around it."""


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise MedswayError(f"a table has more columns than the limit of {MAX_COLUMNS}")


def is_banner(row: Sequence[str]) -> bool:
    """Whether one cell spans the row."""
    return len(row) > 1 and len(set(row)) == 1


def table_elements(rows: Sequence[tuple[str, ...]], headers: int = 1) -> Iterator[Element]:
    """The elements of a table whose first `headers` rows, and at least one, are its header.

    A banner across the table becomes a paragraph, and so the lead-in of the rows beneath it.
    """
    named = [n for n, row in enumerate(rows) if any(row) and not is_banner(row)]
    top = [n for n in named if n < headers or n == named[0]]
    columns = zip_longest(*(rows[n] for n in top), fillvalue="")
    header = tuple(" ".join(dict.fromkeys(column)) for column in columns)
    has_header = False
    for number, row in enumerate(rows):
        if is_banner(row) and row[0]:
            yield Element("paragraph", row[0])
            has_header = False
        elif any(row) and top == named:  # With no rows under its header, it is text side by side.
            yield Element("paragraph", "; ".join(row))
        elif any(row) and number not in top:
            if not has_header:
                yield Element("header", cells=header)
            yield Element("row", cells=row)
            has_header = True


def _tidy(text: str) -> str:
    text = with_unread_symbols(cell_text(text)).replace("\xad", "").replace("\u2011", "-")
    return _ICON.sub("", " ".join(text.split()))


def _looks_like_heading(text: str, bold: bool) -> bool:
    if len(text) > MAX_TITLE or _SENTENCE_END.search(text):
        return False
    return bold or text.isupper() or text.endswith(":") or len(text.split()) <= 4


def _take_fields(line: str, found: dict[str, str]) -> bool:
    """Whether the line is like `Version: 2` or `A Hospital | Version 2`. If so, fills `found`."""
    parts = [part.strip() for part in line.split("|")]
    named = {
        field: value[1].strip("'\" ")
        for part in reversed(parts)
        for field, name in _FIELD_LABELS.items()
        if (value := re.fullmatch(rf"(?i){name} *(\S.*)", part))
    }
    if named and len(parts) > 1 and ":" not in parts[0] and _INSTITUTION.search(parts[0]):
        named["organisation"] = parts[0]
    for field, text in named.items():
        found[field] = found[field] or text[:MAX_TITLE]
    return bool(named)


def _tidied(
    elements: Sequence[Element], fields: dict[str, str], before: int = 0
) -> Iterator[Element]:
    """The elements with clean text, and with headings that were typed in a paragraph split off.

    The title, version and date among the first lines are moved to `fields`. `before` is the number
    of elements that precede these.
    """
    for number, element in enumerate(elements, before):
        if element.kind == "aside":
            *inner, last = [*_tidied(element.inner, fields, number)] or [Element("paragraph")]
            # A box that ends in a heading is a banner over what follows it.
            if last.kind == "heading" or (last.bold and _looks_like_heading(last.text, bold=True)):
                yield from (*inner, last)
            elif last != Element("paragraph"):
                yield Element("aside", inner=(*inner, last))
            continue
        if element.kind in ("header", "row"):
            if any(cells := tuple(map(_tidy, element.cells))):
                yield Element(element.kind, cells=cells)
            continue
        lines = [line for line in map(_tidy, element.text.split("\n")) if line]
        if element.kind != "gap" and not UNREAD.sub("", "".join(lines)).strip():
            continue
        if number < _HEAD_ELEMENTS:
            lines = [line for line in lines if not _take_fields(line, fields)]
        start = 0
        for end, line in enumerate(lines[:-1] if element.kind == "paragraph" else (), 1):
            opens = end == 1 or lines[end - 2].endswith(".")
            if opens and lines[end][0].isupper() and _looks_like_heading(line, bold=False):
                if earlier := lines[start : end - 1]:
                    yield Element("paragraph", " ".join(earlier))
                yield Element("paragraph", line)
                start = end
        if text := " ".join(lines[start:]):
            is_prose = element.kind == "heading" and len(text) > 2 * MAX_TITLE
            yield Element(
                "paragraph" if is_prose else element.kind, text, element.level, element.bold
            )


def _roles(elements: Sequence[Element]) -> Iterator[tuple[str, Element]]:
    """Each element with its role. A paragraph may turn out to be a lead-in or a heading."""
    flow = iter([element for element in elements if element.kind != "aside"][1:])
    for element in elements:
        after = next(flow, None) if element.kind != "aside" else None
        text, introduces = element.text, after is not None and after.kind in ("item", "header")
        if element.kind != "paragraph":
            yield element.kind, element
        elif introduces and not text.endswith(".") and (text.endswith(":") or not element.bold):
            *before, lead = _LAST_SENTENCE.split(text)
            yield from (("paragraph", Element("paragraph", part)) for part in before)
            yield "lead", Element("paragraph", lead)
        elif after is not None and _looks_like_heading(text, element.bold):
            yield "heading", Element("heading", text, _INFORMAL_LEVEL)
        else:
            yield "paragraph", element


def _with_empty_headings_as_text(
    roles: Iterator[tuple[str, Element]],
) -> Iterator[tuple[str, Element]]:
    """Makes a paragraph of a heading with nothing under it, which would otherwise be lost.

    Such a heading may be a rule, as in "Maximum 4 g daily".
    """
    text = [one for one in roles if one[0] != "gap"]
    for (role, element), (next_role, after) in pairwise([*text, ("heading", Element("heading"))]):
        is_empty = role == next_role == "heading" and after.level <= element.level
        if is_empty and (re.search(r"[a-z]\W+\d", element.text) or len(element.text.split()) > 4):
            yield "paragraph", Element("paragraph", element.text)
        else:
            yield role, element


def _blocks(elements: Sequence[Element], above: Sequence[Element] = ()) -> Iterator[dict[str, Any]]:
    """The paragraphs, items and rows, each with its headings and lead-ins.

    A lead-in belongs to the one list or table that follows it, and to nothing after that.
    """
    headings: list[Element] = []
    parents: list[Element] = []
    leads: list[str] = []
    header: tuple[str, ...] = ()
    previous = ""
    for role, element in _with_empty_headings_as_text(_roles(elements)):
        if role == "aside":
            yield from _blocks(element.inner, [*above, *headings][-MAX_DEPTH:])
            continue
        if previous != "lead" and role != "row" and not role == previous == "item":
            leads, parents = [], []
        previous = role
        if role == "heading":
            headings = [*(h for h in headings if h.level < element.level), element][-MAX_DEPTH:]
        elif role == "lead":
            leads, parents = [element.text], []
        elif role == "header":
            header = element.cells
        else:
            parents = [parent for parent in parents if parent.level < element.level][-MAX_DEPTH:]
            yield {
                "kind": role,
                "headings": [heading.text for heading in (*above, *headings)],
                "leads": [*leads, *(parent.text for parent in parents)],
                "text": element.text,
                "header": list(header) if role == "row" else [],
                "cells": list(element.cells),
            }
            parents += [element] if role == "item" else []


def _flattened(elements: Sequence[Element]) -> Iterator[Element]:
    for element in elements:
        yield from _flattened(element.inner) if element.kind == "aside" else [element]


def _gaps(elements: Sequence[Element]) -> Iterator[str]:
    """What could not be read, and under which heading."""
    place = "at the start"
    for element in elements:
        text = with_unread_symbols(" ".join([element.text, *element.cells]))
        if element.kind == "gap":
            yield element.text
        elif element.kind == "heading":
            place = f"under '{_tidy(text)}'"
        for what in UNREAD.findall(text):
            yield f"{'an' if what[0] in 'aeiou' else 'a'} {what} {place}"


def outline(elements: Sequence[Element], name: str) -> dict[str, Any]:
    """A guideline's title, organisation, version and date, its `blocks` and its unread `gaps`.

    Each block is a paragraph, a list item or a table row. It has the headings above it, the
    lead-ins of its list or table, and for a row the table's header.
    """
    if len(flat := list(_flattened(elements))) > MAX_ELEMENTS:
        raise MedswayError(f"it has more paragraphs and rows than the limit of {MAX_ELEMENTS:,}")
    check_columns(max((len(element.cells) for element in flat), default=0))
    fields = dict.fromkeys(_FIELD_LABELS, "")
    body = list(_tidied(elements, fields))
    first = body[0] if len(body) > 1 else Element("row")
    if first.kind in ("heading", "paragraph") and not re.search(r"[.:]$|^\d+\. ", first.text):
        siblings = [e for e in body[1:] if e.kind == "heading" and e.level <= first.level]
        fields["title"] = fields["title"] or first.text[:MAX_TITLE]
        # A first heading with others of its rank heads a section, and must stay above its text.
        if fields["title"] == first.text and not siblings:
            body = body[1:]
        elif fields["title"] == first.text:
            fields["title"] = ""
    if not (blocks := list(_blocks(body))):
        raise MedswayError("the file is empty, or has nothing but headings")
    title = fields["title"] or re.sub(r"[_-]+", " ", name)
    gaps = list(dict.fromkeys(_gaps(flat)))
    return fields | {"title": title, "blocks": blocks, "gaps": gaps}
