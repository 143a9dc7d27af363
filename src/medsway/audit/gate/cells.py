"""Finds the cell that a rule names, with the scores behind it."""

from dataclasses import dataclass

import pandas as pd

from medsway.analysis.cells import Cell
from medsway.analysis.numbering import Numbering, slug
from medsway.audit.gate.ruling import GatedNumber
from medsway.audit.gate.settings import UNITS, Rule
from medsway.core.errors import MedswayError, nearest
from medsway.pipeline.results.analysis import model_cells
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Manifest


@dataclass(frozen=True)
class _Unit:
    """What a cell's interval takes to be independent: the values of one column of the frame."""

    column: str

    def count(self, rows: pd.DataFrame) -> int:
        return len(rows[["dataset", self.column]].drop_duplicates())

    def labels(self, rows: pd.DataFrame) -> frozenset[str]:
        """A cell's terms are labelled by the value alone, or by the set and the value."""
        pairs = rows[["group", self.column]].drop_duplicates().astype(str).to_numpy()
        return frozenset(label for group, one in pairs for label in (one, f"{group}/{one}"))

    def asked(self, of_sets: pd.DataFrame, used: pd.DataFrame) -> int:
        """In the smallest condition that a cell uses, as one may be run on a subsample."""
        conditions = used["condition"].unique()
        sizes = (self.count(of_sets[of_sets["condition"] == name]) for name in conditions)
        return max(self.count(used), min(sizes, default=0))


def _unit(cell: Cell, used: pd.DataFrame) -> _Unit:
    """The largest unit that labels all the terms. A cell with no terms gets the largest of all."""
    labels = set() if cell.terms is None else set(map(str, cell.terms.clusters))
    present = (_Unit(name) for name in UNITS if name in used and used[name].notna().all())
    return next((unit for unit in present if labels <= unit.labels(used)), _Unit("item"))


class Analysis:
    """One model's cells, made again from its scores: stored numbers cannot be paired."""

    def __init__(self, data: DataFolder, manifest: Manifest, frame: pd.DataFrame) -> None:
        step, self._frame = manifest.step, frame
        self._sampled = set(manifest.about.sampled)
        cells = model_cells(data, step, manifest.recipe, frame)
        self._cells = [cell for cell in cells if not cell.published]
        self._number = Numbering(step.study, step.model, frame, manifest.about)

    def cell(self, rule: Rule) -> GatedNumber:
        cell = _find(self._cells, rule)
        number, used = self._number(cell), self._frame.loc[cell.evidence]
        unit, of_sets = _unit(cell, used), self._frame[self._frame["group"].isin(number.groups)]
        return GatedNumber(
            number,
            unit.count(used),
            unit.asked(of_sets, used),
            cell.terms,
            sampled=bool(self._sampled.intersection((*number.datasets, *number.groups))),
            unit=UNITS[unit.column],
            planned=unit.labels(of_sets),
        )


def _find(cells: list[Cell], rule: Rule) -> Cell:
    """Each part may be written as in the tables or as in the number ids."""
    for place, (part, wanted) in enumerate(
        [("table", (rule.table,)), ("row", tuple(rule.row)), ("column", (rule.column,))]
    ):
        labels = [((f.table,), f.row, (f.column,))[place] for f in cells]
        ids = {label: ", ".join(map(slug, label)) for label in (*labels, wanted)}
        matches = {label for label in labels if ids[label] == ids[wanted]}
        if wanted in matches:
            matches = {wanted}
        if not matches:
            hint = nearest(ids[wanted], {ids[label] for label in labels})
            raise MedswayError(f"there is no {part} '{', '.join(wanted)}'; {hint}")
        if len(matches) > 1:
            raise MedswayError(f"write the {part} as in the table, one of {sorted(matches)}")
        cells = [f for f, label in zip(cells, labels, strict=True) if label in matches]
    return cells[0]
