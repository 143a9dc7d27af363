"""Rewrites Word's markup in the simple forms that Mammoth converts faithfully.

Mammoth handles the structure: tracked changes, content controls, tables and footnotes. But it
ignores what a style says, shows hidden text, reads the font Symbol as Latin letters, and drops
equations, simple fields and some text boxes without saying where.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import cache
from typing import TypeAlias

from lxml import etree

from medsway.data.guidelines.characters import is_private, lowered, raised, symbol, unread
from medsway.data.guidelines.outline import MAX_DEPTH
from medsway.data.guidelines.word.fields import show_fields
from medsway.data.guidelines.word.nodes import (
    Node,
    W,
    add,
    become_text,
    find,
    local_name,
    remove,
    value_of,
)
from medsway.data.guidelines.word.numbering import Numbering

_Properties: TypeAlias = Mapping[str, Mapping[str, str]]
"""The attributes of each property of a run or a paragraph, such as `rFonts`, by local names."""

STYLE_MAP = "\n".join(
    [
        *(f"p.Heading{n} => h{min(n + 1, 6)}:fresh" for n in range(10)),
        *(f"p.Item{n} => {'ul > li > ' * n}ul > li:fresh" for n in range(MAX_DEPTH)),
        "table.Box => aside:fresh > table:fresh",
        "u => u",
    ]
)

_WRAPPERS = ("fldSimple", "dir", "bdo", "ruby", "rubyBase")
_UNSEEN = (
    *("rt", "rubyPr", "fldData", "permStart", "permEnd", "customXmlPr", "smartTagPr", "tblPrEx"),
    *("bookmarkStart", "background", "separator", "continuationSeparator", "commentReference"),
)
_UNSEEN_END = (
    "w:pPr/w:rPr[w:del or w:moveFrom or (w:vanish[not(@w:val = '0')] and not(w:specVanish))]"
)
"""Finds a deleted or hidden paragraph mark, which joins a paragraph to the next one. A heading
that is set in the line also has one, and is not joined."""
_CHARACTERS = {"tab": " ", "ptab": " ", "noBreakHyphen": "-"}
_LEFT_TO_MAMMOTH = {
    *("rPr", "r", "fldChar", "instrText", "softHyphen", "lastRenderedPageBreak"),
    *("footnoteReference", "footnoteRef", "endnoteReference", "endnoteRef"),
}
_DRAWINGS = ("drawing", "pict", "object")
_FLOATS = ".//*[local-name() = 'anchor' or contains(@style, 'position:absolute')]"
_IMAGES = ("{*}blip", "{*}imagedata", "{*}chart", "{*}relIds", "{*}OLEObject", "{*}textpath")
_LEAST_SHIFT = 3
"""In half points. Text that is moved less than this from its line is neither raised nor lowered."""


class Styles:
    """A document's styles, fonts and lists. A hospital's own styles are based on Word's."""

    def __init__(self, parts: Sequence[Node]) -> None:
        self._by_id = {s.get(f"{W}styleId"): s for part in parts for s in find(part, "w:style")}
        self.theme_fonts = {
            rank: font.get("typeface", "")
            for part in parts
            for rank in ("major", "minor")
            for font in part.iterfind(f"{{*}}themeElements/*/{{*}}{rank}Font/{{*}}latin")
        }
        self.numbering = Numbering(parts)
        self.lineage = cache(self._lineage)

    def _lineage(self, name: str) -> list[Node]:
        """The style, after those that it is based on."""
        found: list[Node] = []
        while name in self._by_id and len(found) < MAX_DEPTH:
            found.insert(0, self._by_id[name])
            name = value_of(found[0], "w:basedOn")
        return found


def _run_properties(sources: Sequence[Node], theme_fonts: Mapping[str, str]) -> _Properties:
    """The merged properties of styles and runs. A later source overrides an earlier one."""
    found: dict[str, dict[str, str]] = {}
    for node in (node for source in sources for node in source.iterfind(f"{W}rPr/*")):
        own = {local_name(name): value for name, value in node.items()}
        if local_name(node) == "rFonts":  # Each script keeps its font, until a theme takes it over.
            themed = {
                name.removesuffix("Theme"): theme_fonts.get(font[:5], "")
                for name, font in own.items()
                if name.endswith("Theme")
            }
            own = found.get("rFonts", {}) | own | themed
        found[local_name(node)] = own
    return found


def _is_on(properties: _Properties, *names: str) -> bool:
    values = (properties[name].get("val") for name in names if name in properties)
    return any(value not in ("0", "false", "off", "none") for value in values)


def _is_unseen(properties: _Properties) -> bool:
    return _is_on(properties, "strike", "dstrike", "vanish")


def simplify(part: Node, styles: Styles) -> list[str]:
    """Rewrites the part in place, and returns what it has left out."""
    etree.strip_elements(part, *(W + name for name in _UNSEEN))
    for node in find(part, ".//w:del[w:r or m:r] | .//w:moveFrom[w:r] | .//w:tc[*/w:cellDel]"):
        remove(node)
    for node in list(part.iter("{*}AlternateContent")):
        # Of several versions, the newest with a text box is read, or else the simplest.
        versions = find(node, "*[.//w:txbxContent]") or list(node)[::-1]
        node[:] = list(versions[0]) if versions else []
    show_fields(part)
    etree.strip_tags(part, "{*}AlternateContent", *(W + name for name in _WRAPPERS))
    for equation in find(part, ".//m:oMathPara | .//m:oMath[not(parent::m:oMathPara)]"):
        become_text(equation, _equation_text(equation), "r/t")
    for node in find(part, ".//w:altChunk | .//w:subDoc"):
        become_text(node, unread("document"), "p/r/t" if local_name(node) == "altChunk" else "r/t")
    for skipped in find(part, ".//w:tr/w:trPr/w:gridBefore"):
        row = find(skipped, "../..")[0]
        add(cell := add(row, "tc"), "tcPr/gridSpan", value_of(skipped, "."))
        row.insert(0, cell)
    for cell in find(part, ".//w:tc[w:tcPr/w:hMerge[not(@w:val = 'restart')]]"):
        for before in find(cell, "preceding-sibling::w:tc[1]"):  # It repeats across the merge.
            cell[:] = deepcopy(list(before))
    return [gap for one in list(part.iter(f"{W}p")) for gap in _simplify_paragraph(one, styles)]


def _simplify_paragraph(paragraph: Node, styles: Styles) -> Iterator[str]:
    """Rewrites the paragraph in place, and yields what it has left out."""
    lineage = styles.lineage(value_of(paragraph, "w:pPr/w:pStyle"))
    names = "\n".join(value_of(style, "w:name") for style in reversed(lineage))
    if re.match(r"(?i)toc (?:\d|heading)", names):
        paragraph.clear()
        yield "the table of contents"
        return
    runs = [r for r in paragraph.iter(f"{W}r") if next(r.iterancestors(f"{W}p")) is paragraph]
    formats = [
        _run_properties(
            [*lineage, *styles.lineage(value_of(run, "w:rPr/w:rStyle")), run], styles.theme_fonts
        )
        for run in runs
    ]
    shifts = [_shift(own) for own in formats]
    lengths = [len("".join(run.itertext(f"{W}t"))) for run in runs]
    line = max(zip(lengths, shifts, strict=True), default=(0, 0.0))[1] if all(shifts) else 0
    boxes = [
        box
        for run, own, shift in zip(runs, formats, shifts, strict=True)
        for box in _simplify_run(run, own, shift - line)
    ]
    for box in reversed(boxes):
        paragraph.addnext(box)
    is_joined = find(paragraph, _UNSEEN_END)
    list_id, level = _list_of([*lineage, paragraph])
    number = "" if is_joined else styles.numbering.next(list_id, level)
    # A label is kept if it has a word, as in "Day 2", or is all that a table's cell holds.
    is_alone = not any(lengths) and find(paragraph, "parent::w:tc[count(w:p) = 1]")
    if number and (is_alone or re.search(r"[^\W\d]{2}", re.sub(r"(?i)\b[ivx]+\b", "", number))):
        become_text(label := add(paragraph, "r"), f"{number} ", "r/t")
        paragraph.insert(0, label)
    elif number and any(lengths):
        yield "the automatic numbers of lists and headings"
    for old in find(paragraph, "w:pPr"):
        remove(old)
    add(own := add(paragraph, "pPr"), "pStyle", _role(names, list_id, level))
    if is_joined:
        add(own, "rPr/del")


def _list_of(sources: Sequence[Node]) -> tuple[int, int]:
    """The id of the paragraph's list, which is 0 for none, and its level in that."""

    def last(name: str) -> int:
        values = (value_of(source, f"w:pPr/w:numPr/w:{name}") for source in reversed(sources))
        return int(next(filter(None, values), 0))

    return last("numId"), last("ilvl")


def _role(names: str, list_id: int, level: int) -> str:
    """The paragraph's style in `STYLE_MAP`."""
    if heading := re.search(r"(?im)^(?:title|heading (\d))$", names):
        return f"Heading{heading[1] or 0}"
    styled = re.search(r"(?im)^list (?:bullet|number)(?: ([1-9]))?$", names)
    if styled and styled[1]:
        return f"Item{int(styled[1]) - 1}"
    return f"Item{level}" if styled or list_id else "Plain"


def _shift(properties: _Properties) -> float:
    """How far a run is moved up, in half points. The strict format gives points."""
    value = properties.get("position", {}).get("val", "0")
    return float(value.removesuffix("pt")) * (2 if value.endswith("pt") else 1)


def _simplify_run(run: Node, properties: _Properties, shift: float) -> list[Node]:
    """Rewrites the run's text as Word shows it, and returns the boxes that float beside it."""
    if _is_unseen(properties):
        run.clear()
        return []
    boxes: list[Node] = []
    for child in list(run):
        name = local_name(child)
        if name in _DRAWINGS:
            boxes += _drawing(child)
        elif name in ("br", "cr"):
            child.tag = f"{W}br"
            child.attrib.clear()
        elif name == "rPr":
            remove(child)
        elif name not in _LEFT_TO_MAMMOTH or child.find(f".//{W}ddList") is not None:
            become_text(child, _run_text(child, properties.get("rFonts", {})))
    own = add(run, "rPr")
    alignment = properties.get("vertAlign", {}).get("val", "baseline")
    if alignment == "baseline" and abs(shift) >= _LEAST_SHIFT:
        alignment = "superscript" if shift > 0 else "subscript"
    if not find(run, "w:footnoteReference | w:endnoteReference"):
        add(own, "vertAlign", alignment)
    for name in ("b", "u"):
        if _is_on(properties, name):
            add(own, name, "single" if name == "u" else "")
    return boxes


def _run_text(node: Node, fonts: Mapping[str, str]) -> str:
    if local_name(node) == "t":
        return "".join(
            symbol(fonts.get("ascii" if c.isascii() or is_private(c) else "hAnsi", ""), c)
            for c in node.text or ""
        )
    if local_name(node) == "sym":
        return symbol(node.get(f"{W}font", ""), chr(int(node.get(f"{W}char", "FFFD"), 16)))
    if entries := find(node, ".//w:ddList/w:listEntry"):  # A form's drop-down list.
        return value_of(entries[int(value_of(node, ".//w:ddList/w:result") or 0)], ".")
    return _CHARACTERS.get(local_name(node), unread("part"))


def _drawing(drawing: Node) -> Iterator[Node]:
    """A table of the style `Box` for each of its text boxes. A picture is marked where it is."""
    contents = [list(box) for box in find(drawing, ".//w:txbxContent")]
    floats = bool(find(drawing, _FLOATS))
    for content in contents:
        yield _box(content)
    has_picture = next(drawing.iter(*_IMAGES), None) is not None
    if has_picture and floats:
        become_text(mark := etree.Element(f"{W}p"), unread("picture"), "p/r/t")
        yield _box([mark])
    in_line = not floats and (has_picture or not contents)
    become_text(drawing, unread("picture") if in_line else "" if floats else " ")


def _box(content: Sequence[Node]) -> Node:
    table = etree.Element(f"{W}tbl")
    add(table, "tblPr/tblStyle", "Box")
    add(table, "tr/tc").extend(content)
    return table


def _equation_text(node: Node) -> str:
    """An equation on one line, as far as it holds only powers, indices, fractions and brackets."""
    name = local_name(node)
    if name.endswith("Pr") or (name == "r" and _is_unseen(_run_properties([node], {}))):
        return ""
    parts = [_equation_text(child) for child in node if not local_name(child).endswith("Pr")]
    match name:
        case "t":
            return node.text or ""
        case "sup":
            return raised("".join(parts))
        case "sub":
            return lowered("".join(parts))
        case "f":
            return "({})".format("/".join(p if p.isalnum() else f"({p})" for p in parts))
        case "d":
            opening, between, closing = (
                value_of(node, f"m:dPr/m:{sign}") if find(node, f"m:dPr/m:{sign}") else usual
                for sign, usual in (("begChr", "("), ("sepChr", "|"), ("endChr", ")"))
            )
            return opening + between.join(parts) + closing
        case "oMathPara":
            return "; ".join(parts)
        case "oMath" | "r" | "ins" | "e" | "num" | "den" | "sSup" | "sSub" | "sSubSup":
            return "".join(parts)
    return unread("equation")
