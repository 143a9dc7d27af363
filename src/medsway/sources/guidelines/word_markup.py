"""Rewrites Word's markup in the simple forms that Mammoth converts faithfully.

Mammoth handles the structure: tracked changes, content controls, tables and footnotes. But it
ignores what a style says, shows hidden text, reads the font Symbol as Latin letters, and drops
equations, simple fields and some text boxes without saying where.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TypeAlias

from lxml import etree

from medsway.sources.guidelines.characters import is_private, lowered, raised, symbol, unread
from medsway.sources.guidelines.outline import MAX_DEPTH

Node: TypeAlias = etree._Element
_Properties: TypeAlias = Mapping[str, Mapping[str, str]]
"""The attributes of each property of a run or a paragraph, such as `rFonts`, by local names."""

_URIS = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "m": "http://schemas.openxmlformats.org/officeDocument/2006/math",
}
_STRICT_URIS = {
    "w": "http://purl.oclc.org/ooxml/wordprocessingml/main",
    "m": "http://purl.oclc.org/ooxml/officeDocument/math",
}
W, _M = (f"{{{uri}}}" for uri in _URIS.values())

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


def parse(xml: bytes) -> Node:
    """A part of the file. Word's 'strict' format differs here only in its namespaces."""
    for prefix, strict in _STRICT_URIS.items():
        xml = xml.replace(strict.encode(), _URIS[prefix].encode())
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(xml, parser)


def _name(node: Node | str) -> str:
    return str(etree.QName(node).localname)


def _find(node: Node, path: str) -> list[Node]:
    found: list[Node] = node.xpath(path, namespaces=_URIS)
    return found


def _value(node: Node, path: str) -> str:
    return str(node.xpath(f"string({path}/@*[local-name() = 'val'])", namespaces=_URIS))


def _add(parent: Node, path: str, value: str = "") -> Node:
    for name in path.split("/"):
        parent = etree.SubElement(parent, W + name)
    if value:
        parent.set(f"{W}val", value)
    return parent


def _remove(node: Node) -> None:
    if (parent := node.getparent()) is not None:
        parent.remove(node)


def _become_text(node: Node, text: str, path: str = "t") -> None:
    node.clear()
    first, _, rest = path.partition("/")
    node.tag = W + first
    (_add(node, rest) if rest else node).text = text


class Styles:
    """A hospital's template has styles of its own, which are based on Word's."""

    def __init__(self, parts: Sequence[Node]) -> None:
        self._by_id = {s.get(f"{W}styleId"): s for part in parts for s in _find(part, "w:style")}
        self.lineage = cache(self._lineage)

    def _lineage(self, name: str) -> list[Node]:
        """The style, after those that it is based on."""
        found: list[Node] = []
        while name in self._by_id and len(found) < MAX_DEPTH:
            found.insert(0, self._by_id[name])
            name = _value(found[0], "w:basedOn")
        return found


def _properties(sources: Sequence[Node], kind: str) -> _Properties:
    """A later source overrides an earlier one."""
    found: dict[str, dict[str, str]] = {}
    for node in (node for source in sources for node in source.iterfind(f"{W}{kind}/*")):
        own = {_name(name): value for name, value in node.items()}
        if _name(node) == "rFonts":  # Each script keeps its font, until a theme takes it over.
            themed = {name.removesuffix("Theme"): "" for name in own if name.endswith("Theme")}
            own = found.get("rFonts", {}) | own | themed
        found[_name(node)] = own
    return found


def _is_on(properties: _Properties, *names: str) -> bool:
    values = (properties[name].get("val") for name in names if name in properties)
    return any(value not in ("0", "false", "off", "none") for value in values)


def simplify(part: Node, styles: Styles) -> Node:
    etree.strip_elements(part, *(W + name for name in _UNSEEN))
    etree.strip_tags(part, *(W + name for name in _WRAPPERS))
    for node in _find(part, ".//w:del[w:r or m:r] | .//w:moveFrom[w:r] | .//w:tc[*/w:cellDel]"):
        _remove(node)
    for node in list(part.iter("{*}AlternateContent")):
        # Of several versions, the newest with a text box is read, or else the simplest.
        versions = _find(node, "*[.//w:txbxContent]") or list(node)[::-1]
        node[:] = list(versions[0]) if versions else []
    etree.strip_tags(part, "{*}AlternateContent")
    for equation in _find(part, ".//m:oMathPara | .//m:oMath[not(parent::m:oMathPara)]"):
        _become_text(equation, _linear(equation), "r/t")
    for node in _find(part, ".//w:altChunk | .//w:subDoc"):
        _become_text(node, unread("document"), "p/r/t" if _name(node) == "altChunk" else "r/t")
    for skipped in _find(part, ".//w:tr/w:trPr/w:gridBefore"):
        row = _find(skipped, "../..")[0]
        _add(cell := _add(row, "tc"), "tcPr/gridSpan", _value(skipped, "."))
        row.insert(0, cell)
    for paragraph in list(part.iter(f"{W}p")):
        _simplify_paragraph(paragraph, styles)
    return part


def _simplify_paragraph(paragraph: Node, styles: Styles) -> None:
    lineage = styles.lineage(_value(paragraph, "w:pPr/w:pStyle"))
    names = "\n".join(_value(style, "w:name") for style in reversed(lineage))
    if re.match(r"(?i)toc (?:\d|heading)", names):  # A table of contents.
        paragraph.clear()
        return
    runs = [r for r in paragraph.iter(f"{W}r") if next(r.iterancestors(f"{W}p")) is paragraph]
    formats = [
        _properties([*lineage, *styles.lineage(_value(run, "w:rPr/w:rStyle")), run], "rPr")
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
    role = _role(names, [*lineage, paragraph])
    is_joined = _find(paragraph, "w:pPr/w:rPr/*[self::w:del or self::w:moveFrom]")
    for old in _find(paragraph, "w:pPr"):
        _remove(old)
    _add(own := _add(paragraph, "pPr"), "pStyle", role)
    if is_joined:
        _add(own, "rPr/del")


def _role(names: str, sources: Sequence[Node]) -> str:
    """The paragraph's style in `STYLE_MAP`."""
    if heading := re.search(r"(?im)^(?:title|heading (\d))$", names):
        return f"Heading{heading[1] or 0}"
    lists = [_value(source, "w:pPr/w:numPr/w:numId") for source in reversed(sources)]
    levels = [_value(source, "w:pPr/w:numPr/w:ilvl") for source in reversed(sources)]
    listed = re.search(r"(?im)^list (?:bullet|number)(?: ([1-9]))?$", names)
    if listed and listed[1]:
        return f"Item{int(listed[1]) - 1}"
    if listed or next(filter(None, lists), "0") != "0":
        return f"Item{next(filter(None, levels), 0)}"
    return "Plain"


def _shift(properties: _Properties) -> float:
    """How far a run is moved up, in half points. The strict format gives points."""
    value = properties.get("position", {}).get("val", "0")
    return float(value.removesuffix("pt")) * (2 if value.endswith("pt") else 1)


def _simplify_run(run: Node, properties: _Properties, shift: float) -> list[Node]:
    """Leaves the run's text as it is seen, and returns what floats beside it."""
    if _is_on(properties, "strike", "dstrike", "vanish"):
        run.clear()
        return []
    boxes: list[Node] = []
    for child in list(run):
        name = _name(child)
        if name in _DRAWINGS:
            boxes += _drawing(child)
        elif name in ("br", "cr"):
            child.tag = f"{W}br"
            child.attrib.clear()
        elif name == "rPr":
            _remove(child)
        elif name not in _LEFT_TO_MAMMOTH or child.find(f".//{W}ddList") is not None:
            _become_text(child, _run_text(child, properties.get("rFonts", {})))
    own = _add(run, "rPr")
    alignment = properties.get("vertAlign", {}).get("val", "baseline")
    if alignment == "baseline" and abs(shift) >= _LEAST_SHIFT:
        alignment = "superscript" if shift > 0 else "subscript"
    if not _find(run, "w:footnoteReference | w:endnoteReference"):
        _add(own, "vertAlign", alignment)
    for name in ("b", "u"):
        if _is_on(properties, name):
            _add(own, name, "single" if name == "u" else "")
    return boxes


def _run_text(node: Node, fonts: Mapping[str, str]) -> str:
    if _name(node) == "t":
        return "".join(
            symbol(fonts.get("ascii" if c.isascii() or is_private(c) else "hAnsi", ""), c)
            for c in node.text or ""
        )
    if _name(node) == "sym":
        return symbol(node.get(f"{W}font", ""), chr(int(node.get(f"{W}char", "FFFD"), 16)))
    if entries := _find(node, ".//w:ddList/w:listEntry"):  # A form's drop-down list.
        return _value(entries[int(_value(node, ".//w:ddList/w:result") or 0)], ".")
    return _CHARACTERS.get(_name(node), unread("part"))


def _drawing(drawing: Node) -> Iterator[Node]:
    """A table of the style `Box` for each of its text boxes. A picture is marked where it is."""
    contents = [list(box) for box in _find(drawing, ".//w:txbxContent")]
    floats = bool(_find(drawing, _FLOATS))
    for content in contents:
        yield _box(content)
    has_picture = next(drawing.iter(*_IMAGES), None) is not None
    if has_picture and floats:
        _become_text(mark := etree.Element(f"{W}p"), unread("picture"), "p/r/t")
        yield _box([mark])
    in_line = not floats and (has_picture or not contents)
    _become_text(drawing, unread("picture") if in_line else "" if floats else " ")


def _box(content: Sequence[Node]) -> Node:
    table = etree.Element(f"{W}tbl")
    _add(table, "tblPr/tblStyle", "Box")
    _add(table, "tr/tc").extend(content)
    return table


def _linear(node: Node) -> str:
    """An equation on one line, as far as it holds only powers, indices, fractions and brackets."""
    name = _name(node)
    if name.endswith("Pr"):
        return ""
    parts = [_linear(child) for child in node if not _name(child).endswith("Pr")]
    match name:
        case "t":
            return node.text or ""
        case "sup":
            return raised("".join(parts))
        case "sub":
            return lowered("".join(parts))
        case "f":
            return "({})".format("/".join(p if p.isalnum() else f"({p})" for p in parts))
        case "d" if not _find(node, "m:dPr/m:begChr | m:dPr/m:endChr"):
            return f"({', '.join(parts)})"
        case "oMathPara":
            return "; ".join(parts)
        case "oMath" | "r" | "ins" | "e" | "num" | "den" | "sSup" | "sSub" | "sSubSup":
            return "".join(parts)
    return unread("equation")
