"""Word's fields. Most are saved with their result, but Word draws some from their code alone."""

import re
from dataclasses import dataclass, field

from medsway.data.guidelines.characters import symbol, unread
from medsway.data.guidelines.word.nodes import Node, W, add, become_text, find, remove

_SYMBOL = re.compile(r"(?i)\s*SYMBOL\s+(?:0x([\da-f]{1,4})|(\d{1,5}))\b")
_FONT = re.compile(r'(?i)\\f\s*(?:"([^"]*)"|(\S+))')
_BUTTON = re.compile(r"(?is)\s*(?:MACRO|GOTO)BUTTON\s+\S+\s(.*?)\s*")


@dataclass
class _Field:
    parts: list[Node] = field(default_factory=list)
    """The nodes that hold its code, which may include the result of another field."""
    has_result: bool = False


def show_fields(part: Node) -> None:
    """Replaces each field by the text that Word shows. A field in another's code shows none."""
    for simple in find(part, ".//w:fldSimple[not(w:r)]"):
        become_text(simple, _drawn(simple.get(f"{W}instr", "")), "r/t")
    for story in [part, *part.iter(f"{W}txbxContent")]:
        _show_complex_fields(story)


def _show_complex_fields(story: Node) -> None:
    """Does so for the fields of the main text or of one text box, without the boxes inside it."""
    opened: list[_Field] = []
    for node in list(story.iter(f"{W}fldChar", f"{W}instrText", f"{W}t")):
        if next(node.iterancestors(f"{W}txbxContent"), story) is not story:
            continue
        mark = node.get(f"{W}fldCharType")
        in_code = next((one for one in reversed(opened) if not one.has_result), None)
        if mark == "begin":
            opened.append(_Field())
        elif mark == "separate" and opened:
            opened[-1].has_result = True
        elif mark == "end" and opened:
            ended = opened.pop()
            if not ended.has_result and all(outer.has_result for outer in opened):
                code = "".join(part.text or "" for part in ended.parts)
                add(find(node, "..")[0], "t").text = _drawn(code)
            for part in ended.parts:
                if part.tag == f"{W}t":
                    remove(part)
        elif in_code and not mark:
            in_code.parts.append(node)


def _drawn(code: str) -> str:
    """What Word shows for a field with no result. For an index entry, say, that is nothing."""
    if found := _SYMBOL.match(code):
        font = _FONT.search(code)
        character = chr(int(found[1], 16) if found[1] else int(found[2]))
        return symbol(font[1] or font[2] or "", character) if font else character
    if found := _BUTTON.fullmatch(code):
        return found[1]
    return unread("equation") if re.match(r"(?i)\s*EQ\b", code) else ""
