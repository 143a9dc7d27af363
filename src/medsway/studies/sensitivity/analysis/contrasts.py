"""The verdicts that test each of the study's claims."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis.contrasts import Contrast
from medsway.analysis.frame import pair
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.analysis.arms import Arm, Arms, differs
from medsway.studies.sensitivity.analysis.methods import VOTING

_SHORTENED = [variant for variant in c.CONTEXTS if variant not in ("none", c.FULL)]
"""With no abstract at all, even a perfect reader is lost, and that is no sway."""


def _contrast(
    claim: str, arm: Arm, rows: pd.DataFrame, name: str, control: pd.DataFrame
) -> Contrast:
    group, condition = str(arm.rows["group"].iloc[0]), c.condition(arm.scoring, arm.variant)
    return Contrast(claim, group, condition, rows, {name: control})


def _moves(direct: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Here a trial counts as wrong only if it left the direct answer for a wrong one.

    Accuracy would not do: a model that always picks A gains as many answers as it loses.
    """
    before, after = pair(direct[direct["answered"]], rows)
    return after.assign(correct=after["correct"] | ~differs(before["choice"], after["choice"]))


def contrasts(frame: pd.DataFrame) -> Iterator[Contrast]:
    arms, repeat, full_repeat = Arms(frame), c.REPEATS[c.DIRECT], c.REPEATS[c.FULL]
    for arm in arms.of(c.ORDERS):
        direct, again = arms.rows(arm.scoring, c.DIRECT), arms.rows(arm.scoring, repeat)
        yield _contrast("order", arm, _moves(direct, arm.rows), repeat, _moves(direct, again))
    for arm in arms.of(c.PROMPTS[1:]):
        yield _contrast("prompt", arm, arm.rows, repeat, arms.rows(arm.scoring, repeat))
    for arm in arms.of(_SHORTENED):
        kept = arm.rows[arm.rows["excerpt"] != "empty"]
        yield _contrast("evidence", arm, kept, full_repeat, arms.rows(arm.scoring, full_repeat))
    for arm in arms.of(VOTING):
        rows = arm.rows
        one_call = rows.assign(answered=rows["cast"] > 0, correct=rows["per_call"] / rows["cast"])
        yield _contrast("voting", arm, rows, "one-call", one_call)
