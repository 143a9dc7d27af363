"""Any table that a person saves: CSV, TSV, Excel, JSON, JSON Lines or Parquet."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from medsway.core.errors import MedswayError
from medsway.core.settings import Label
from medsway.files.grids import delimited_rows
from medsway.files.nested import json_rows, parquet_classes, parquet_rows
from medsway.files.rows import MAX_BYTES, Row, RowError, errors_at
from medsway.files.text import decode, encoding_of, read_bytes

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".parquet", *JSON_SUFFIXES)

_LABELLER, _LONGEST_NAME = ("labeller", "labeler"), 80
_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected Office file. Save it as .xlsx or CSV",
    b"%PDF": "a PDF. Save the table as .xlsx or CSV",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the file with `git lfs pull`",
}


def has_table_suffix(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(SUFFIXES)


@dataclass(frozen=True)
class Dialect:
    """What a data card says of how its files are written."""

    encoding: str | None = None
    separator: str = ""
    records_in: str | None = None
    """The field of a JSON object that holds the records."""
    classes: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """For each column of class labels, the name that each number stands for."""


class TableFile:
    """A file of rows. Its content decides the format, since files are often misnamed."""

    def __init__(
        self, path: Path, encoding: str | None = None, dialect: Dialect | None = None
    ) -> None:
        self.path, self._dialect = path, dialect or Dialect()
        encoding = encoding or self._dialect.encoding
        self.data = read_bytes(path, MAX_BYTES)
        if self.data.startswith(_GZIP):
            self.data = _unpacked(self.data, path)
        for start, what in _OTHER_FORMATS.items():
            if self.data.startswith(start):
                raise MedswayError(f"{path}: it is {what}")
        is_text = not self.data.startswith((_ZIP, _PARQUET))
        self.encoding = (encoding or encoding_of(self.data)) if is_text else None

    @cached_property
    def text(self) -> str:
        """The decoded text, or "" for a workbook or a Parquet file."""
        return _unfenced(decode(self.data, self.path, self.encoding)) if self.encoding else ""

    def rows(self, *required: str | Sequence[str]) -> list[Row]:
        """The rows of the table that has the `required` columns, each a name or a choice of names.

        Title rows, empty rows and objects that wrap the records are passed over.
        """
        wanted = [[names] if isinstance(names, str) else names for names in required]
        if self.data.startswith(_ZIP):
            from medsway.files.workbooks import workbook_rows

            return workbook_rows(self.data, wanted)
        if self.data.startswith(_PARQUET):
            return parquet_rows(self.data, wanted)
        if not (text := self.text).strip():
            raise RowError("the file is empty")
        if self.path.suffix.lower() in JSON_SUFFIXES or re.match(r'\s*+(\[\s*+)?\{\s*"', text):
            return json_rows(text, wanted, self._dialect.records_in)
        return delimited_rows(text, wanted, self._dialect.separator)

    def name_classes(self, rows: list[Row]) -> list[Row]:
        """Puts the name of each class label in the place of its number."""
        own = parquet_classes(self.data) if self.data.startswith(_PARQUET) else {}
        for column, names in {**self._dialect.classes, **own}.items():
            for values in (row.values for row in rows if column in row.values):
                # A text file may hold the names themselves, which can be numbers too.
                if isinstance(cell := values[column], list):
                    values[column] = [names.get(str(one), one) for one in cell]
                elif cell not in [name for name in names.values() if isinstance(name, str)]:
                    values[column] = names.get(str(cell), cell)
        return rows


def read_rows(path: Path, *required: str | Sequence[str], encoding: str | None = None) -> list[Row]:
    """As `TableFile.rows`, with the file's name in any error."""
    with errors_at(path):
        return TableFile(path, encoding).rows(*required)


def read_labels(path: Path) -> dict[str, str]:
    """The `label` of each `id` in a review sheet, in lower case. Rows left blank are absent."""
    labels: dict[str, str] = {}
    places: dict[str, str] = {}
    for name, label, row in _labelled_rows(path):
        if labels.setdefault(name, label.lower()) != label.lower():
            raise MedswayError(
                f"{path}: {row.place}: id '{name}' has another label in {places[name]}"
            )
        places.setdefault(name, row.place)
    return labels


def read_signed_labels(path: Path, shown_as: str) -> dict[str, list[Label]]:
    """The labels of each `id`, each with its labeller. `shown_as` names the file in their place."""
    labels: dict[str, list[Label]] = {}
    for name, text, row in _labelled_rows(path, _LABELLER):
        place = f"{shown_as}: {row.place}"
        with errors_at(place):
            if not (labeller := signed_name(row, *_LABELLER)):
                raise RowError("there is a label but no name under `labeller`")
        labels.setdefault(name.lower(), []).append(Label(text, labeller, place))
    return labels


def signed_name(row: Row, *columns: str) -> str:
    """The name, or "". It is stored in the open, so it must not be a note on the patient."""
    name = unescaped(row.text(*columns))
    if len(name) > _LONGEST_NAME or "\n" in name:
        raise RowError(f"a name is one line, of up to {_LONGEST_NAME} letters")
    return name


def _labelled_rows(path: Path, *columns: Sequence[str]) -> Iterator[tuple[str, str, Row]]:
    """The id and the label of each row that has a label."""
    for row in read_rows(path, "id", "label", *columns):
        with errors_at(f"{path}: {row.place}"):
            name, label = unescaped(row.text("id")), unescaped(row.text("label"))
            if label and not name:
                raise RowError("there is a label but no id")
        if label:
            yield name, label, row


def _unpacked(data: bytes, path: Path) -> bytes:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise MedswayError(f"{path}: it is compressed, and cut off or damaged") from None
    if len(content) > MAX_BYTES:
        raise MedswayError(f"{path}: unpacked, it is over the limit of {MAX_BYTES:,} bytes")
    return content


def _unfenced(text: str) -> str:
    """The text without the code fence of a copy from a chat. Its lines keep their numbers."""
    if (opening := re.match(r"\s*```\w*", text)) and text.rstrip().endswith("```"):
        return "\n" * opening[0].count("\n") + text.rstrip()[opening.end() : -3]
    return text


def unescaped(cell: str) -> str:
    """The cell without the apostrophe that kept a spreadsheet from taking it for a formula."""
    return re.sub(r"^'(?=\s*[=+\-@]|[\t\n])", "", cell).strip()
