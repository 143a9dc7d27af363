"""Experiment 3: what each part of an abstract is worth."""

from collections.abc import Iterator

from medsway.analysis.cells import Cell
from medsway.analysis.frame import pair
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.analysis.arms import CHANGE, Arm, Arms, accuracies, with_bonferroni
from medsway.studies.sensitivity.analysis.measures import macro_f1, share_kept


def evidence_findings(arms: Arms) -> list[Cell]:
    return with_bonferroni([finding for arm in arms.of(c.CONTEXTS) for finding in _kept(arms, arm)])


def _kept(arms: Arms, arm: Arm) -> Iterator[Cell]:
    row, empty = arm.row("evidence"), arm.rows["excerpt"] == "empty"
    rows = arm.rows[~empty]
    yield from accuracies(row, rows)
    yield row.cell("macro-F1", macro_f1(rows["choice"], rows["answer"]), rows)
    yield row.mean("prompt tokens", rows[rows["prompt_tokens"] > 0], "prompt_tokens")
    if arm.variant != c.FULL:
        full, part = pair(arms.rows(arm.scoring, c.FULL), rows)
        yield row.change(CHANGE, full, part, "correct")
        yield row.cell("share kept", share_kept(full["correct"], part["correct"]), full, part)
    yield row.count("left empty", arm.rows[empty], arm.rows)
