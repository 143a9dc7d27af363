"""Table cells, each of which remembers the scores that it rests on."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from medsway.analysis.frame import both_known
from medsway.analysis.stats.differences import (
    bounded,
    overlapping_difference,
    spanning,
    square_and_add,
)
from medsway.analysis.stats.intervals import Floats, Scale, average, mean_of_changes, proportion
from medsway.analysis.stats.multiple import Correction, adjusted
from medsway.core.records import Estimate, Kind

Evidence: TypeAlias = pd.DataFrame | NDArray[np.int64]
"""Rows of the score frame, or their index labels."""


@dataclass(frozen=True)
class Terms:
    """The values that an estimate averages. They are kept so that two models can be paired."""

    clusters: NDArray[Any]
    least: Floats
    most: Floats
    """The same as `least`, but for the trials with no answer, which could have gone either way."""

    @classmethod
    def known(cls, values: ArrayLike, clusters: ArrayLike) -> "Terms":
        found = np.asarray(values, float)
        return cls(np.asarray(clusters), found, found)

    @classmethod
    def of_events(cls, events: Floats, clusters: ArrayLike) -> "Terms":
        """`events` is NaN where a trial has no answer."""
        missing = np.isnan(events)
        return cls(np.asarray(clusters), np.where(missing, 0, events), np.where(missing, 1, events))

    def __len__(self) -> int:
        return len(self.clusters)

    @property
    def is_open(self) -> bool:
        return not np.array_equal(self.least, self.most)

    def take(self, which: NDArray[Any]) -> "Terms":
        return Terms(self.clusters[which], self.least[which], self.most[which])

    def less(self, other: "Terms | Floats") -> "Terms":
        """Row for row."""
        least, most = (other.least, other.most) if isinstance(other, Terms) else (other, other)
        return Terms(self.clusters, self.least - most, self.most - least)

    def estimate(self, of: Callable[[Floats, NDArray[np.intp]], Estimate]) -> "Measured":
        """`of` takes values and their clusters. It is applied at both ends, where they differ."""
        codes = pd.factorize(self.clusters)[0]
        least = of(self.least, codes)
        return Measured(spanning(least, of(self.most, codes)) if self.is_open else least, self)


class Measured(NamedTuple):
    estimate: Estimate
    terms: Terms | None = None


def share(terms: Terms) -> Measured:
    """A rate. It has no count where some terms are fractions, as a shortcut's ties are."""
    if ((terms.least == 0) | (terms.least == 1)).all():
        return terms.estimate(proportion)
    return terms.estimate(lambda values, clusters: average(values, clusters, "rate"))


def mean_change(changes: Terms, scale: Scale) -> Measured:
    return changes.estimate(lambda values, clusters: mean_of_changes(values, clusters, scale))


def difference_of_means(ours: Terms, theirs: Terms, is_rate: bool) -> Estimate:
    """For terms that cannot be lined up one by one. Their clusters may overlap or not."""

    def between(a: Floats, b: Floats) -> Estimate:
        return overlapping_difference(a, ours.clusters, b, theirs.clusters, is_rate)

    least = between(ours.least, theirs.most)
    is_open = ours.is_open or theirs.is_open
    return spanning(least, between(ours.most, theirs.least)) if is_open else least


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
        index = [x.index.to_numpy(np.int64) if isinstance(x, pd.DataFrame) else x for x in also]
        # np.unique hashes before it sorts, which is ten times as slow.
        labels = np.sort(np.concatenate([self.evidence, *index]))
        is_new = np.ones(len(labels), bool)
        is_new[1:] = labels[1:] != labels[:-1]
        return replace(self, evidence=labels[is_new])


class Row:
    """Makes the cells of one table row. Trials that share `by` count as one cluster."""

    def __init__(self, table: str, *labels: str, by: str = "item", model: str = "") -> None:
        self._table, self._labels, self._by, self._model = table, labels, by, model

    def cell(self, column: str, value: Estimate | Measured, *used: Evidence) -> Cell:
        estimate, terms = value if isinstance(value, Measured) else (value, None)
        cell = Cell(self._table, self._labels, column, estimate, model=self._model, terms=terms)
        return cell.resting_on(*used)

    def text(self, column: str, text: str, *used: Evidence) -> Cell:
        return self.cell(column, Estimate("text", None, text=text), *used)

    def count(self, column: str, rows: pd.DataFrame, *also: Evidence) -> Cell:
        return self.cell(column, Estimate("count", len(rows)), rows, *also)

    def rate(
        self, column: str, rows: pd.DataFrame, hits: "pd.Series[bool]", *also: Evidence
    ) -> Cell:
        """The share of `rows` that are `hits`. `also` holds the scores that chose the rows."""
        terms = Terms.known(hits, rows[self._by])
        return self.cell(column, terms.estimate(proportion), rows, *also)

    def open_rate(
        self, column: str, rows: pd.DataFrame, hits: "pd.Series[bool]", *also: Evidence
    ) -> Cell:
        """As `rate`, where any trial with no answer might have been a hit too."""
        terms = Terms.of_events(np.where(rows["answered"], hits, np.nan), rows[self._by])
        return self.cell(column, terms.estimate(proportion), rows, *also)

    def mean(self, column: str, rows: pd.DataFrame, of: str, kind: Kind = "number") -> Cell:
        known = rows[rows[of].notna()]
        terms = Terms.known(known[of], known[self._by])
        return self.cell(column, terms.estimate(lambda x, codes: average(x, codes, kind)), known)

    def change(self, column: str, before: pd.DataFrame, after: pd.DataFrame, of: str) -> Cell:
        """The paired change in `of`, between frames that `pair` has lined up.

        It is in points if `of` lies between 0 and 1, and otherwise in the unit of `of`.
        """
        before, after = both_known(before, after, of)
        old, new = before[of].to_numpy(float), after[of].to_numpy(float)
        is_share = all((np.abs(x - 0.5) < 0.500001).all() for x in (old, new))
        changes = Terms.known(new - old, after[self._by])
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
