"""The time of each call, as programs and spreadsheets write it."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from medsway.core.records import utc_text
from medsway.files.rows import Row, RowError, Unreadable

_SERIAL_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_FORMATS = [day + clock for day in (*_DAYS, "%b %d, %Y", "%B %d, %Y") for clock in _CLOCKS]


def time_reader(rows: list[Row], column: str) -> Callable[[Row], str]:
    """A function that gives a row's time in UTC, or ''.

    The whole column decides whether the day or the month comes first.
    """
    local = set()
    for row in rows:
        with suppress(RowError):  # It is raised again when that row is read.
            if (text := _text(row, column)) and not _standard(text):
                local.add(text)
    formats = [form for form in _FORMATS if all(_local(text, form) for text in local)]

    def read(row: Row) -> str:
        if not (text := _text(row, column)):
            return ""
        standard = _standard(text)
        time, *others = (
            {standard} if standard or not formats else {_local(text, f) for f in formats}
        )
        if time and not others and time.year >= 2000:
            return utc_text(time)
        problem = "fits both day/month and month/day" if others else "holds no time of a call"
        raise RowError(
            f"column '{column}' {problem}. Write it as 2025-03-31 or 2025-03-31T14:05:00Z, "
            "or rename the column if it means something else"
        )

    return read


def _text(row: Row, column: str) -> str:
    cell = row.values.get(column) if column else ""
    if isinstance(cell, Unreadable) and cell.date:
        return cell.date
    return row.text(column).removesuffix(" UTC") if cell else ""


def _standard(text: str) -> datetime | None:
    """The time, if the text is Unix time, a spreadsheet's count of days, or ISO 8601."""
    if re.fullmatch(r"[3-6][0-9]{4}(?:[.,][0-9]+)?", text):
        return _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if seconds := re.fullmatch(r"([0-9]{10})(?:\d{3}|\.\d+)?", text):
        return datetime.fromtimestamp(int(seconds[1]), UTC)
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(text.replace("/", "-"))
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    return None


def _local(text: str, form: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.strptime(text, form).replace(tzinfo=UTC)
    return None
