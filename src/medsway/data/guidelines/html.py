"""The elements of a guideline in HTML, to which Markdown and Word files are converted."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TypeAlias

from lxml.html import HtmlElement, HTMLParser, fragment_fromstring

from medsway.core.errors import MedswayError
from medsway.data.guidelines.characters import UNDERLINED, lowered, raised, symbol, unread
from medsway.data.guidelines.outline import MAX_ELEMENTS, Element, check_columns, table_elements

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_STRUCK = ("s", "strike", "del")
_UNSEEN = ("style", "script")
_UNSEEN_STYLE = re.compile(r"(?i)line-through|display: *none")
_FONT = re.compile(r"""(?i)(?<![\w-])font-family:[ '"]*([^,;'"]+)""")
_PICTURES = ("img", "svg")
_BLOCK_TAGS = (
    *_HEADINGS,
    *("p", "div", "section", "aside", "blockquote", "pre", "hr", "center", "details", "summary"),
    *("figure", "figcaption", "ul", "ol", "li", "dl", "dt", "dd", "table", "caption"),
)
TAGS = (
    *(*_BLOCK_TAGS, *_STRUCK, *_UNSEEN, *_PICTURES),
    *("a", "abbr", "b", "br", "code", "em", "font", "i", "ins", "mark", "small", "span", "strong"),
    *("sub", "sup", "u", "html", "body", "thead", "tbody", "tfoot", "tr", "td", "th"),
)
TOO_DEEP = "its lists, tables or marks such as ** are nested too deeply"
_NOTE = re.compile(r"(?:foot|end)note-\d+")

_Piece: TypeAlias = HtmlElement | str


def html_elements(html: str) -> list[Element]:
    # Converters put html and body tags around each table. U+FFFE and U+FFFF are not valid text.
    html = re.sub("(?i)</?(?:html|body)\\b[^<>]*>|[\ufffe\uffff]", "", html)
    parser = HTMLParser(remove_comments=True, remove_pis=True)
    root = fragment_fromstring(html, create_parent="div", parser=parser)
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise MedswayError(TOO_DEEP)
    for node in list(root.iterdescendants()):
        if node.tag in (*_STRUCK, *_UNSEEN) or _UNSEEN_STYLE.search(node.get("style", "")):
            node.drop_tree()
    _place_notes(root)
    return list(_elements(root, 0))


def _place_notes(root: HtmlElement) -> None:
    """Moves each footnote from the end of the document to the paragraph or table that cites it."""
    notes = {li.get("id"): li for li in root.iter("li") if _NOTE.fullmatch(li.get("id", ""))}
    for link in reversed(root.xpath("//sup/a[starts-with(@href, '#')]")):
        if (note := notes.pop(link.get("href")[1:], None)) is None:
            continue
        for back in note.xpath(".//a[@href = $mark]", mark=f"#{link.get('id')}"):
            back.drop_tree()
        note.tag = "aside"
        for part in note.xpath("p | .//li[not(p)]") or [note]:
            part.text = f"{link.text} {part.text or ''}"
        blocks = [*link.iterancestors("table")][-1:] or [*link.iterancestors(*_BLOCK_TAGS)]
        if blocks[0].tag == "li" or blocks[0] is root:
            blocks[0].append(note)
        else:
            blocks[0].addnext(note)


def _pieces(node: HtmlElement) -> Iterator[_Piece]:
    yield node.text or ""
    for child in node:
        yield from (child, child.tail or "")


def _is_block(piece: _Piece) -> bool:
    return not isinstance(piece, str) and next(piece.iter(*_BLOCK_TAGS), None) is not None


def _text(piece: _Piece) -> str:
    if isinstance(piece, str):
        return piece
    if piece.tag in _PICTURES:
        return unread("picture")
    if piece.tag == "input":
        return "☒" if "checked" in piece.attrib else "☐"
    text = "".join(map(_text, _pieces(piece)))
    family = _FONT.search(piece.get("style", ""))
    if font := family[1].strip() if family else piece.get("face"):
        text = "".join(symbol(font, character) for character in text)
    style = re.search(r"vertical-align: *(sup|sub)", piece.get("style", ""))
    match style[1] if style else piece.tag:
        case "br":
            return "\n"
        case "sup":
            return raised(text)
        case "sub":
            return lowered(text)
        case "u" if text.strip() in UNDERLINED:
            return text.replace(text.strip(), UNDERLINED[text.strip()])
    return text


def _is_bold(pieces: Iterable[_Piece]) -> bool:
    return all(
        not piece.strip(" :\n")
        if isinstance(piece, str)
        else piece.tag in ("b", "strong") or _is_bold(_pieces(piece))
        for piece in pieces
    )


def _elements(node: HtmlElement, depth: int) -> Iterator[Element]:
    """The elements within a node. `depth` is the number of list items around it."""
    if node.tag == "table":
        yield from _table(node)
        return
    for is_block, group in groupby(_pieces(node), _is_block):
        pieces = list(group)
        if is_block:
            yield from (e for p in pieces if not isinstance(p, str) for e in _block(p, depth))
        elif (text := "".join(map(_text, pieces))).strip():
            # Numbered clauses are often styled as headings, and so is Markdown above a rule.
            if node.tag in _HEADINGS and not text.rstrip().endswith("."):
                yield Element("heading", text, _HEADINGS.index(node.tag) + 1)
            else:
                yield Element("item" if depth else "paragraph", text, depth, _is_bold(pieces))


def _block(node: HtmlElement, depth: int) -> Iterator[Element]:
    if node.tag == "aside":
        yield Element("aside", inner=tuple(_elements(node, 0)))
    else:
        yield from _elements(node, depth + (node.tag == "li"))


def _table(table: HtmlElement) -> Iterator[Element]:
    for caption in table.xpath("caption"):
        yield from _elements(caption, 0)
    rows = [row.xpath("td | th") for row in table.xpath("tr | */tr")]
    if all(len(row) == 1 and row[0].tag == "td" for row in rows):  # It frames ordinary text.
        yield from (element for row in rows for element in _elements(row[0], 0))
        return
    asides = table.xpath(".//aside")
    for aside in asides:
        aside.drop_tree()
    headers = next((n for n, row in enumerate(rows) if any(c.tag == "td" for c in row)), 0)
    if rows[0] and any(_span(cell, "colspan") > 1 for cell in rows[0]):  # It has subheadings.
        headers = max(headers, *(_span(cell, "rowspan") for cell in rows[0]))
    yield from table_elements(_grid(rows), headers)
    yield from (element for aside in asides for element in _block(aside, 0))


def _span(cell: HtmlElement, name: str) -> int:
    span = cell.get(name, "")
    return max(int(span[:9]), 1) if span.isdecimal() else 1


def _grid(rows: list[list[HtmlElement]]) -> list[tuple[str, ...]]:
    """The text of a table's cells. A merged cell repeats in each row and column that it covers."""
    grid: list[dict[int, str]] = [{} for _ in rows[: MAX_ELEMENTS + 1]]
    for number, row in enumerate(rows[: len(grid)]):
        start = 0
        for cell in row:
            while start in grid[number]:
                start += 1
            check_columns(end := start + _span(cell, "colspan"))
            covered = dict.fromkeys(range(start, end), _cell_text(cell))
            for cells in grid[number : number + _span(cell, "rowspan")]:
                cells.update(covered)
    return [tuple(cells.get(n, "") for n in range(max(cells, default=-1) + 1)) for cells in grid]


def _cell_text(cell: HtmlElement) -> str:
    """All the text of a cell. Numbers on two lines get a semicolon, so as not to read as one."""
    lines = [f"{', '.join(e.cells)};" if e.cells else e.text.strip() for e in _elements(cell, 0)]
    return re.sub(r"(?<=\d) *\n\s*(?=\d)", "; ", "\n".join(lines)).removesuffix(";")
