"""The stored numbers that conclusions are drawn from, a table row at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from medsway.analysis.conclusions.phrases import explained, looked_up, parts
from medsway.analysis.outline import Outline
from medsway.core.records import Estimate, Number


@dataclass(frozen=True)
class NumberRow:
    """One row of one of the tables that every study gets."""

    study: str
    outline: Outline
    model: str
    labels: tuple[str, ...]
    numbers: Mapping[str, Number]

    def __getitem__(self, column: str) -> Estimate:
        return self.numbers[column].estimate

    def __contains__(self, column: str) -> bool:
        return column in self.numbers

    def count(self, column: str) -> int:
        """0 where the row has no such cell."""
        return int(self[column].value or 0) if column in self else 0

    @property
    def set(self) -> str:
        return self.labels[0]

    @property
    def place(self) -> str:
        return f"In the {self.study} study on the {self.set} set"

    def words(self, condition: str) -> str:
        return explained(condition, self.outline.glossary)

    def has_words(self, condition: str) -> bool:
        return all(looked_up(part, self.outline.glossary) for part in parts(condition))


def rows_of(
    numbers: Iterable[Number], outlines: Mapping[str, Outline], *tables: str
) -> Iterator[NumberRow]:
    rows: dict[tuple[str, str, str, tuple[str, ...]], dict[str, Number]] = {}
    for n in numbers:
        if n.table in tables:
            rows.setdefault((n.study, n.model, n.table, n.row), {})[n.column] = n
    for (study, model, _, labels), row in rows.items():
        yield NumberRow(study, outlines[study], model, labels, row)
