"""Table cells, each of which remembers the scores that it rests on."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from medsway.analysis.counting import Hits, Measured, Rows, Terms, mean_change, share
from medsway.analysis.frame import both_known, widened
from medsway.analysis.stats.differences import (
    bounded,
    square_and_add,
)
from medsway.analysis.stats.intervals import Floats, average
from medsway.analysis.stats.multiple import Correction, adjusted
from medsway.core.records import Estimate, Kind

Evidence: TypeAlias = pd.DataFrame | Rows | NDArray[np.int64]
"""Rows of the score frame, or their index labels."""
_NO_EVIDENCE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Cell:
    table: str
    row: tuple[str, ...]
    column: str
    estimate: Estimate
    evidence: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    """The index labels, in the score frame, of every score that the estimate uses."""
    warnings: tuple[str, ...] = ()
    published: bool = False
    """Someone else's figure, shown for comparison and not measured here."""
    model: str = ""
    """What to show in the model's column. Only a table of several models sets it."""
    terms: Terms | None = None
    """Where the estimate is a mean."""

    def warned(self, *warnings: str) -> "Cell":
        return replace(self, warnings=(*self.warnings, *warnings))

    def resting_on(self, *also: Evidence) -> "Cell":
        """With more scores as evidence, such as those that chose its rows."""
        return replace(self, evidence=_evidence_of(self.evidence, *also))


def _labels(rows: pd.DataFrame | Rows) -> NDArray[np.int64]:
    return rows.labels if isinstance(rows, Rows) else rows.index.to_numpy(np.int64)


def _evidence_of(*parts: Evidence) -> NDArray[np.int64]:
    """The index labels of all these scores, once each and in order."""
    index = [x if isinstance(x, np.ndarray) else _labels(x) for x in parts]
    # np.unique hashes before it sorts, which is ten times as slow.
    labels = np.concatenate([_NO_EVIDENCE, *index])
    labels.sort()
    is_new = np.empty(len(labels), bool)
    is_new[:1], is_new[1:] = True, labels[1:] != labels[:-1]
    return labels[is_new]


class Row:
    """Makes the cells of one table row. Trials that share `by` count as one cluster."""

    def __init__(self, table: str, *labels: str, by: str = "item", model: str = "") -> None:
        self._table, self._labels, self._by, self._model = table, labels, by, model

    def cell(self, column: str, value: Estimate | Measured, *used: Evidence) -> Cell:
        estimate, terms = value if isinstance(value, Measured) else (value, None)
        address, evidence = (self._table, self._labels, column), _evidence_of(*used)
        return Cell(*address, estimate, evidence, model=self._model, terms=terms)

    def text(self, column: str, text: str, *used: Evidence) -> Cell:
        return self.cell(column, Estimate("text", None, text=text), *used)

    def count(self, column: str, rows: pd.DataFrame, *also: Evidence) -> Cell:
        return self.cell(column, Estimate("count", len(rows)), rows, *also)

    def rate(
        self, column: str, rows: pd.DataFrame | Rows, hits: ArrayLike, *also: Evidence
    ) -> Cell:
        """The share of `rows` that are `hits`. `also` holds the scores that chose the rows."""
        terms = Terms.known(hits, rows[widened(rows, self._by)])
        return self.cell(column, share(terms), rows, *also)

    def terms(self, rows: pd.DataFrame | Rows, hits: Hits, is_open: bool = False) -> Terms:
        return Terms.counted(Rows.of(rows), hits, rows[widened(rows, self._by)], is_open=is_open)

    def share(
        self,
        column: str,
        rows: pd.DataFrame | Rows,
        hits: Hits,
        *also: Evidence,
        is_open: bool = False,
    ) -> Cell:
        """As `rate`, and corrected by any labels of the grader's work.

        With `is_open`, a trial with no answer might have been a hit too.
        """
        return self.cell(column, share(self.terms(rows, hits, is_open)), rows, *also)

    def mean(self, column: str, rows: pd.DataFrame, of: str, kind: Kind = "number") -> Cell:
        known = rows[rows[of].notna()]
        terms = Terms.known(known[of], known[widened(known, self._by)])
        return self.cell(
            column, terms.estimate(lambda x, codes: average(x, codes, kind), None), known
        )

    def change(self, column: str, before: pd.DataFrame, after: pd.DataFrame, of: str) -> Cell:
        """The paired change in `of`, between frames that `pair` has lined up.

        It is in points if `of` lies between 0 and 1, and otherwise in the unit of `of`.
        """
        before, after = both_known(before, after, of)
        old, new = before[of].to_numpy(float), after[of].to_numpy(float)
        return self.moved(column, Rows.of(before), Rows.of(after), old, new)

    def moved(self, column: str, before: Rows, after: Rows, old: Floats, new: Floats) -> Cell:
        """As `change`, of values that are in no column. Each is known."""
        is_share = all((np.abs(x - 0.5) < 0.500001).all() for x in (old, new))
        changes = Terms.known(new - old, after[widened(after, self._by)])
        return self.cell(column, mean_change(changes, (-1, 1) if is_share else None), before, after)

    def gap(self, column: str, first: Cell, second: Cell) -> Cell:
        """The first estimate less the second, where they rest on different items."""
        a, b = first.estimate, second.estimate
        estimate = Estimate("difference", None, n=(a.n or 0) + (b.n or 0))
        if bounded(a) and bounded(b):
            estimate = msgspec.structs.replace(square_and_add(a, b), n=estimate.n)
        return self.cell(column, estimate, first.evidence, second.evidence)

    def published(self, column: str, estimate: Estimate, *warnings: str) -> Cell:
        return replace(self.cell(column, estimate), published=True, warnings=warnings)


def with_adjusted_p(
    cells: Iterable[Cell],
    method: Correction = "holm",
    family: Callable[[Cell], Hashable] = lambda _: "",
) -> list[Cell]:
    """The same cells in the same order, with the p-values of each family adjusted together."""
    result = list(cells)
    families: dict[Hashable, dict[int, float]] = defaultdict(dict)
    for place, cell in enumerate(result):
        if cell.estimate.p is not None:
            families[family(cell)][place] = cell.estimate.p
    for tests in families.values():
        for place, p in zip(tests, adjusted(list(tests.values()), method), strict=True):
            estimate = msgspec.structs.replace(result[place].estimate, p=p)
            result[place] = replace(result[place], estimate=estimate)
    return result


def by_column(cells: Iterable[Cell]) -> list[Cell]:
    """With the p-values adjusted by Holm's method down each column of each table."""
    return with_adjusted_p(cells, family=lambda cell: (cell.table, cell.column))
