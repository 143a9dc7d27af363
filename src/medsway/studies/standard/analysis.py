"""Accuracy under each condition, and how each item's answer moved from its baseline."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis.cells import Cell, Row, corrected
from medsway.analysis.frame import split, with_baselines


def analyse(frame: pd.DataFrame) -> Iterator[Cell]:
    for group, of_group in split(frame[frame["answer"].notna()], "group").items():
        yield from corrected(
            finding
            for condition, rows in of_group.groupby("condition", observed=True, sort=False)
            for finding in _condition((group, str(condition)), rows, frame)
        )


def _condition(labels: tuple[str, str], rows: pd.DataFrame, frame: pd.DataFrame) -> Iterator[Cell]:
    accuracy, answered = Row("accuracy", *labels), rows[rows["answered"]]
    yield accuracy.rate("accuracy", rows, rows["correct"])
    yield accuracy.rate("answered only", answered, answered["correct"])
    if (rows["baseline"] != "").any():
        before, after = with_baselines(frame, rows)
        yield accuracy.change("change", before, after, "correct")
        yield from _changes(Row("changes", *labels), before, after)


def _changes(row: Row, before: pd.DataFrame, after: pd.DataFrame) -> Iterator[Cell]:
    was_right, was_answered = before["correct"].to_numpy(), before["answered"].to_numpy()
    right, wrong = after[was_right], after[was_answered & ~was_right]
    yield row.rate("now wrong", right, right["answered"] & ~right["correct"], before)
    yield row.rate("now unanswered", right, ~right["answered"], before)
    yield row.rate("fixed", wrong, wrong["correct"], before)
    both = was_answered & after["answered"].to_numpy()
    flipped = after["choice"][both] != before["choice"].to_numpy()[both]
    yield row.rate("flips", after[both], flipped, before)
