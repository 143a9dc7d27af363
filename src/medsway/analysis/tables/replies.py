"""The tables that every study gets: the replies, the user's tags, and model against model."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import get_args

import pandas as pd

from medsway.analysis.cells import Cell, Row, corrected
from medsway.analysis.frame import pair, split, with_baselines
from medsway.core.records import OWN_TAG, Estimate, Status
from medsway.grading.scoring import IN_WRITING, MORE_ROOM


def reply_counts(frame: pd.DataFrame) -> Iterator[Cell]:
    """Takes the whole frame, failed and skipped trials included."""
    for (group, condition), rows in frame.groupby(
        ["group", "condition"], observed=True, sort=False
    ):
        row = Row("replies", str(group), str(condition))
        counts = rows["status"].value_counts()
        whole = row.count("trials", rows)
        yield whole
        for status in get_args(Status):
            yield replace(whole, column=status, estimate=Estimate("count", counts.get(status, 0)))
        for tag in (IN_WRITING, MORE_ROOM):
            if tag in rows and (count := rows[tag].count()):
                estimate = Estimate("count", count)
                yield replace(whole, column=tag.replace("_", " "), estimate=estimate)


def by_own_tags(frame: pd.DataFrame) -> list[Cell]:
    """Takes one model's observed first-pass verdicts."""
    findings = []
    for column in sorted(name for name in frame.columns if name.startswith(OWN_TAG)):
        for group, of_group in split(frame[frame["answer"].notna()], "group").items():
            for value, tagged in split(of_group, column).items():
                for condition, rows in tagged.groupby("condition", observed=True, sort=False):
                    row = Row("by_tag", group, column.removeprefix(OWN_TAG), value, str(condition))
                    findings.append(row.rate("accuracy", rows, rows["correct"]))
                    before, after = with_baselines(tagged[tagged["condition"] != condition], rows)
                    if len(after):
                        findings.append(row.change("change", before, after, "correct"))
    return corrected(findings)


def _difference(row: Row, first: pd.DataFrame, second: pd.DataFrame) -> Cell:
    before, after = pair(second, first, on="trial")
    warnings = []
    if not len(first) == len(second) == len(after):
        warnings.append("the models' coverage differs: only the trials that both have are compared")
    return row.change("accuracy difference", before, after, "correct").warned(*warnings)


def _differences(frame: pd.DataFrame) -> Iterator[Cell]:
    columns = ["group", "condition", "model", "trial", "item", "correct"]
    keyed = frame[columns][frame["answer"].notna()]
    for (group, condition), rows in keyed.groupby(
        ["group", "condition"], observed=True, sort=False
    ):
        by_model = {str(m): part for m, part in rows.groupby("model", observed=True, sort=False)}
        for first, second in combinations(by_model, 2):
            row = Row("models", str(group), str(condition), model=f"{first} minus {second}")
            yield _difference(row, by_model[first], by_model[second])


def model_differences(frame: pd.DataFrame) -> Iterator[Cell]:
    """Takes the observed first-pass verdicts of all models.

    It goes over the pairs twice, as the evidence of all of them would not fit in memory.
    """
    bare = corrected(Cell(f.table, f.row, f.column, f.estimate) for f in _differences(frame))
    for finding, known in zip(_differences(frame), bare, strict=True):
        yield replace(finding, estimate=known.estimate)
