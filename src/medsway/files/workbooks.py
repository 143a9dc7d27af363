"""Excel workbooks, read as the cells are shown."""

import io
import re
import warnings
import zipfile
from datetime import date, time, timedelta
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from medsway.core.withholding import quoted
from medsway.files.grids import HEADER_WITHIN, Line, NoHeaderError, grid_rows, is_header, no_header
from medsway.files.rows import MAX_BYTES, Required, Row, RowError, Unreadable, cell_text, check_size

_LITERAL = r'(?:"[^"]*"|\\.|[ $€£])*'
_NUMBER_FORMAT = re.compile(rf"({_LITERAL})([#,]*)(0+)(?:\.(0+))?({_LITERAL}%?{_LITERAL})")


def workbook_rows(data: bytes, required: Required) -> list[Row]:
    """The rows of the one visible sheet that has the required columns."""
    sheets = _sheets(data)
    fitting = [
        title
        for title, lines in sheets.items()
        if any(is_header(cells, required) for _, cells in lines[:HEADER_WITHIN])
    ]
    if not fitting:
        raise NoHeaderError(no_header(sheets.values(), required), list(sheets.values()), "")
    tables = {title: grid_rows(sheets[title], required, may_shift=False) for title in fitting}
    filled = [title for title, rows in tables.items() if rows]
    if len(filled) > 1:
        raise RowError(
            f"the sheets {quoted(', '.join(map(repr, filled)))} each hold such a table. "
            "Join them, or hide all but one"
        )
    return tables[filled[0]] if filled else []


def _sheets(data: bytes) -> dict[str, list[Line]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and validation rules, which are not read
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise RowError(f"unpacked, it is over the limit of {MAX_BYTES:,} bytes")
            written = _cells(data, results=False)
            formulas = any(
                c.data_type == "f" for rows in written.values() for r in rows.values() for c in r
            )
            results = _cells(data, results=True) if formulas else written
    except RowError:
        raise
    except Exception:  # a damaged archive raises whatever the zip and XML parsers do
        raise RowError("it is damaged, or no Excel workbook. Save it as .xlsx or CSV") from None
    return {
        title: [
            (f"row {number}", list(map(_shown, row, results[title][number])))
            for number, row in rows.items()
        ]
        for title, rows in written.items()
    }


def _cells(data: bytes, *, results: bool) -> dict[str, dict[int, tuple[Any, ...]]]:
    book: Any = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=results)
    sheets: dict[str, dict[int, tuple[Any, ...]]] = {}
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some writers state a wrong size, which would cut rows off
            rows = sheets[sheet.title] = {}
            for number, row in enumerate(sheet.iter_rows(), 1):
                if row:
                    rows[number] = row
                    check_size(len(rows), len(row))
    return sheets


def _shown(written: Any, result: Any) -> str | Unreadable:
    value = result.value
    if value is None and written.data_type == "f" and result.data_type != "str":
        return Unreadable("holds a formula with no result. Open the file in Excel and save it")
    if result.data_type == "e":
        return Unreadable(f"holds the Excel error {value}")
    if isinstance(value, date | time | timedelta):
        return Unreadable(
            "holds a date or time, which Excel makes of text such as 1-2 or 1:10. "
            "Format the cell as text and type it again",
            value.isoformat() if isinstance(value, date) else "",
        )
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _formatted(value, result.number_format or "")
    return cell_text(value)


def _formatted(number: float, code: str) -> str | Unreadable:
    """The number as Excel shows it, with the zeros of 007, the sign of 5% or a unit."""
    if "?/" in code:
        return Unreadable("holds a fraction. Format the cell as text and type it again")
    match = _NUMBER_FORMAT.fullmatch(code.split(";")[0])
    if not match:
        return cell_text(number)
    before, grouping, zeros, decimals, after = match.groups("")
    if "%" in re.sub(r'"[^"]*"|\\.', "", after):
        number *= 100
    width = len(zeros) + (len(decimals) + 1 if decimals else 0)
    digits = f"{number:0{width}{',' if ',' in grouping else ''}.{len(decimals)}f}"
    return re.sub(r'["\\]', "", before + digits + after)
