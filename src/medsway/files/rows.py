"""What every table reader yields, and the limits that they share."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from medsway.core.errors import MedswayError
from medsway.core.records import storable

MAX_BYTES = 200_000_000
MAX_ROWS = 500_000
MAX_COLUMNS = 1_000
MAX_CELL = 1_000_000
MAX_DEPTH = 32

Required: TypeAlias = Sequence[Sequence[str]]
"""The columns that make a table the wanted one, each as the names that it may have."""

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_BREAK = re.compile(r"\r\n?|[\x0b\x0c]")


class RowError(MedswayError):
    """What is wrong with a row. It never quotes the row, which may be patient text."""


class MissingColumnsError(RowError):
    """The file holds no table with the required columns."""


@dataclass(frozen=True)
class Unreadable:
    """A cell whose value was lost on saving. It is an error only where it is used."""

    reason: str
    date: str = ""
    """The date that Excel made of the cell, for a column that is meant to hold dates."""


@dataclass(frozen=True)
class Row:
    place: str
    """Where a person finds the row: 'row 3', 'line 3' or 'record 3'."""
    values: dict[str, Any]
    """The cells, each under the `column_name` of its heading."""

    def column(self, *names: str) -> str | None:
        """The first of `names` that the row has."""
        return next((name for name in names if name in self.values), None)

    def text(self, *names: str) -> str:
        """The tidied text in the first of these columns that the row has, or ''."""
        name = self.column(*names)
        try:
            return cell_text(self.values[name]) if name else ""
        except RowError as error:
            raise RowError(f"column '{name}' {error}") from None


@contextmanager
def errors_at(place: object) -> Iterator[None]:
    """Turn a `RowError` into an error for the user, whose message opens with the place."""
    try:
        yield
    except RowError as error:
        raise MedswayError(f"{place}: {error}") from None


@lru_cache(maxsize=4096)
def column_name(heading: str) -> str:
    """'Correct Answer ', 'correct-answer' and 'correctAnswer' are all `correct_answer`."""
    words = unicodedata.normalize("NFKC", heading).strip().replace("#", " number ")
    words = re.sub(r"(?<=\w)\s?\([^()]{2,}\)$", "", words)  # a hint, as in 'Answer (A-D)'
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", words)
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def cell_text(value: object) -> str:
    """A single value as tidied text. Only a true null gives "": 'None' and 'NA' are words."""
    if isinstance(value, Unreadable):
        raise RowError(value.reason)
    if isinstance(value, list | tuple | dict):
        raise RowError("holds a list or an object where text should be")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    text = value.decode("utf-8", "backslashreplace") if isinstance(value, bytes) else str(value)
    if not (text.isascii() and text.isprintable()):
        text = _INVISIBLE.sub("", _BREAK.sub("\n", storable(text)))
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")
    return text.strip()


def has_columns(names: Collection[str], required: Required) -> bool:
    return all(any(name in names for name in choices) for choices in required)


def missing_columns(names: Collection[str], required: Required) -> str:
    """Says which of the `required` columns `names` lack."""
    lacking = [choices for choices in required if not has_columns(names, [choices])]
    return "; ".join(
        f"there is no column '{first}'" + (f" (or {', '.join(others)})" if others else "")
        for first, *others in lacking
    )


def check_size(rows: int, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise RowError(f"there are more rows than the limit of {MAX_ROWS:,}")
    if columns > MAX_COLUMNS:
        raise RowError(f"there are more columns than the limit of {MAX_COLUMNS:,}")
