"""The cells of a project's own analysis, stored with the scores and terms behind each.

An audit and the gate read these, so that they need not run that analysis again.
"""

import math

import numpy as np

from medsway.analysis.cells import Cell
from medsway.analysis.counting import Terms
from medsway.analysis.numbering import rounded
from medsway.core.errors import MedswayError
from medsway.core.records import Estimate, Record

OWN_CELLS = "workings"
"""The name of their file."""


class StoredCell(Record, frozen=True):
    table: str
    row: tuple[str, ...]
    column: str
    estimate: Estimate
    evidence: tuple[int, ...]
    warnings: tuple[str, ...]
    published: bool
    terms: tuple[tuple[str, float], ...] | None
    """Each value that was averaged, after the name of its cluster."""
    most: tuple[float, ...] = ()
    """The upper end of each, where trials with no answer leave some open."""


def to_store(cell: Cell) -> StoredCell:
    # A cell that labels have corrected is no plain mean of its terms.
    terms, named = None if cell.estimate.labels else cell.terms, None
    if terms is not None:
        named = tuple(zip(map(str, terms.clusters), terms.least.tolist(), strict=True))
    return StoredCell(
        cell.table,
        cell.row,
        cell.column,
        rounded(cell.estimate),
        tuple(cell.evidence.tolist()),
        cell.warnings,
        cell.published,
        named,
        tuple(terms.most.tolist()) if terms is not None and terms.unanswered else (),
    )


def recounted(stored: StoredCell, scores: int) -> Cell:
    """The cell, if it follows from its terms. `scores` is the length of the model's score frame."""
    estimate, terms = stored.estimate, None
    if stored.terms is not None:
        least = np.array([x for _, x in stored.terms], float)
        clusters = np.array([name for name, _ in stored.terms], object)
        terms = Terms(clusters, least, np.array(stored.most) if stored.most else least)
    in_frame = all(0 <= row < scores for row in stored.evidence)
    if not in_frame or (terms is not None and not _follows(estimate, terms)):
        cell = " / ".join((stored.table, *stored.row, stored.column))
        raise MedswayError(f"the cell {cell} does not follow from the scores that it names")
    evidence = np.array(stored.evidence, np.int64)
    address = (stored.table, stored.row, stored.column)
    return Cell(*address, estimate, evidence, stored.warnings, stored.published, terms=terms)


def _follows(estimate: Estimate, terms: Terms) -> bool:
    if not estimate.n == len(terms) == len(terms.most) or estimate.k not in (
        None,
        terms.least.sum(),
    ):
        return False
    if estimate.value is None or estimate.upper is None:
        return not len(terms)
    ends = (estimate.value, terms.least), (estimate.upper, terms.most)
    return all(math.isclose(end, x.mean(), rel_tol=1e-6, abs_tol=1e-9) for end, x in ends)
