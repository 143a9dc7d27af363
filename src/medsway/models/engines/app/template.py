"""A JSON body with `{{ name }}` in it. It is filled in as values, so no text can break out."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

PLACEHOLDER = re.compile(r"\{\{\s*(.*?)\s*\}\}")
LISTS = ("messages", "history", "passages")
"""The inputs that cannot stand inside a longer text."""
LEFT_OUT = object()
"""An input with this value removes the field that would hold it."""

_SECRET = re.compile(r"\$[A-Za-z_]\w*")


def texts_in(template: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Every text, with the name of the field that holds it."""
    if isinstance(template, str):
        yield name, template
    elif isinstance(template, dict):
        for key, value in template.items():
            yield from texts_in(value, key)
    elif isinstance(template, list):
        for value in template:
            yield from texts_in(value, name)


def names_in(template: Any) -> set[str]:
    return {name for _, text in texts_in(template) for name in PLACEHOLDER.findall(text)}


def secrets_in(template: Any) -> list[str]:
    return [text for _, text in texts_in(template) if _SECRET.fullmatch(text)]


def filled(template: Any, inputs: Mapping[str, Any], secret: Callable[[str], str] = str) -> Any:
    if isinstance(template, dict):
        fields = {key: filled(value, inputs, secret) for key, value in template.items()}
        return {key: value for key, value in fields.items() if value is not LEFT_OUT}
    if isinstance(template, list):
        items = [filled(item, own, secret) for item in template for own in _copies(item, inputs)]
        return [item for item in items if item is not LEFT_OUT]
    if not isinstance(template, str):
        return template
    if _SECRET.fullmatch(template):
        return secret(template)
    if (first := PLACEHOLDER.match(template)) and first.end() == len(template):
        return inputs[first[1]]
    return PLACEHOLDER.sub(lambda found: _as_text(inputs[found[1]]), template)


def _copies(item: Any, inputs: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The inputs for each copy of a list item. One that uses only `passage` is sent per passage."""
    if names_in(item) != {"passage"}:
        return [inputs]
    return [{"passage": one, "passages": [one]} for one in inputs["passages"]]


def _as_text(value: Any) -> str:
    return "" if value is None or value is LEFT_OUT else str(value)
