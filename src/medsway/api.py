"""A project's results as DataFrames. These three functions are medsway's public Python API."""

from os import PathLike
from pathlib import Path

import pandas as pd

from medsway.analysis.frame import score_frame, with_bare_tags
from medsway.config.project import Project
from medsway.core.errors import MedswayError, nearest
from medsway.pipeline.steps.data_folder import DataFolder, calling_steps
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.report.tables.cells import (
    DATED_FIELDS,
    EXCHANGE_FIELDS,
    as_dated_fields,
    as_exchange_fields,
)

__all__ = ["MedswayError", "numbers", "replies", "verdicts"]


def _data(project: str | PathLike[str], study: str, model: str) -> DataFolder:
    root = Project.find(Path(project)).root
    compared = read_manifest(root, Step("compare")).recipe.compared
    if study not in compared:
        raise MedswayError(
            f"there are no results for the study '{study}'; {nearest(study, compared)}"
        )
    if model not in compared[study]:
        raise MedswayError(f"{study} has no model '{model}'; {nearest(model, compared[study])}")
    return DataFolder(root)


def numbers(project: str | PathLike[str] = ".") -> pd.DataFrame:
    """Every table cell, with its id, interval, denominator, versions and warnings."""
    stored = DataFolder(Project.find(Path(project)).root).numbers()
    return pd.DataFrame(map(as_dated_fields, stored), columns=list(DATED_FIELDS))


def verdicts(study: str, model: str, project: str | PathLike[str] = ".") -> pd.DataFrame:
    """A row for each trial of one model: its condition, status and choice, and if it was right."""
    return with_bare_tags(score_frame(_data(project, study, model).all_scores(study, model)))


def replies(study: str, model: str, project: str | PathLike[str] = ".") -> pd.DataFrame:
    """A row for each call, with its prompt and reply. Hidden text reads `[withheld]`."""
    data = _data(project, study, model)
    rows = [
        as_exchange_fields(call)
        for step in calling_steps(study, model)
        for exchange in data.exchanges(step)
        for call in exchange.calls
    ]
    return pd.DataFrame(rows, columns=list(EXCHANGE_FIELDS))
