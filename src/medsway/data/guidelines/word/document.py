"""The elements of a Word guideline, which Mammoth converts to HTML."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import mammoth
from lxml import etree

from medsway.data.guidelines.html import html_elements
from medsway.data.guidelines.outline import LIST_MARKER, Element
from medsway.data.guidelines.word.markup import STYLE_MAP, Styles, simplify
from medsway.data.guidelines.word.nodes import Node, W, parse

_TEXT_PARTS = (f"{W}document", f"{W}footnotes", f"{W}endnotes")
_MARGIN_PARTS = (f"{W}hdr", f"{W}ftr")
_SKIPPED = re.compile(r"An unrecognised element was ignored: (.*)")


def word_elements(path: Path) -> list[Element]:
    simplified = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(simplified, "w") as copy:
        files = {n: source.read(n) for n in source.namelist() if n.endswith((".xml", ".rels"))}
        parts = {
            n: parse(xml) for n, xml in files.items() if re.fullmatch(r"word/(theme/)?[^/]+", n)
        }
        styles = Styles(list(parts.values()))
        gaps = list(_margins(list(parts.values())))
        for name, content in files.items():
            if name in parts and parts[name].tag in _TEXT_PARTS:
                gaps += dict.fromkeys(simplify(parts[name], styles))
                content = etree.tostring(parts[name])
            copy.writestr(name, content)
    converted = mammoth.convert_to_html(
        simplified,
        style_map=STYLE_MAP,
        include_default_style_map=False,
        include_embedded_style_map=False,
    )
    skipped = [found[1] for m in converted.messages if (found := _SKIPPED.match(m.message))]
    gaps += [f"a part of the kind {name}" for name in skipped]
    elements = map(_with_typed_items, html_elements(converted.value))
    return [*elements, *(Element("gap", gap) for gap in gaps)]


def _margins(parts: list[Node]) -> Iterator[str]:
    """A gap for each page header or footer with text. These are in no section, so are not read."""
    for part in parts:
        text = "".join(part.itertext(f"{W}t")) if part.tag in _MARGIN_PARTS else ""
        if not re.fullmatch(r"(?i)(?:page|of|[\W\d])*", text):
            yield "the page's header or footer"


def _with_typed_items(element: Element) -> Element:
    """The element, as a list item if it opens with a typed bullet or number."""
    if element.kind == "aside":
        return replace(element, inner=tuple(map(_with_typed_items, element.inner)))
    typed = LIST_MARKER.match(element.text)
    if typed and (element.kind == "item" or (element.kind == "paragraph" and not element.bold)):
        return Element("item", element.text[typed.end() :], max(element.level, 1))
    return element
