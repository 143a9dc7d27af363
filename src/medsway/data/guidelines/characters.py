"""Turns what a page shows by font or position into text: symbols, and raised or lowered text."""

import re

UNREAD = re.compile(r"\[unread (\w+)\]")
"""Stands in the text for a part that cannot be read, so that its neighbours never run together."""

_SIGNS = "0123456789+-−–=()"
_RAISED = str.maketrans(_SIGNS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_SIGNS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
_NUMERIC = re.compile(r"[\d\s,+\-−–=()]*")
_SYMBOL_FONT = re.compile(
    r"(?i)(?:\w{6}\+)?(symbol|webdings|wingdings|(?:zapf ?)?dingbats|mt[ -]?extra|monotype ?sorts)"
    r"[ -]?([23])?(?:mt|ps|regular|\(as\))?"
)
"""A PDF puts six letters before the name of a font that it holds only in part."""
UNDERLINED = {"<": "≤", ">": "≥", "+": "±"}
"""Typists make these signs by underlining."""
_PRIVATE = 0xF000
"""Word may store a symbol font's character at its own code plus this."""


def unread(what: str) -> str:
    return f"[unread {what}]"


def raised(text: str) -> str:
    """Digits become superscripts. Other text follows a caret, unless it is clear without one."""
    if _NUMERIC.fullmatch(text):
        return text.translate(_RAISED)
    if text.strip() == "o":
        return text.replace("o", "°")
    if re.fullmatch(r"st|nd|rd|th|\[.*\]|\D*[^\w\s]|[⁰¹²³⁴-⁹]+", text.strip()):
        return text
    return text.replace(text.strip(), f"^({text.strip()})")


def lowered(text: str) -> str:
    """Digits become subscripts. Letters stay as plain text has them, as in Cmax."""
    return text.translate(_LOWERED)


def symbol(font: str, character: str) -> str:
    """What a font shows for a character. In the font Symbol, an m is a μ."""
    from mammoth.docx.dingbats import dingbats

    code = ord(character) - (_PRIVATE if is_private(character) else 0)
    if not (named := _SYMBOL_FONT.fullmatch(font)) or code > 0xFF or character.isspace():
        return character
    family = f"{named[1].title()} {named[2] or ''}".strip()
    return chr(dingbats[family, code]) if (family, code) in dingbats else unread("symbol")


def is_private(character: str) -> bool:
    return _PRIVATE <= ord(character) <= _PRIVATE + 0xFF


def with_unread_symbols(text: str) -> str:
    """The text with a mark for each private-use character, which means nothing without its font."""
    return re.sub("[\ue000-\uf8ff\ufffc\ufffd]", unread("symbol"), text)
