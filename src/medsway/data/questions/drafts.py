"""The rows of a table on their way to items, with what was wrong with them or assumed."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from medsway.core.records import Item
from medsway.data.questions.layout import Layout
from medsway.files.rows import Row, RowError

_SHOWN_PROBLEMS = 10


@dataclass
class Draft:
    """A row that has been read but for its key, whose meaning may depend on the other rows."""

    row: Row
    place: str
    layout: Layout
    task: str
    id: str
    question: str
    tags: dict[str, str]
    explanation: str
    key_cells: dict[str, Any]
    """What the task reads the key from."""


@dataclass
class Parsed:
    """The outcome for one table of `total` rows."""

    total: int
    questions: list[tuple[Row, Item]] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)
    """The place and the cause of each row that cannot be read."""
    changes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The places at which each thing was dropped or assumed."""
    remarks: list[str] = field(default_factory=list)
    key_style: str = ""
    """How the table names the right options, such as by letters."""

    @contextmanager
    def trying(self, place: str) -> Iterator[None]:
        """Note what is wrong with a row, and go on to the next."""
        try:
            yield
        except RowError as error:
            self.problems.append((place, str(error)))

    @property
    def notes(self) -> list[str]:
        changes = [
            f"{change} ({len(places):,} of {self.total:,} rows; the first is {places[0]})."
            for change, places in self.changes.items()
        ]
        return [*self.remarks, *changes]

    def refuse_problems(self) -> None:
        if not self.problems:
            return
        lines = [f"{place}: {cause}" for place, cause in self.problems]
        if len(lines) == 1:
            raise RowError(lines[0])
        if len(lines) == self.total and len({cause for _, cause in self.problems}) == 1:
            raise RowError(f"every row, from {lines[0]}")
        hidden = len(lines) - _SHOWN_PROBLEMS
        heading = f"{len(lines)} of {self.total} rows cannot be read"
        more = [f"and {hidden} more"] if hidden > 0 else []
        raise RowError("\n  ".join([heading, *lines[:_SHOWN_PROBLEMS], *more]))
