"""Tables with a header row: delimited text, and the sheets of a workbook."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypeAlias

from medsway.files.rows import (
    MAX_CELL,
    MAX_ROWS,
    MissingColumnsError,
    Required,
    Row,
    RowError,
    Unreadable,
    check_size,
    column_name,
    has_columns,
    missing_columns,
)

HEADER_WITHIN = 50
_SEPARATORS = ",;\t|"
_BLANK = re.compile(r"\s*+(?::?-{3,}:?\s*)?")

# The default is an eighth of this, and less than a long reply.
csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))

Line: TypeAlias = tuple[str, Sequence[object]]
"""A place in the file, and the cells there."""


class NoHeaderError(MissingColumnsError):
    """No line names the columns. A caller may know the layout all the same."""

    def __init__(self, message: str, grids: Sequence[Iterable[Line]], text: str) -> None:
        super().__init__(message)
        self.grids = grids
        """The lines of each sheet, or of the text under each separator."""
        self.text = text


def is_header(cells: Sequence[object], required: Required) -> bool:
    names = set(_names(cells)) - {""}
    return bool(names) and has_columns(names, required)


def no_header(starts: Iterable[list[Line]], required: Required) -> str:
    """An error message on the columns that the most header-like line lacks."""
    candidates = [_names(cells) for lines in starts for _, cells in lines[:HEADER_WITHIN]] or [[]]
    nearest = max(candidates, key=lambda names: sum(has_columns(names, [c]) for c in required))
    cause = missing_columns(nearest, required) or "there is no header"
    return f"{cause} in the first {HEADER_WITHIN} rows"


def grid_rows(lines: Iterable[Line], required: Required, *, may_shift: bool) -> list[Row]:
    """The rows under the header. `may_shift` says that a stray separator can move cells."""
    lines = iter(lines)
    place, names = next((p, _names(cells)) for p, cells in lines if is_header(cells, required))
    while not names[-1]:
        names.pop()
    check_size(0, len(names))
    twice = {
        name: Unreadable(f"cannot be told from another column of that name in {place}")
        for name, count in Counter(names).items()
        if name and count > 1
    }
    rows: list[Row] = []
    for place, cells in lines:
        if _is_blank(cells) or _repeats_header(cells, names):
            continue
        if may_shift and not _is_blank(cells[len(names) :]):
            raise RowError(
                f"{place} has more cells than the header has names. "
                "Put quotation marks around text that holds the separator"
            )
        padded = [*cells, *[""] * (len(names) - len(cells))]
        values = {name: cell for name, cell in zip(names, padded, strict=False) if name}
        rows.append(Row(place, values | twice))
        check_size(len(rows))
    return rows


def delimited_rows(text: str, required: Required, stated: str = "") -> list[Row]:
    """The rows, split by the `stated` separator, or else by one that gives the required header."""
    starts = {separator: _first_lines(text, separator) for separator in stated or _SEPARATORS}
    widths = {
        separator: len(header)
        for separator, lines in starts.items()
        if (header := next((cells for _, cells in lines if is_header(cells, required)), None))
    }
    if not widths:
        grids = [_lines(text, separator) for separator in starts]
        raise NoHeaderError(no_header(starts.values(), required), grids, text)
    separator = max(widths, key=widths.__getitem__)
    if text.count("\n") > MAX_ROWS:  # refuse before the slow part
        filled = (any(cells) for _, cells in _lines(text, separator, strict=False))
        check_size(sum(islice(filter(None, filled), HEADER_WITHIN, 2 * MAX_ROWS)))
    try:
        return grid_rows(_lines(text, separator), required, may_shift=True)
    except RowError:
        # Many programs write tab-separated text with no quoting, so a cell may open with a
        # quotation mark. Equal widths show that no cell runs over a line.
        tabs = {line.count("\t") for line in text.split("\n") if line.strip()}
        if separator != "\t" or len(tabs) > 1:
            raise
        return grid_rows(_lines(text, separator, quoted=False), required, may_shift=True)


def _first_lines(text: str, separator: str) -> list[Line]:
    lines: list[Line] = []
    with suppress(RowError):
        for line in islice(_lines(text[:1_000_000], separator, strict=False), HEADER_WITHIN):
            lines.append(line)
    return lines


def _lines(
    text: str, separator: str, *, quoted: bool = True, strict: bool = True
) -> Iterator[Line]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for row, cells in enumerate(reader, 1):
            yield (f"row {row}" if row == line else f"row {row} (line {line})"), cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = "a quotation mark is not closed, or one inside a quoted cell is not doubled"
        if "limit" in str(error):
            cause = f"a cell is over the limit of {csv.field_size_limit():,} characters, or {cause}"
        raise RowError(f"line {line}: {cause}") from None


def _names(cells: Sequence[object]) -> list[str]:
    return [column_name(cell[:200]) if isinstance(cell, str) else "" for cell in cells]


def _is_blank(cells: Sequence[object]) -> bool:
    """Whether the cells are empty, or are the rule under a Markdown table's header."""
    return all(isinstance(cell, str) and _BLANK.fullmatch(cell) for cell in cells)


def _repeats_header(cells: Sequence[object], names: list[str]) -> bool:
    """Whether the line is the header again, as in files that were joined end to end."""
    return _names(cells[:1]) == names[:1] and _names(cells[: len(names)]) == names
