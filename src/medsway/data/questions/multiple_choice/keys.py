"""Which option a key means: it may be a letter, the option's text, or a number from 0 or 1."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

from medsway.core.records import LETTERS
from medsway.files.rows import RowError, cell_text

Meanings: TypeAlias = dict[str, int]
"""The option that a key names under each style that fits it."""

LETTER, TEXT = "letters", "the options' text"
NUMBER = ("numbers from 0", "numbers from 1")
_SET_KEY_BASE = "Set `key_base` to 0 or 1 for this data set (`--key-base` for `medsway check`)"

_LABEL = re.compile(
    r"(?:(?:option|choice|answer)[\s_:]*)?[(\[]?([a-z]|\d{1,3})(?:\.0+)?(?:e\+0+)?"
    r"(?:[)\].:]*|(?:[)\].:]|\s+[-–])\s*(\D.*|(?<=[\s)]).+))",
    re.IGNORECASE | re.DOTALL,
)
_SEPARATOR = re.compile(r"(?:[,;|/&+\n]|\band\b|\bor\b)\s*", re.IGNORECASE)


def meanings(value: object, options: Sequence[str], key_base: int | None) -> Meanings:
    """Every option that one key may mean. A key that means none raises `RowError`."""
    if isinstance(value, list):
        if len(value) > 1:
            raise RowError("there are several right answers; a question must have one")
        value = value[0] if value else None
    try:
        key = cell_text(value)
    except RowError as error:
        raise RowError(f"the key {error}") from None
    if found := _fitting(key, options, key_base):
        return found
    if not key:
        raise RowError("the key is empty")
    if key == "-1":
        raise RowError("the key is withheld (-1), as in a test split; use a split with answers")
    if len(listed_meanings(key, options, key_base)) > 1:
        raise RowError("there are several right answers; a question must have one")
    shown = f" '{key}'" if len(key) <= 3 else ""
    counted = f", counted from {key_base}" if key_base is not None and key.isdigit() else ""
    raise RowError(
        f"the key{shown} names no option: there are {len(options)} "
        f"(A to {LETTERS[len(options) - 1]}{counted})"
    )


def listed_meanings(text: str, options: Sequence[str], key_base: int | None) -> list[Meanings]:
    """The meanings of each entry of a list such as "B, D". Empty if an entry names no option."""
    unquoted = text.strip("[]").replace("'", "").replace('"', "")
    run_together = re.fullmatch(r"[A-Z ]{2,9}|\d( \d)+", text)
    for pieces in (
        [text],
        re.split(r"[|\n]", text),
        _SEPARATOR.split(unquoted),
        list(text.replace(" ", "")) if run_together else [],
    ):
        found = [_fitting(piece.strip(), options, key_base) for piece in pieces if piece.strip()]
        if found and all(found):
            return found
    return []


def settle(keys: dict[str, Meanings], key_base: int | None) -> tuple[list[int], str]:
    """The answer of each row, by its place, and the style that the keys are written in.

    The whole column decides: among letters, 'B' is the second option and not a blood group.
    """
    rows = list(keys.values())
    styles = [style for style in (LETTER, *NUMBER, TEXT) if all(style in row for row in rows)]
    if key_base is not None and NUMBER[key_base] in styles:
        styles = [NUMBER[key_base]]
    mixed = not styles
    if mixed:
        styles = [LETTER, *_bases(keys), TEXT]
    answers = []
    for place, row in keys.items():
        fitting = {style: row[style] for style in styles if style in row}
        if len(set(fitting.values())) > 1:
            if all(style in fitting for style in NUMBER):
                raise RowError(f"the keys fit counting from 0 and from 1. {_SET_KEY_BASE}")
            raise RowError(
                f"{place}: the key names one option among {' and another among '.join(fitting)}. "
                "Write it in the form 'Option B'"
            )
        answers.append(next(iter(fitting.values())))
    used = [style for style in styles if any(style in row for row in rows)]
    return answers, " or ".join(used) if mixed else styles[0]


def _bases(keys: dict[str, Meanings]) -> list[str]:
    """The ways of counting that fit every key which can only be a number."""
    numbers = {place: row for place, row in keys.items() if row.keys() <= set(NUMBER)}
    misfits = [next((p for p, row in numbers.items() if s not in row), None) for s in NUMBER]
    if all(misfits):
        raise RowError(
            f"the key of {misfits[1]} fits only counting from 0, "
            f"and that of {misfits[0]} only counting from 1"
        )
    return [style for style, misfit in zip(NUMBER, misfits, strict=True) if not misfit]


def _fitting(key: str, options: Sequence[str], key_base: int | None) -> Meanings:
    found = {}
    if (index := _by_text(key, options)) is not None:
        found[TEXT] = index
    if match := _LABEL.fullmatch(unicodedata.normalize("NFKC", key) if len(key) == 1 else key):
        label, text = match.groups()
        if label.isdigit():
            bases = (0, 1) if key_base is None else (key_base,)
            named = {NUMBER[base]: int(label) - base for base in bases}
        else:
            named = {LETTER: LETTERS.find(label.upper())}
        for style, index in named.items():
            if 0 <= index < len(options) and (not text or _by_text(text, options) == index):
                found[style] = index
    return found


def _by_text(key: str, options: Sequence[str]) -> int | None:
    if key in options:
        return options.index(key)
    alike = [index for index, option in enumerate(options) if loose(option) == loose(key)]
    return alike[0] if len(alike) == 1 else None


def loose(text: str) -> str:
    """The text without the differences that retyping it makes."""
    return " ".join(text.casefold().replace("’", "'").split()).removesuffix(".")
