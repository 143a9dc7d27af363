"""Finds and changes the nodes of a Word file's XML."""

from typing import TypeAlias

from lxml import etree

Node: TypeAlias = etree._Element

_URIS = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "m": "http://schemas.openxmlformats.org/officeDocument/2006/math",
}
_STRICT_URIS = {
    "w": "http://purl.oclc.org/ooxml/wordprocessingml/main",
    "m": "http://purl.oclc.org/ooxml/officeDocument/math",
}
W = f"{{{_URIS['w']}}}"


def parse(xml: bytes) -> Node:
    """A part of the file. Word's 'strict' format differs here only in its namespaces."""
    for prefix, strict in _STRICT_URIS.items():
        xml = xml.replace(strict.encode(), _URIS[prefix].encode())
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(xml, parser)


def local_name(node: Node | str) -> str:
    return str(etree.QName(node).localname)


def find(node: Node, path: str) -> list[Node]:
    found: list[Node] = node.xpath(path, namespaces=_URIS)
    return found


def value_of(node: Node, path: str) -> str:
    """The `val` attribute of the first node at `path`, or ''."""
    return str(node.xpath(f"string({path}/@*[local-name() = 'val'])", namespaces=_URIS))


def add(parent: Node, path: str, value: str = "") -> Node:
    """Adds a chain of children such as `r/t`, and returns the last."""
    for name in path.split("/"):
        parent = etree.SubElement(parent, W + name)
    if value:
        parent.set(f"{W}val", value)
    return parent


def remove(node: Node) -> None:
    if (parent := node.getparent()) is not None:
        parent.remove(node)


def become_text(node: Node, text: str, path: str = "t") -> None:
    """Replaces a node, in place, by a chain of nodes such as `r/t` that holds the text."""
    node.clear()
    first, _, rest = path.partition("/")
    node.tag = W + first
    (add(node, rest) if rest else node).text = text
