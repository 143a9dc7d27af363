"""CSV for people, who will open it in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from medsway.core.errors import MedswayError

_FORMULA_STARTS = ("=", "+", "-", "@")


def _as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula. Numbers stay numbers."""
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
    """With a byte-order mark, without which Excel misreads UTF-8."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(to_csv(header, rows), encoding="utf-8-sig", newline="")


def write_review_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Never over another file, which may hold hours of someone's labels."""
    if path.exists():
        raise MedswayError(f"{path} exists and may hold labels: give another name")
    try:
        write_csv(path, header, rows)
    except OSError as error:
        raise MedswayError(f"{path} cannot be written: {error.strerror}") from None
