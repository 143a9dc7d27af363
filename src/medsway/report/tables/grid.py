"""Lays a study's numbers out as tables, for every format to draw."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from medsway.analysis.outline import COMMON_TABLES, Table
from medsway.core.records import Number
from medsway.report.tables.cells import PUBLISHED


@dataclass(frozen=True)
class Grid:
    study: str
    name: str
    table: Table
    numbers: list[Number]
    columns: list[str]
    rows: dict[tuple[str, ...], dict[str, Number]]
    """By the model and the row's labels, then by column."""

    @property
    def header(self) -> list[str]:
        return ["model", *self.table.rows, *self.columns]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(w for number in self.numbers for w in warnings_of(number)))


def warnings_of(number: Number) -> tuple[str, ...]:
    return (PUBLISHED, *number.warnings) if number.published else number.warnings


def _rows(numbers: list[Number], width: int) -> dict[tuple[str, ...], dict[str, Number]]:
    by_model: dict[tuple[str, ...], dict[str, Number]] = defaultdict(dict)
    for number in numbers:
        labels = (*number.row, *[""] * (width - len(number.row)))
        by_model[number.model, *labels][number.column] = number
    measured = {key: row for key, row in by_model.items() if not _is_published(row)}
    # Each model's analysis repeats the published rows; they are shown once, at the end.
    models = {number.model for number in numbers if not number.published}
    for (model, *rest), row in by_model.items():
        if _is_published(row):
            measured.setdefault(("published" if model in models else model, *rest), row)
    return measured


def _is_published(row: dict[str, Number]) -> bool:
    return all(number.published for number in row.values())


def grids(study: str, tables: Mapping[str, Table], numbers: Iterable[Number]) -> Iterator[Grid]:
    """In the study's order. A table with no numbers is left out."""
    by_table = defaultdict(list)
    for number in numbers:
        if number.study == study:
            by_table[number.table].append(number)
    for name, table in {**tables, **COMMON_TABLES}.items():
        if cells := by_table.pop(name, None):
            columns = list(dict.fromkeys(number.column for number in cells))
            yield Grid(study, name, table, cells, columns, _rows(cells, len(table.rows)))
    if by_table:
        raise ValueError(f"{study} does not declare its tables {sorted(by_table)}")
