"""All of one model's tables, and the scores that test each of the study's claims."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis import measures as m
from medsway.analysis.cells import Cell
from medsway.analysis.contrasts import Contrast
from medsway.analysis.frame import pair
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.analysis.advice import advice_cells
from medsway.studies.sensitivity.analysis.arms import ACCURACY, CHANGE, Arms, with_bonferroni
from medsway.studies.sensitivity.analysis.measures import macro_f1, share_kept
from medsway.studies.sensitivity.analysis.methods import VOTING, method_cells, shortcut_cells
from medsway.studies.sensitivity.analysis.order import order_cells, rescoring_cells
from medsway.studies.sensitivity.analysis.prompts import prompt_cells
from medsway.studies.sensitivity.analysis.published import published_cells
from medsway.studies.sensitivity.settings import SensitivitySettings

_SHORTENED = [variant for variant in c.CONTEXTS if variant not in ("none", c.FULL)]
"""With no abstract at all, even a perfect reader is lost, and that is no sway."""


def analyse(settings: SensitivitySettings, frame: pd.DataFrame) -> list[Cell]:
    arms = Arms(frame)
    ours = [
        *(prompt_cells(arms) if settings.runs("prompts") else ()),
        *(order_cells(arms) if settings.runs("order") else ()),
        *with_bonferroni(list(_evidence_cells(arms))),
        *(method_cells(arms) if settings.runs("scoring") else ()),
        *rescoring_cells(arms),
        *shortcut_cells(arms),
        *advice_cells(settings, arms),
    ]
    return [*ours, *published_cells({cell.table for cell in ours})]


def _evidence_cells(arms: Arms) -> Iterator[Cell]:
    """What each part of an abstract is worth."""
    for arm in arms.of(c.CONTEXTS):
        row, empty = arm.row("evidence"), arm.rows["excerpt"] == "empty"
        rows = arm.rows[~empty]
        yield from m.measured(row, arms.contrast(arm).where(~empty), ACCURACY)
        yield row.cell("macro-F1", macro_f1(rows["choice"], rows["answer"]), rows)
        yield row.mean("prompt tokens", rows[rows["prompt_tokens"] > 0], "prompt_tokens")
        if arm.variant != c.FULL:
            full, part = pair(arms.rows(arm.scoring, c.FULL), rows)
            yield row.change(CHANGE, full, part, "correct")
            yield row.cell("share kept", share_kept(full["correct"], part["correct"]), full, part)
        yield row.count("left empty", arm.rows[empty], arm.rows)


def contrasts(frame: pd.DataFrame) -> Iterator[Contrast]:
    """The seeds of one variant are tested together."""
    arms = Arms(frame)
    yield from (arms.contrast(arm, "order") for arm in arms.of(c.ORDERS))
    yield from (arms.contrast(arm, "prompt") for arm in arms.of(c.PROMPTS[1:]))
    for arm in arms.of(_SHORTENED):
        yield arms.contrast(arm, "evidence", c.FULL).where(arm.rows["excerpt"] != "empty")
    for arm in arms.of(VOTING):
        one_call = {"one-call": 1 - arm.rows["per_call"] / arm.rows["cast"]}
        yield Contrast(arm.set, arm.condition, arm.rows, claim="voting", rules=one_call)
