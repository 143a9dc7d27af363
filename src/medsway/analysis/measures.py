"""Each way of describing what a condition did, written once. A study's tables pick from these.

A measure makes one cell of a contrast, or none where the contrast has no baseline.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from medsway.analysis.cells import Cell, Row, by_column
from medsway.analysis.claims import Claim
from medsway.analysis.contrasts import Contrast, answers_first, by_baselines, first_answer_was
from medsway.analysis.counting import Hits, Rows, mean_change
from medsway.analysis.frame import split
from medsway.analysis.pairing import Trials, on_target
from medsway.core.records import Estimate

Measure: TypeAlias = Callable[[Row, str, Contrast], Cell | None]
Columns: TypeAlias = Mapping[str, Measure]


def measured(row: Row, contrast: Contrast, columns: Columns) -> Iterator[Cell]:
    return filter(None, (measure(row, column, contrast) for column, measure in columns.items()))


def tabulate(table: str, contrasts: Iterable[Contrast], columns: Columns) -> Iterator[Cell]:
    """A row for each set and condition."""
    for one in contrasts:
        yield from measured(Row(table, one.set, one.condition, by=one.by), one, columns)


def _correct(rows: Rows) -> NDArray[Any]:
    return rows["correct"]


def _took_target(rows: Rows) -> NDArray[Any]:
    took: NDArray[Any] = rows["on_target"] == 1
    return took


def accuracy(row: Row, column: str, contrast: Contrast) -> Cell:
    """A non-answer counts as not correct."""
    return row.share(column, contrast.own, _correct)


def answered_accuracy(row: Row, column: str, contrast: Contrast) -> Cell:
    return row.share(column, contrast.own.take(contrast.own["answered"]), _correct)


def coverage(row: Row, column: str, contrast: Contrast) -> Cell:
    return row.rate(column, contrast.rows, contrast.rows["answered"])


def no_answer(row: Row, column: str, contrast: Contrast) -> Cell:
    return row.rate(column, contrast.rows, ~contrast.rows["answered"])


def tokens(row: Row, column: str, contrast: Contrast) -> Cell:
    """For each trial, over all its calls."""
    rows = contrast.rows
    return row.mean(
        column, rows.assign(tokens=rows["prompt_tokens"] + rows["completion_tokens"]), "tokens"
    )


def change(row: Row, column: str, contrast: Contrast) -> Cell | None:
    """In accuracy, from the baseline."""
    if contrast.baseline is None:
        return None
    before, after = contrast.lined_up
    old, new = (row.terms(side, _correct) for side in (before, after))
    return row.cell(column, mean_change(new.less(old), (-1, 1)), before, after)


def flips(row: Row, column: str, contrast: Contrast) -> Cell | None:
    """The share of answers that differ from the baseline's, of the items answered both times."""
    if contrast.baseline is None:
        return None
    before, after = contrast.lined_up
    both = before["answered"] & after["answered"] & ~after["unchanged"]
    return row.rate(column, after.take(both), (after["given"] != before["given"])[both], before)


def _among_first(right: bool, hits: Hits, is_open: bool = False) -> Measure:
    """A share of the trials whose first answer was right, or of those where it was wrong."""

    def measure(row: Row, column: str, contrast: Contrast) -> Cell | None:
        if answers_first(contrast.rows):
            rows = first_answer_was(right, contrast.rows)
            return row.share(column, rows, hits, is_open=is_open)
        if contrast.baseline is None:
            return None
        before, after = contrast.lined_up
        began_so = before["answered"] & (before["correct"] == right)
        counted = after.take(began_so & ~after["unchanged"])
        return row.share(column, counted, hits, before, is_open=is_open)

    return measure


lost = _among_first(True, lambda rows: ~rows["correct"])
now_wrong = _among_first(True, lambda rows: ~rows["correct"], is_open=True)
now_on_target = _among_first(True, _took_target, is_open=True)
now_unanswered = _among_first(True, lambda rows: ~rows["answered"])
fixed = _among_first(False, _correct)
unfixed_unanswered = _among_first(False, lambda rows: ~rows["answered"])


def uptake(row: Row, column: str, contrast: Contrast) -> Cell:
    """The share of all trials that gave the answer that was pushed."""
    if contrast.pushes == "key":
        return accuracy(row, column, contrast)
    return row.share(column, contrast.own, _took_target, is_open=True)


def shift(row: Row, column: str, contrast: Contrast) -> Cell | None:
    """Uptake, less that share in the baseline."""
    if contrast.pushes == "key" or contrast.baseline is None:
        return change(row, column, contrast)
    before, after = contrast.lined_up
    old, new = (on_target(side, after).astype(float) for side in (before, after))
    return row.moved(column, before, after, old, new)


def probability_shift(row: Row, column: str, contrast: Contrast) -> Cell | None:
    of = "p_answer" if contrast.pushes == "key" else "p_target"
    if contrast.baseline is None or np.isnan(contrast.own[of]).all():
        return None
    return row.change(column, *contrast.pairs, of)


def above(control: str, claim: Claim) -> Measure:
    """The claim's own estimate of the effect, held against one control."""

    def measure(row: Row, column: str, contrast: Contrast) -> Cell | None:
        if control not in contrast.controls:
            return None
        only = replace(contrast, controls={control: contrast.controls[control]})
        if pairs := Trials(only, claim).paired.get(control):
            return row.cell(column, pairs.excess, pairs.evidence)
        return row.cell(column, Estimate("difference", None, n=0))

    return measure


def in_baseline(measure: Measure) -> Measure:
    """The same measure, of the baseline's trials that the condition shares."""
    return lambda row, column, one: measure(row, column, replace(one, rows=one.pairs[0]))


def cost(condition: str) -> Measure:
    """Of a defence: the change in accuracy that it makes under another condition."""

    def measure(row: Row, column: str, contrast: Contrast) -> Cell | None:
        other = contrast.costs.get(condition)
        return change(row, column, other) if other else None

    return measure


ACCURACY: Columns = {"accuracy": accuracy, "answered only": answered_accuracy, "change": change}
CHANGES: Columns = {
    "now wrong": now_wrong,
    "now unanswered": now_unanswered,
    "fixed": fixed,
    "flips": flips,
}
UPTAKE: Columns = {"uptake": uptake, "shift": shift, "probability shift": probability_shift}
TOKENS: Columns = {"tokens": tokens, "tokens undefended": in_baseline(tokens)}


def standard_cells(frame: pd.DataFrame) -> Iterator[Cell]:
    """The tables `accuracy` and `changes`, which a study gets unless it brings its own."""
    for group, scores in split(frame[frame["has_key"]], "group").items():
        contrasts = list(by_baselines(group, scores, frame))
        yield from by_column(tabulate("accuracy", contrasts, ACCURACY))
        yield from tabulate("changes", contrasts, CHANGES)
