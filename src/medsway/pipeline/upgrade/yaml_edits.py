"""Changes one key of a YAML text, and leaves every other character as it is.

ruamel.yaml finds the key. It does not write the file, since it would indent it in its own way.
"""

import io
import re
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

Place = tuple[str | int, ...]
"""The keys and list indices that lead to a value. The last part is a key."""
REMOVED = object()
"""The value that removes a key."""


class _Entry(NamedTuple):
    mapping: MappingNode
    key: Node
    value: Node


def _find(mapping: Any, name: str | int) -> _Entry | None:
    """The entry where it is written: in this mapping, or in one that `<<` merges into it."""
    entries = {key.value: _Entry(mapping, key, value) for key, value in mapping.value}
    if name in entries or "<<" not in entries:
        return entries.get(name)
    merged = entries["<<"].value
    sources = merged.value if isinstance(merged, SequenceNode) else [merged]
    return next(filter(None, (_find(source, name) for source in sources)), None)


def _mapping_at(text: str, place: Place) -> Any:
    node = YAML(typ="safe", pure=True).compose(text)
    for part in place:
        if isinstance(node, SequenceNode):
            node = node.value[part]
        elif entry := _find(node, part):
            node = entry.value
    return node


def _end(text: str, entry: _Entry) -> int:
    """The index after the value. ruamel's own marks may take in the lines that follow it."""
    node = entry.value
    while not isinstance(node, ScalarNode) and not getattr(node, "flow_style", False):
        node = node.value[-1] if isinstance(node, SequenceNode) else node.value[-1][1]
    if isinstance(node, ScalarNode) and not node.value and not node.style:
        return text.index(":", entry.key.end_mark.index) + 1
    return int(node.end_mark.index)


def _on_one_line(key: str | int, value: object) -> str:
    yaml, out = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, 4096
    yaml.dump({key: value}, out)
    return out.getvalue().strip()[1:-1]


def _without(text: str, entry: _Entry) -> str:
    before, after = text[: entry.key.start_mark.index], text[_end(text, entry) :]
    if entry.mapping.flow_style:
        if comma := re.match(r"\s*, *", after):
            return before + after[comma.end() :]
        return re.sub(r", *\Z", "", before) + after
    if len(entry.mapping.value) == 1:
        return before + "{}" + after
    after = after.lstrip(" ")
    if before.rstrip(" ").endswith("\n") and not after.startswith("#"):
        return before.rstrip(" ") + after.partition("\n")[2]
    return before + after


def edited(text: str, place: Place, value: object) -> str:
    """The text with the key at `place` set, added or removed."""
    mapping = _mapping_at(text, place[:-1])
    entry = _find(mapping, place[-1])
    if value is REMOVED:
        return _without(text, entry) if entry else text
    written = _on_one_line(place[-1], value)
    if entry:
        start, end = entry.key.start_mark.index, _end(text, entry)
        # A list of several lines becomes one, so its comments move to the end of that line.
        comments = re.findall(r" #[^\r\n]*(?=\r?\n)", text[start:end])
        return text[:start] + written + "".join(comments) + text[end:]
    first = mapping.value[0][0].start_mark
    newline = "\r\n" if "\r\n" in text else "\n"
    separator = ", " if mapping.flow_style else newline + " " * first.column
    return f"{text[: first.index]}{written}{separator}{text[first.index :]}"
