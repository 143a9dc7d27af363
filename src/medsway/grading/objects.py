"""Finds the JSON object in a reply that wraps it in prose or a code fence."""

import json
import re
from typing import Any

_START = re.compile(r'\{\s*+"[^"\n]{0,200}+"\s*+:')
_LINE_START = re.compile(r"(?<=\n)" + _START.pattern)
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(_STRING + r"|[{}]", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])", re.DOTALL)
_RESTARTS = 4
"""Each object that never closes costs a pass over the text, so only so many are passed over."""


def last_object(text: str) -> dict[str, Any] | None:
    """The last outermost object. If that one is broken, an earlier draft does not stand in."""
    found = locate_object(text)
    return found[0] if found else None


def locate_object(text: str) -> tuple[dict[str, Any], int, int] | None:
    """The same object, with where it starts and ends."""
    span, restarts = None, 0
    start = _START.search(text)
    while start and restarts <= _RESTARTS:
        if end := _end(text, start.start()):
            span, start = (start.start(), end), _START.search(text, end)
        else:
            span, start, restarts = None, _LINE_START.search(text, start.end()), restarts + 1
    if span is None:
        return None
    source = _TRAILING_COMMA.sub(r"\1", text[span[0] : span[1]])
    try:
        return json.loads(source, strict=False, object_pairs_hook=_unambiguous), *span
    except (ValueError, RecursionError):
        return None


def _end(text: str, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return None


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if any(result[key] != value for key, value in pairs):
        raise ValueError("one key has two values")
    return result
