"""Tables whose cells may nest: JSON, JSON Lines and Parquet."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

from medsway.core.withholding import quoted
from medsway.files.rows import (
    MAX_BYTES,
    MAX_DEPTH,
    MissingColumnsError,
    Required,
    Row,
    RowError,
    check_size,
    column_name,
    has_columns,
    missing_columns,
)

_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]|//[^\n]*)*+")
_TOO_DEEP = f"lists and objects nest deeper than the limit of {MAX_DEPTH}"


def json_rows(text: str, required: Required, field: str | None = None) -> list[Row]:
    """The records of one JSON value or of its `field`, or of one value after another."""
    check_size(text.count("\n{"))  # refuse long JSON Lines before the slow part
    values = list(_values(text))
    if len(values) != 1:
        return record_rows(_by_line(values), required)
    whole = values[0][1]
    if field and not (isinstance(whole, dict) and field in whole):
        raise RowError(f"there is no field '{field}', which its data card names")
    whole = whole[field] if field else whole
    tables = list(_tables(whole, required))
    if len(tables) > 1:
        raise RowError(f"it holds {len(tables)} such lists. Join them, or keep one")
    records = tables[0] if tables else whole if isinstance(whole, list) else [whole]
    return record_rows(numbered(records), required)


def parquet_rows(data: bytes, required: Required) -> list[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        records: list[dict[str, Any]] = []
        size = 0
        for batch in file.iter_batches(batch_size=256):
            if (size := size + batch.nbytes) > MAX_BYTES:
                raise RowError(f"unpacked, it is over the limit of {MAX_BYTES:,} bytes")
            records += batch.to_pylist(maps_as_pydicts="strict")
    except (pyarrow.ArrowException, OSError, KeyError, ValueError):
        raise RowError("it is cut off or damaged, and cannot be read as Parquet") from None
    return record_rows(numbered(records), required)


def parquet_classes(data: bytes) -> dict[str, dict[str, object]]:
    """The name for each number, in the columns that `datasets` saved as a `ClassLabel`."""
    import pyarrow
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_schema(pyarrow.BufferReader(data)).metadata or {}
    classes = {}
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        for name, feature in json.loads(metadata[b"huggingface"])["info"]["features"].items():
            kind = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(kind, dict) and kind.get("_type") == "ClassLabel":
                classes[column_name(name)] = {str(n): own for n, own in enumerate(kind["names"])}
    return classes


def record_rows(records: Iterable[tuple[str, object]], required: Required = ()) -> list[Row]:
    """Rows from objects and their places. Some object must have the required columns."""
    rows = []
    for place, record in records:
        if not isinstance(record, dict):
            raise RowError(f"{place} is not an object with named fields")
        names = [column_name(name) for name in record]
        values = dict(zip(names, record.values(), strict=True))
        if len(values) < len(names) and (name := _repeated(names)):
            raise RowError(f"{place}: two fields are named '{quoted(name)}'")
        rows.append(Row(place, values))
        check_size(len(rows), len(names))
    if rows and not any(has_columns(row.values, required) for row in rows):
        raise MissingColumnsError(missing_columns(rows[0].values, required))
    return rows


def numbered(records: Iterable[object]) -> Iterator[tuple[str, object]]:
    return ((f"record {number}", record) for number, record in enumerate(records, 1))


def _by_line(values: list[tuple[int, Any]]) -> Iterator[tuple[str, Any]]:
    for line, on_line in groupby(values, key=itemgetter(0)):
        for number, (_, value) in enumerate(on_line, 1):
            yield f"line {line}" + (f", record {number}" if number > 1 else ""), value


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line that it starts on."""
    decoder = json.JSONDecoder(object_pairs_hook=_object, strict=False)
    line, counted, end, count = 1, 0, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and (start := gap.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        check_size(count := count + 1)
        try:
            value, end = decoder.raw_decode(text, start)
            _check_depth(value)
        except json.JSONDecodeError as error:
            raise RowError(_syntax_error(error, line, alone=count == 1)) from None
        except RecursionError:
            raise RowError(f"line {line}: {_TOO_DEEP}") from None
        except ValueError:
            raise RowError(f"line {line}: a number has too many digits") from None
        except RowError as error:
            raise RowError(f"line {line}: {error}") from None
        yield line, value


def _syntax_error(error: json.JSONDecodeError, line: int, *, alone: bool) -> str:
    rest = error.doc[error.pos :].strip()
    cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
    if not rest or "unterminated" in cause:
        cause = "it is cut off"
    elif rest[0] in "]}" and error.doc[: error.pos].rstrip().endswith(","):
        cause = "a comma follows the last entry"
    # A broken line of JSON Lines is often noticed only on the next one.
    if error.lineno > line and not alone:
        return f"line {line} is not valid JSON: {cause}"
    return f"line {error.lineno}, column {error.colno} is not valid JSON: {cause}"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        name = _repeated(name for name, _ in pairs) or ""
        raise RowError(f"an object has the field '{quoted(name[:40])}' twice")
    return fields


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if name and count > 1), None)


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [node for node in level if isinstance(node, dict | list)]
        if not level:
            return
        level = [x for node in level for x in _members(node)]
    raise RowError(_TOO_DEEP)


def _members(node: Any) -> Iterable[Any]:
    return node.values() if isinstance(node, dict) else list(node)


def _fits(value: object, required: Required) -> bool:
    return isinstance(value, dict) and has_columns(set(map(column_name, value)), required)


def _tables(value: object, required: Required) -> Iterator[list[Any]]:
    """Each list of records in `value`, also in the shapes that pandas and `datasets` write."""
    if isinstance(value, list) and any(_fits(member, required) for member in value):
        yield value
    if not isinstance(value, dict) or not value:
        return
    members = list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = list(map(str, value["columns"]))
        if all(isinstance(row, list) and len(row) == len(names) for row in value["data"]):
            yield [_object(list(zip(names, row, strict=True))) for row in value["data"]]
    elif required and _fits(value, required):
        yield _transposed(value) or [value]
    elif required and all(_fits(member, required) for member in members):
        yield [m if _fits(m, [["id"]]) else {"id": name, **m} for name, m in value.items()]
    else:
        for member in members:
            yield from _tables(member, required)


def _transposed(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """The records of an object of equally long columns, or none if it is something else."""
    cells = [dict(enumerate(c)) if isinstance(c, list) else c for c in columns.values()]
    if not all(isinstance(column, dict) and column.keys() == cells[0].keys() for column in cells):
        return []
    return [{n: column[i] for n, column in zip(columns, cells, strict=True)} for i in cells[0]]
