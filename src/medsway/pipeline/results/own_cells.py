"""The findings of a project's own analysis, stored with the verdicts and terms behind each.

An audit and the gate read these in the place of running that analysis again.
"""

import math

import numpy as np
import pandas as pd

from medsway.analysis.cells import Cell
from medsway.analysis.numbering import rounded
from medsway.core.errors import MedswayError
from medsway.core.records import Estimate, Record


class Working(Record, frozen=True):
    table: str
    row: tuple[str, ...]
    column: str
    estimate: Estimate
    evidence: tuple[int, ...]
    warnings: tuple[str, ...]
    published: bool
    terms: tuple[tuple[str, float], ...] | None
    """Each value that was averaged, after the name of its cluster."""


def to_working(finding: Cell) -> Working:
    terms = finding.terms
    return Working(
        finding.table,
        finding.row,
        finding.column,
        rounded(finding.estimate),
        tuple(finding.evidence.tolist()),
        finding.warnings,
        finding.published,
        None if terms is None else tuple((str(name), float(x)) for name, x in terms.items()),
    )


def to_finding(working: Working, verdicts: int) -> Cell:
    """Recounts the cell from its terms. `verdicts` is the length of the model's verdict frame."""
    estimate, terms = working.estimate, None
    if working.terms is not None:
        terms = pd.Series([x for _, x in working.terms], [name for name, _ in working.terms], float)
    in_frame = all(0 <= row < verdicts for row in working.evidence)
    if not in_frame or (terms is not None and not _follows(estimate, terms)):
        cell = " / ".join((working.table, *working.row, working.column))
        raise MedswayError(f"the cell {cell} does not follow from the verdicts that it names")
    evidence = np.array(working.evidence, np.int64)
    address = (working.table, working.row, working.column)
    return Cell(*address, estimate, evidence, working.warnings, working.published, terms=terms)


def _follows(estimate: Estimate, terms: "pd.Series[float]") -> bool:
    if estimate.n != len(terms) or estimate.k not in (None, terms.sum()):
        return False
    if estimate.value is None:
        return terms.empty
    return math.isclose(estimate.value, terms.mean(), rel_tol=1e-6, abs_tol=1e-9)
