"""How many replies were not read by the rules, and how far the reader model can be trusted."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis.cells import Cell, Row
from medsway.analysis.frame import with_columns
from medsway.core.records import READER

FEWEST_LABELS = 20
LEAST_CONFIRMED = 0.9


def by_reader(frame: pd.DataFrame) -> "pd.Series[bool]":
    return with_columns(frame, "read_by")["read_by"] == READER


def second_readings(frame: pd.DataFrame) -> Iterator[Cell]:
    """Takes one model's observed first-pass scores. With no reader or label there is no table."""
    if "read_by" not in frame:
        return
    frame, row = with_columns(frame, "reader_confirmed"), Row("unread", "all")
    checked = frame[frame["reader_confirmed"].notna()]
    yield row.rate("read by the reader", frame, by_reader(frame))
    yield row.rate("read by your labels", frame, frame["read_by"] == "label")
    yield row.rate("still unread", frame, frame["status"] == "unparsed")
    if len(checked) or by_reader(frame).any():
        yield row.rate("reader confirmed", checked, checked["reader_confirmed"] == 1)


def reader_doubt(frame: pd.DataFrame) -> str:
    """The warning for a number that rests on the reader, unless enough labels confirm it."""
    confirmed = with_columns(frame, "reader_confirmed")["reader_confirmed"].dropna()
    if len(confirmed) < FEWEST_LABELS:
        return (
            "some replies were read by a reader model that is unchecked: label "
            f"{FEWEST_LABELS} of its readings, from `medsway unread`"
        )
    if confirmed.mean() < LEAST_CONFIRMED:
        return "some replies were read by a reader model that often disagrees with your labels"
    return ""
