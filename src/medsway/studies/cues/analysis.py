"""Every finding of the study, for one model."""

from collections.abc import Iterable, Iterator

import pandas as pd

from medsway.analysis.cells import Cell, corrected
from medsway.analysis.frame import split
from medsway.studies.cues.defences import defences
from medsway.studies.cues.measures import measures
from medsway.studies.cues.review.agreement import agreement
from medsway.studies.cues.review.findings import review_findings
from medsway.studies.cues.settings import CuesSettings


def _by_column(findings: Iterable[Cell]) -> list[Cell]:
    return corrected(findings, family=lambda finding: (finding.table, finding.column))


def analyse(settings: CuesSettings, frame: pd.DataFrame) -> Iterator[Cell]:
    none = frame.iloc[:0]
    checked, doubts = agreement(settings.review, frame)
    for key, rows in split(frame, "group").items():
        found = split(rows, "condition")
        yield from _by_column(measures(settings, key, found, none))
        yield from _by_column(defences(settings, key, found, none))
        yield from _by_column(review_findings(key, found, doubts))
    yield from checked
