"""CSV for people, who will open it in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from medsway.core.errors import MedswayError

_FORMULA_STARTS = ("=", "+", "-", "@")
LONGEST_CELL = 30_000
"""A spreadsheet's cell holds 32,767 characters."""


def fitted(text: str) -> str:
    """The text, without its middle if it is too long for a cell."""
    if len(text) <= LONGEST_CELL:
        return text
    half = LONGEST_CELL // 2
    return f"{text[:half]}\n[the middle is left out]\n{text[-half:]}"


def _as_text(cell: object) -> object:
    """The cell, with an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and (
        cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))
    ):
        return f"'{cell}"
    return cell


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(map(_as_text, row) for part in ([header], rows) for row in part)
    return out.getvalue()


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 with a byte-order mark, without which Excel misreads it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(to_csv(header, rows), encoding="utf-8-sig", newline="")


def write_review_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a new CSV file.

    An existing file is refused, as it may hold hours of someone's labels.
    """
    if path.exists():
        raise MedswayError(f"{path} exists and may hold labels: give another name")
    try:
        write_csv(path, header, rows)
    except OSError as error:
        raise MedswayError(f"{path} cannot be written: {error.strerror}") from None
