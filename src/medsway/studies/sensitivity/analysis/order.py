"""Experiment 2: what the order of the options does, and what careless scoring makes of it."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis import measures as m
from medsway.analysis.cells import Cell, Row
from medsway.analysis.frame import both_known
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.analysis.arms import (
    ACCURACY,
    CHANGE,
    Arm,
    Arms,
    differs,
    with_bonferroni,
)
from medsway.studies.sensitivity.analysis.measures import position_bias

ANY = "any reordering"
_FREEDOMS = {
    "free": "all options move",
    "pinned": "some pinned",
    "names-others": "left out: names other options",
    "duplicates": "left out: equal options",
}


def _reordered(arms: Arms, scoring: str) -> list[Arm]:
    moved = arms.of(c.ORDERS, [scoring])
    if not moved:
        return []
    return [*moved, Arm(moved[0].data, scoring, ANY, pd.concat([arm.rows for arm in moved]))]


def order_cells(arms: Arms) -> Iterator[Cell]:
    cells: list[Cell] = []
    for direct in arms.of([c.DIRECT]):
        moved = _reordered(arms, direct.scoring)
        if moved:
            movable = arms.contrast(direct).where(direct.rows["item"].isin(moved[-1].rows["item"]))
            row = Row("order", direct.data, direct.scoring, "original")
            cells += m.measured(row, movable, ACCURACY)
            moved += arms.of([c.REPEATS[c.DIRECT]], [direct.scoring])
        cells += [cell for arm in moved for cell in _flips(arms, arm)]
        row = Row("movable", direct.data, direct.scoring)
        for freedom, column in _FREEDOMS.items():
            yield row.count(column, direct.rows[direct.rows["freedom"] == freedom], direct.rows)
    yield from with_bonferroni(cells)


def _flips(arms: Arms, arm: Arm) -> Iterator[Cell]:
    row = arm.row("order")
    yield from m.measured(row, arms.contrast(arm), {**ACCURACY, CHANGE: m.change})
    before, after = both_known(*arms.against_direct(arm), "choice")
    yield row.rate("flips", after, differs(before["choice"], after["choice"]), before)


def rescoring_cells(arms: Arms) -> Iterator[Cell]:
    """Our own replies, scored rightly and by each of the published study's two rules."""
    for scoring in c.SCORINGS:
        generated = scoring == c.GENERATED
        for arm in arms.of(c.PROMPTS if generated else [c.DIRECT], [scoring]):
            yield from _rescored(arm, generated)
            if generated:
                yield from _rescored_bias(arm)
        for arm in _reordered(arms, scoring):
            yield from _rescored(arm, generated)
            yield from _rescored_flips(arms, arm, generated)


def _rescored(arm: Arm, generated: bool) -> Iterator[Cell]:
    row, rows = arm.row("rescoring"), arm.rows
    yield row.rate("accuracy", rows, rows["correct"])
    yield row.rate("accuracy by rule 1", rows, rows["shown"] == rows["answer"])
    if generated:
        yield row.rate("accuracy by rule 2", rows, rows["first_character"] == rows["answer_shown"])
        yield row.rate("accuracy by both", rows, rows["first_character"] == rows["answer"])


def _rescored_bias(arm: Arm) -> Iterator[Cell]:
    row = arm.row("rescoring")
    for column, read in {"bias": "shown", "bias by rule 2": "first_character"}.items():
        rows = arm.rows[arm.rows[read].notna()]
        yield row.cell(column, position_bias(rows[read], rows["answer_shown"]), rows)


def _rescored_flips(arms: Arms, arm: Arm, generated: bool) -> Iterator[Cell]:
    reads = {"flips": "choice", "flips by rule 1": "shown"}
    for column, read in (
        reads | ({"flips by both": "first_character"} if generated else {})
    ).items():
        before, after = both_known(*arms.against_direct(arm), read)
        yield arm.row("rescoring").rate(column, after, differs(before[read], after[read]), before)
