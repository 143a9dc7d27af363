"""Records as Parquet, streamed in both directions.

Texts and numbers are a column each, a nested record is a set of columns (`reply.text`), and lists
and maps are JSON text. In a row of a hidden data set every text column that the record does not
call `public` is null, and `seal` is the hash under which the vault keeps those cells.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import inspect

from medsway.core.errors import check_format, damaged_file, first_line, missing_file
from medsway.core.records import Record, digest
from medsway.files.migrations import format_of, migrated
from medsway.files.vault import Vault

WITHHELD = "[withheld]"
_ROW_GROUP = 2_000
_LARGEST_ROW_GROUP = 10_000
"""Release 0.1.0 wrote groups of this size. A larger one could fill the memory."""
_SCALARS: dict[type, pa.DataType] = {
    inspect.StrType: pa.string(),
    inspect.LiteralType: pa.string(),
    inspect.IntType: pa.int64(),
    inspect.FloatType: pa.float64(),
    inspect.BoolType: pa.bool_(),
}
_UNREADABLE = (pa.ArrowException, OSError, msgspec.DecodeError, KeyError, TypeError, ValueError)
R = TypeVar("R", bound=Record)
Cells = dict[str, list[Any]]


@dataclass(frozen=True)
class _Column:
    name: str
    arrow: pa.DataType
    decode: Callable[[str], Any] | None
    blank: str
    """Stands in for a sealed cell."""


_fields = cache(msgspec.structs.fields)


@cache
def _is_record(annotation: object) -> bool:
    return isinstance(inspect.type_info(annotation), inspect.StructType)


def _column(name: str, annotation: Any) -> _Column:
    info = inspect.type_info(annotation)
    kinds = {type(part) for part in getattr(info, "types", [info])}
    optional = inspect.NoneType in kinds
    kinds.discard(inspect.NoneType)
    if len(kinds) == 1 and (scalar := _SCALARS.get(next(iter(kinds)))):
        return _Column(name, scalar, None, WITHHELD)
    blank = "null" if optional else "{}" if inspect.DictType in kinds else "[]"
    return _Column(name, pa.string(), msgspec.json.Decoder(annotation).decode, blank)


@cache
def _columns(record: type[Record], prefix: str = "") -> dict[str, _Column]:
    columns: dict[str, _Column] = {}
    for field in msgspec.structs.fields(record):
        name = prefix + field.name
        nested = _is_record(field.type)
        columns |= _columns(field.type, f"{name}.") if nested else {name: _column(name, field.type)}
    return columns


def _private(record: type[Record]) -> list[_Column]:
    public = {"dataset", *record.public}
    return [c for c in _columns(record).values() if c.arrow == pa.string() and c.name not in public]


def _to_cells(rows: list[R], record: type[R]) -> Cells:
    cells: Cells = {}
    for name, column in _columns(record).items():
        values = map(attrgetter(name), rows)
        cells[name] = list(map(msgspec.json.encode, values) if column.decode else values)
    return cells


def _seal(cells: Cells, record: type[Record], vault: Vault) -> None:
    private, sealed = _private(record), []
    for row, dataset in enumerate(cells["dataset"]):
        if dataset in vault.hidden:
            text = {}
            for column in private:
                value, cells[column.name][row] = cells[column.name][row], None
                text[column.name] = value.decode() if column.decode else value
            cells["seal"][row] = digest(dataset, text)
            sealed.append((cells["seal"][row], dataset, msgspec.json.encode(text)))
    if sealed:
        vault.put(sealed)


def write_records(
    path: Path, record: type[R], rows: Iterable[R], vault: Vault | None = None
) -> int:
    """Write the rows in the order given, and return how many there were."""
    fields = [(column.name, column.arrow) for column in _columns(record).values()]
    about = {"medsway.record": record.__name__, "medsway.format": str(format_of(record))}
    schema = pa.schema([*fields, ("seal", pa.string())], metadata=about)
    path.parent.mkdir(parents=True, exist_ok=True)
    count, remaining = 0, iter(rows)
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        while batch := list(islice(remaining, _ROW_GROUP)):
            cells = _to_cells(batch, record) | {"seal": [None] * len(batch)}
            if vault and vault.hidden:
                _seal(cells, record, vault)
            writer.write_batch(pa.record_batch(cells, schema=schema))
            count += len(batch)
    return count


def _unseal(cells: Cells, record: type[Record], vault: Vault | None, may_lack_text: bool) -> None:
    for row, seal in enumerate(cells["seal"]):
        if seal is None:
            continue
        if vault and not (may_lack_text and seal not in vault):
            text = msgspec.json.decode(vault.get(seal, cells["dataset"][row]))
        else:
            text = {c.name: c.blank for c in _private(record) if c.name in cells}
        for name, value in text.items():
            cells[name][row] = value


def _from_cells(cells: Cells, record: type[R], root: type[Record], prefix: str = "") -> Iterator[R]:
    """A record for each row. A field that is newer than the file takes its default."""
    values: dict[str, Iterable[Any]] = {}
    for field in _fields(record):
        name = prefix + field.name
        if _is_record(field.type):
            values[field.name] = _from_cells(cells, field.type, root, f"{name}.")
        elif name in cells or field.required:
            decode = _columns(root)[name].decode
            values[field.name] = map(decode, cells[name]) if decode else cells[name]
    if tuple(values) == record.__match_args__:  # Several times as fast as by keyword.
        return map(record, *values.values())
    rows = zip(*values.values(), strict=True)
    return (record(**dict(zip(values, row, strict=True))) for row in rows)


def read_records(
    path: Path,
    record: type[R],
    vault: Vault | None = None,
    only: Container[int] | None = None,
    may_lack_text: bool = False,
) -> Iterator[R]:
    """Stream the rows, or `only` those with these numbers.

    Without a vault, hidden text reads as `WITHHELD`, so the rows are safe to pass on. Text that
    the vault lacks is an error, or with `may_lack_text` reads as `WITHHELD` too.
    """
    numbers = count()
    try:
        with pq.ParquetFile(path) as file:
            found = int((file.schema_arrow.metadata or {}).get(b"medsway.format", 1))
            check_format(path, found, format_of(record))
            for group in range(file.num_row_groups):
                if file.metadata.row_group(group).num_rows > _LARGEST_ROW_GROUP:
                    raise ValueError(
                        f"a row group is over the limit of {_LARGEST_ROW_GROUP:,} rows"
                    )
                rows = file.read_row_group(group, use_threads=False)
                if only is not None:
                    rows = rows.filter([number in only for number in islice(numbers, len(rows))])
                cells = migrated(rows.to_pydict(), record, found)
                _unseal(cells, record, vault, may_lack_text)
                yield from _from_cells(cells, record, record)
    except FileNotFoundError:
        raise missing_file(path) from None
    except _UNREADABLE as error:
        raise damaged_file(path, first_line(error)) from error


def rows_with(path: Path, column: str, wanted: Container[str]) -> set[int]:
    """The numbers of the rows that have one of these values, for `read_records`."""
    try:
        with pq.ParquetFile(path) as file:
            values = file.read([column])[column].to_pylist()
    except FileNotFoundError:
        raise missing_file(path) from None
    except _UNREADABLE as error:
        raise damaged_file(path, first_line(error)) from error
    return {row for row, value in enumerate(values) if value in wanted}


def record_in(path: Path) -> str:
    """The name of the record that a file holds; nothing if it is not one of our Parquet files."""
    try:
        return str((pq.read_schema(path).metadata or {}).get(b"medsway.record", b"").decode())
    except _UNREADABLE:
        return ""


def values_in(path: Path, column: str) -> set[str]:
    """The distinct values of a column; none if the file lacks it, or is no Parquet file."""
    try:
        with pq.ParquetFile(path) as file:
            return set(file.read([column])[column].unique().drop_null().to_pylist())
    except _UNREADABLE:
        return set()
