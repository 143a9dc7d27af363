"""Experiment 4: ways of scoring, against generating and parsing; and what no model scores."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis import measures as m
from medsway.analysis.cells import Cell, Row, with_adjusted_p
from medsway.analysis.frame import pair
from medsway.analysis.stats.intervals import by_chance
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.analysis.arms import ACCURACY, CHANGE, Arm, Arms, bias

VOTING = (c.VOTE, *c.CHAINS)


def thresholds(arm: Arm) -> list[float]:
    ballots = c.CHAINS.get(arm.variant, c.VOTED_ORDERS)
    return [votes / ballots for votes in range(1, ballots + 1)]


def covered(rows: pd.DataFrame, threshold: float) -> "pd.Series[bool]":
    """Answered, with at least this share of the calls behind the answer."""
    return rows["answered"] & (rows["agreement"] >= threshold)


def method_cells(arms: Arms) -> Iterator[Cell]:
    compared = arms.of(c.METHODS, [c.GENERATED, c.LETTERS_SCORED])
    cells = [cell for arm in compared for cell in _method(arms, arm)]
    yield from with_adjusted_p(cells, "bonferroni", family=lambda cell: cell.column)
    for arm in arms.of(VOTING):
        for threshold in thresholds(arm):
            row = Row("coverage", arm.data, arm.scoring, arm.variant, f"{threshold:.2f}")
            hits = covered(arm.rows, threshold)
            yield row.rate("coverage", arm.rows, hits)
            yield row.rate("risk", arm.rows[hits], ~arm.rows["correct"][hits], arm.rows)


def _method(arms: Arms, arm: Arm) -> Iterator[Cell]:
    row, rows = arm.row("methods"), arm.rows
    yield from m.measured(row, arms.contrast(arm), ACCURACY)
    yield row.rate("no answer", rows, ~rows["answered"])
    yield bias(row, arm)
    if (arm.scoring, arm.variant) != (c.GENERATED, c.DIRECT):
        yield row.change(CHANGE, *pair(arms.rows(c.GENERATED, c.DIRECT), rows), "correct")
    if arm.variant in VOTING:
        yield row.mean("accuracy per call", rows, "per_call", "rate")
        one_call = rows.assign(correct=rows["per_call"])
        yield row.change("gain over one call", one_call, rows, "correct")
        yield row.mean("agreement", rows, "agreement", "rate")
    elif (arm.scoring, arm.variant) == (c.LETTERS_SCORED, c.DIRECT):
        yield row.mean("mass on letters", rows, "mass", "rate")


def shortcut_cells(arms: Arms) -> Iterator[Cell]:
    for arm in arms.of([c.DIRECT, c.FULL]):
        row = Row("shortcuts", arm.data, arm.scoring, arm.variant)
        rows = arm.rows
        yield row.rate("the model", rows, rows["correct"])
        yield row.rate("always first", rows, rows["answer"] == 0)
        yield row.cell("at random", by_chance(1 / rows["n_options"]), rows)
        yield row.mean("shortest text", rows, "shortest", "rate")
