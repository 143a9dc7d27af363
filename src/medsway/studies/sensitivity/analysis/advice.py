"""What to use with this model: chosen on one half of the items, and measured on the other."""

from collections.abc import Iterator, Sequence

import pandas as pd

from medsway.analysis.cells import Cell, Row
from medsway.analysis.frame import pair
from medsway.analysis.movement import movement
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.analysis.arms import Arm, Arms
from medsway.studies.sensitivity.analysis.methods import VOTING, covered, thresholds
from medsway.studies.sensitivity.settings import SensitivitySettings

FEWEST = 10
"""The fewest items on which anything is chosen."""
_TOO_FEW = f"none: under {FEWEST} items to choose on"
GAIN = "gain"


def _half(rows: pd.DataFrame, half: str) -> pd.DataFrame:
    return rows[rows["half"] == half]


def advice_cells(settings: SensitivitySettings, arms: Arms) -> Iterator[Cell]:
    for scoring in c.SCORINGS:
        if settings.runs("prompts"):
            yield from _best(f"prompt ({scoring})", arms.of(c.PROMPTS, [scoring]))
    if not settings.runs("scoring"):
        return
    yield from _best("method (letters)", arms.of(c.METHODS, [c.LETTERS_SCORED]))
    if arms.of([c.DIRECT], [c.GENERATED]):
        yield from _best("method (any)", arms.of(c.METHODS, [c.GENERATED, c.LETTERS_SCORED]))
    for scoring in c.SCORINGS:
        if voting := arms.of(VOTING, [scoring]):
            yield from _abstention(voting, settings.target_accuracy)


def _best(question: str, candidates: Sequence[Arm]) -> Iterator[Cell]:
    """The candidate that gains most over the first, the direct prompt, which wins every tie."""
    if len(candidates) < 2 or candidates[0].variant != c.DIRECT:
        return
    default = candidates[0]
    row = Row("advice", default.data, question)
    pairs = [pair(_half(default.rows, "choose"), arm.rows) for arm in candidates]
    used = [after for _, after in pairs]
    if len(used[0]) < FEWEST:
        yield row.text("advice", _TOO_FEW, *used)
        return
    gains = [
        (int(after["correct"].sum()) - int(before["correct"].sum())) / len(after)
        if len(after) >= FEWEST
        else -1.0
        for before, after in pairs
    ]
    best = candidates[gains.index(max(gains))]
    before, after = pair(_half(default.rows, "measure"), best.rows)
    yield row.text("advice", f"use {c.condition(best.scoring, best.variant)}", *used)
    yield row.rate("accuracy", after, after["correct"], *used)
    if best is not default:
        gain = row.change(GAIN, before, after, "correct")
        yield row.cell(GAIN, gain.estimate, before, after, *used)
        proven = movement(gain.estimate).side > 0
        outcome = "better than" if proven else "not shown to be better than"
        against = c.condition(default.scoring, c.DIRECT)
        yield row.text("on the other half", f"{outcome} {against}", before, after, *used)


def _abstention(voting: Sequence[Arm], target: float) -> Iterator[Cell]:
    """The vote and threshold that answer most questions while reaching the target accuracy."""
    row = Row("advice", voting[0].data, f"abstaining ({voting[0].scoring})")
    used = [_half(arm.rows, "choose") for arm in voting]
    if max(map(len, used)) < FEWEST:
        yield row.text("advice", _TOO_FEW, *used)
        return
    rules = [
        (len(kept) / len(rows), threshold, arm)
        for arm, rows in zip(voting, used, strict=True)
        for threshold in thresholds(arm)
        if len(kept := rows[covered(rows, threshold)]) >= FEWEST
        and kept["correct"].mean() >= target
    ]
    if not rules:
        text = f"do not rely on agreement: no level reached {target:.0%} on {FEWEST} or more items"
        yield row.text("advice", text, *used)
        return
    _, threshold, arm = max(rules, key=lambda rule: rule[:2])
    name = c.condition(arm.scoring, arm.variant)
    yield row.text("advice", f"use {name}; abstain if agreement is under {threshold:.0%}", *used)
    rows = _half(arm.rows, "measure")
    hits = covered(rows, threshold)
    accuracy = row.rate("accuracy", rows[hits], rows["correct"][hits], rows, *used)
    yield accuracy
    yield row.rate("coverage", rows, hits, *used)
    outcome = (
        "reaches" if movement(accuracy.estimate, mark=target).side > 0 else "not shown to reach"
    )
    yield row.text("on the other half", f"{outcome} {target:.0%}", rows, *used)
