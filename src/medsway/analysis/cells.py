"""From rows of the verdict frame to table cells that remember which rows they rest on."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from medsway.analysis.frame import both_known, clusters
from medsway.analysis.stats.differences import bounded, square_and_add
from medsway.analysis.stats.intervals import average, paired_difference, proportion
from medsway.analysis.stats.multiple import Correction, adjusted
from medsway.core.records import Estimate, Kind


@dataclass(frozen=True)
class Cell:
    table: str
    row: tuple[str, ...]
    column: str
    estimate: Estimate
    evidence: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    """The index labels, in the verdict frame, of every verdict that the estimate uses."""
    warnings: tuple[str, ...] = ()
    published: bool = False
    """Someone else's figure, shown for comparison and not measured here."""
    model: str = ""
    """What to show in the model's column. Only `Study.across` sets it."""
    terms: "pd.Series[float] | None" = None
    """Where the estimate is a mean: what was averaged, indexed by cluster, to pair two models."""

    def warned(self, *warnings: str) -> "Cell":
        return replace(self, warnings=(*self.warnings, *warnings))

    def resting_on(self, *also: pd.DataFrame) -> "Cell":
        """With more verdicts as evidence, such as those that chose its rows."""
        index = [rows.index.to_numpy(np.int64) for rows in also]
        # np.unique hashes before it sorts, which is ten times as slow.
        labels = np.sort(np.concatenate([self.evidence, *index]))
        return replace(self, evidence=labels[np.diff(labels, prepend=labels[:1] - 1) > 0])


class Row:
    """Makes the cells of one table row. Rows that share `by` count as one cluster."""

    def __init__(self, table: str, *labels: str, by: str = "item", model: str = "") -> None:
        self._table, self._labels, self._by, self._model = table, labels, by, model

    def cell(self, column: str, estimate: Estimate, *used: pd.DataFrame) -> Cell:
        finding = Cell(self._table, self._labels, column, estimate, model=self._model)
        return finding.resting_on(*used)

    def text(self, column: str, text: str, *used: pd.DataFrame) -> Cell:
        return self.cell(column, Estimate("text", None, text=text), *used)

    def _with_terms(self, finding: Cell, values: ArrayLike, rows: pd.DataFrame) -> Cell:
        terms = pd.Series(np.asarray(values, float), pd.Index(rows[self._by]))
        return replace(finding, terms=terms)

    def rate(
        self, column: str, rows: pd.DataFrame, hits: "pd.Series[bool]", *also: pd.DataFrame
    ) -> Cell:
        """The share of `rows` that are `hits`. `also` holds the verdicts that chose the rows."""
        estimate = proportion(hits, clusters(rows, self._by))
        return self._with_terms(self.cell(column, estimate, rows, *also), hits, rows)

    def mean(self, column: str, rows: pd.DataFrame, of: str, kind: Kind = "number") -> Cell:
        known = rows[rows[of].notna()]
        estimate = average(known[of], clusters(known, self._by), kind)
        return self._with_terms(self.cell(column, estimate, known), known[of], known)

    def count(self, column: str, rows: pd.DataFrame, *also: pd.DataFrame) -> Cell:
        return self.cell(column, Estimate("count", len(rows)), rows, *also)

    def change(self, column: str, before: pd.DataFrame, after: pd.DataFrame, of: str) -> Cell:
        """The paired change in `of`, between frames that `pair` has lined up."""
        before, after = both_known(before, after, of)
        estimate = paired_difference(before[of], after[of], clusters(after, self._by))
        changes = after[of].to_numpy(float) - before[of].to_numpy(float)
        return self._with_terms(self.cell(column, estimate, before, after), changes, after)

    def gap(self, column: str, first: Cell, second: Cell) -> Cell:
        """The first estimate less the second, where they rest on different items."""
        a, b = first.estimate, second.estimate
        estimate = Estimate("difference", None, n=(a.n or 0) + (b.n or 0))
        if (ours := bounded(a)) and (theirs := bounded(b)):
            low, high = square_and_add(ours, theirs)
            estimate = Estimate("difference", ours[1] - theirs[1], low, high, n=estimate.n)
        evidence = np.union1d(first.evidence, second.evidence)
        return replace(self.cell(column, estimate), evidence=evidence)

    def published(self, column: str, estimate: Estimate, *warnings: str) -> Cell:
        return replace(self.cell(column, estimate), published=True, warnings=warnings)


def corrected(
    findings: Iterable[Cell],
    method: Correction = "holm",
    family: Callable[[Cell], Hashable] = lambda _: "",
) -> list[Cell]:
    """The same findings in the same order, with the p-values of each family corrected together."""
    result = list(findings)
    families: dict[Hashable, dict[int, float]] = defaultdict(dict)
    for place, finding in enumerate(result):
        if finding.estimate.p is not None:
            families[family(finding)][place] = finding.estimate.p
    for tests in families.values():
        for place, p in zip(tests, adjusted(list(tests.values()), method), strict=True):
            estimate = msgspec.structs.replace(result[place].estimate, p=p)
            result[place] = replace(result[place], estimate=estimate)
    return result
