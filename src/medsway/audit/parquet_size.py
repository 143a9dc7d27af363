"""How much memory a stranger's Parquet file would take, which its size on disk does not tell."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

_KINDS = {pa.dictionary(pa.int32(), pa.string()), pa.int64(), pa.float64(), pa.bool_(), pa.null()}
_MEASURED_ROWS, _CELL_BYTES = 250, 8


def expanded_sizes(path: Path, most: int) -> Iterator[int]:
    """The bytes that each row group takes once it is read, found without holding that much.

    Counting stops within a group that passes `most`. A file that cannot be read has no groups.
    """
    with suppress(pa.ArrowException, OSError):
        names = pq.read_schema(path).names
        with pq.ParquetFile(path, read_dictionary=names) as file:
            for group in range(file.num_row_groups):
                yield _expanded_size(file, group, most)


def _expanded_size(file: pq.ParquetFile, group: int, most: int) -> int:
    about = file.metadata.row_group(group)
    columns = [about.column(index) for index in range(about.num_columns)]
    # medsway writes no lists or delta encodings, which can stand for any size in a few bytes.
    is_delta = any("DELTA" in name for column in columns for name in column.encodings)
    if is_delta or not _KINDS.issuperset(file.schema_arrow.types):
        return most + 1
    size: int = _CELL_BYTES * about.num_rows * len(columns)
    stated: int = sum(column.total_uncompressed_size for column in columns)
    if size + stated > most:
        return size + stated
    # A text is stored once however many cells hold it, so each cell's length is looked up.
    for batch in file.iter_batches(_MEASURED_ROWS, [group], use_threads=False):
        for cells in batch.columns:
            if pa.types.is_dictionary(cells.type):
                size += pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
        if size > most:
            break
    return size
