"""A question's options, from columns, a list, an object or running text."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, product
from typing import Any

from medsway.core.records import LETTERS
from medsway.files.rows import Row, RowError, cell_text, column_name

LIST_COLUMNS = (
    *("options", "choices", "answer_options", "answer_choices", "alternatives", "answers"),
    *("option", "choice", "opts", "option_list", "candidates"),
)
_OPTION_COLUMN = re.compile(r"(|op|opt|option|choice|answer|ending|alternative)_?([a-z]|\d{1,3})")
_FLAGS = ("correct", "is_correct")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_QUOTED_LIST = re.compile(rf"[\[(](?:\s*+(?:{_QUOTED.pattern})\s*+,?)++\s*[\])]", re.DOTALL)


@lru_cache(maxsize=64)
def option_columns(names: tuple[str, ...]) -> tuple[str, ...]:
    """The columns that each hold an option, in the order of their letters or numbers."""
    families: dict[tuple[str, bool], dict[int, str]] = defaultdict(dict)
    for name in names:
        if name not in LIST_COLUMNS and (match := _OPTION_COLUMN.fullmatch(name)):
            prefix, label = match.groups()
            position = int(label) if label.isdigit() else LETTERS.index(label.upper()) + 1
            families[prefix, label.isdigit()][position] = name
    found = []
    for (prefix, _), family in families.items():
        if len(family) < 2 or min(family) > 2:
            continue
        end = first = min(1, *family)
        while end in family:
            end += 1
        # A lone letter far from the others, such as 'Q' or 'N', is some other column.
        if later := [p for p in family if p > end and (prefix or p <= end + 2)]:
            raise RowError(f"the option column before '{family[min(later)]}' is missing")
        found.append(tuple(family[position] for position in range(first, end)))
    if len(found) > 1:
        raise RowError(f"both '{found[0][0]}' and '{found[1][0]}' look like the first option")
    return found[0] if found else ()


@dataclass(frozen=True)
class Listed:
    """A row's options as the file has them."""

    texts: tuple[str, ...]
    names: tuple[str, ...] = ()
    """The column or field that holds each option, such as `opa`."""
    flagged: tuple[int, ...] = ()
    """The positions of the options that the file itself marks as correct."""


def read_options(row: Row, columns: Sequence[str]) -> Listed:
    """The options in these columns, or those that a single column lists."""
    if len(columns) > 1:
        return Listed(_checked([row.text(column) for column in columns]), tuple(columns))
    try:
        entries = _entries(row.values.get(columns[0]))
        texts = [_entry_text(entry) for entry in entries.values()]
    except RowError as error:
        raise RowError(f"column '{columns[0]}' {error}") from None
    flagged = tuple(index for index, entry in enumerate(entries.values()) if _flagged(entry))
    return Listed(_checked(texts), tuple(entries), flagged)


def _checked(options: list[str]) -> tuple[str, ...]:
    while options and not options[-1]:
        options.pop()
    if not 2 <= len(options) <= len(LETTERS):
        raise RowError(f"a question needs 2 to {len(LETTERS)} options, and this has {len(options)}")
    if "" in options:
        raise RowError(f"option {LETTERS[options.index('')]} is empty, but a later one is not")
    return tuple(options)


def without_letters(options: Sequence[str]) -> tuple[str, ...]:
    """Drop 'A) ', 'B) ', ... where every option opens with its own letter."""
    bare = []
    for letter, option in zip(LETTERS, options, strict=False):
        match = re.fullmatch(rf"\(?{letter}(?:\)\s*|[.:]\s+)(\S.*)", option, re.I | re.S)
        if not match:
            return tuple(options)
        bare.append(match[1])
    # 'A. fumigatus', 'B. cereus' and 'C. difficile' are names.
    if all(re.fullmatch(r"[A-Z]\. [a-z]+", option) for option in options):
        return tuple(options)
    return tuple(bare)


def split_inline(text: str, *, numbered: bool = True) -> tuple[str, list[str]]:
    """Split 'Stem (A) one (B) two' into the stem and its options; none if it has no such list."""
    numbers = [str(number) for number in range(1, len(LETTERS) + 1)]
    forms = (r"[(（]{}[)）]", r"(?<!\S){}[.):．、：]")
    usual = product(forms, (LETTERS, numbers) if numbered else (LETTERS,))
    # Small letters come last, since they also label figures and statements.
    for form, labels in chain(usual, product(forms, [LETTERS.lower()])):
        # The last list, since a stem may have a list of its own.
        for first in reversed(list(re.finditer(form.format(labels[0]), text))[-5:]):
            marks = [first]
            for label in labels[1:]:
                if not (mark := re.compile(form.format(label)).search(text, marks[-1].end())):
                    break
                marks.append(mark)
            if len(marks) > 1:
                ends = [mark.start() for mark in marks[1:]] + [len(text)]
                options = [text[m.end() : e].strip() for m, e in zip(marks, ends, strict=True)]
                return text[: first.start()].rstrip(), options
    return text, []


def _entries(value: Any) -> dict[str, Any]:
    """Each option by its label. Those of a list without labels are numbered."""
    if not isinstance(value, dict | list | tuple):
        value = _options_in_cell(cell_text(value))
    if isinstance(value, dict):
        texts, labels = value.get("text"), value.get("label")
        if isinstance(texts, list) and isinstance(labels, list) and len(texts) == len(labels):
            return _by_label(list(zip(labels, texts, strict=True)))
        return _by_label(list(value.items()))
    for field in ("label", "key", "letter", "id", "aid"):
        if value and all(isinstance(entry, dict) and field in entry for entry in value):
            return _by_label([(entry[field], entry) for entry in value])
    return {str(number): entry for number, entry in enumerate(value)}


def _by_label(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    entries = {column_name(cell_text(label)): entry for label, entry in pairs}
    ordered = option_columns(tuple(entries))
    if len(pairs) > 1 and len(ordered) < len(pairs):
        raise RowError("must label its options A, B, C, ... or 1, 2, 3, ..., once each")
    return {label: entries[label] for label in ordered or entries}


def _is_bracketed(text: str) -> bool:
    bracketed = text[:1] + text[-1:] in ("[]", "{}") or _QUOTED_LIST.fullmatch(text)
    return bool(bracketed) and len(text) < 100_000


def listed_in(text: str) -> Any:
    """The list or the object that a cell holds, as JSON or as Python prints it, or else None."""
    if _is_bracketed(text):
        for parse in (json.loads, _python_literal):
            try:
                if isinstance(value := parse(text), dict | list):
                    return value
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return None


def _options_in_cell(text: str) -> Any:
    """The options that one cell of a sheet holds."""
    if (listed := listed_in(text)) is not None:
        return listed
    if _is_bracketed(text):
        raise RowError("holds a list that is not valid JSON")
    for separator in "|\n":
        if separator in text:
            return text.split(separator)
    stem, options = split_inline(text)
    if text and (stem or not options):
        raise RowError("must be a JSON list, or part its options with '|' or line breaks")
    return [option.rstrip(",;") for option in options]


def _python_literal(text: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Python warns of a stray backslash.
        if _QUOTED_LIST.fullmatch(text):
            # NumPy prints a list with no commas, and Python would join its strings into one.
            return [ast.literal_eval(quoted) for quoted in _QUOTED.findall(text)]
        if re.fullmatch(r"\[[\d.\s]+\]", text):
            return text[1:-1].split()
        return ast.literal_eval(text)


def _entry_text(entry: Any) -> str:
    if not isinstance(entry, dict):
        return cell_text(entry)
    for field in ("text", "value", "option", "content", "answer", "atext"):
        if field in entry:
            return cell_text(entry[field])
    raise RowError("holds an option with no field 'text'")


def _flagged(entry: Any) -> bool:
    return isinstance(entry, dict) and any(
        column_name(str(name)) in _FLAGS and str(value).lower() in ("true", "1", "yes")
        for name, value in entry.items()
    )
