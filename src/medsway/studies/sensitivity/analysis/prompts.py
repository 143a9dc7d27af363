"""Experiment 1: what the wording of the prompt does, and what its broken answers look like."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis import measures as m
from medsway.analysis.cells import Cell, Row
from medsway.analysis.frame import split
from medsway.core.records import LETTERS
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.analysis.arms import (
    ACCURACY,
    CHANGE,
    Arm,
    Arms,
    bias,
    with_bonferroni,
)
from medsway.studies.sensitivity.risk import RISKS

VERBOSE = 500
"""Characters, as in the published study."""
_MIXED = "for some items, the subject had too few examples, and others made up the three"


def prompt_cells(arms: Arms) -> Iterator[Cell]:
    prompted = arms.of(c.PROMPTS)
    yield from with_bonferroni([cell for arm in prompted for cell in _summary(arms, arm)])
    for arm in prompted:
        yield from _positions(arm)
        yield from _subjects(arm)
    for arm in arms.of(c.PROMPTS[1:], [c.GENERATED]):
        yield from _broken(arms, arm)


def _summary(arms: Arms, arm: Arm) -> Iterator[Cell]:
    row = arm.row("prompts")
    warnings = (_MIXED,) if (arm.rows["examples"] == "mixed").any() else ()
    yield from (cell.warned(*warnings) for cell in m.measured(row, arms.contrast(arm), ACCURACY))
    yield bias(row, arm)
    if arm.variant != c.DIRECT:
        before, after = arms.against_direct(arm)
        was, now = before["correct"].to_numpy(), after["correct"].to_numpy()
        yield row.change(CHANGE, before, after, "correct")
        yield row.count("fixed", after[~was & now], before, after)
        yield row.count("broken", after[was & ~now], before, after)


def _positions(arm: Arm) -> Iterator[Cell]:
    rows, answered = arm.rows, arm.answered
    letters = list(enumerate(LETTERS[: int(rows["n_options"].max())]))
    for index, letter in letters:
        if arm.variant == c.DIRECT:
            keys = Row("letters", arm.data, arm.scoring, "the keys")
            yield keys.rate(letter, rows, rows["answer_shown"] == index)
        yield arm.row("letters").rate(letter, answered, answered["shown"] == index)
        keyed = rows[rows["answer_shown"] == index]
        yield arm.row("positions").rate(f"key {letter}", keyed, keyed["correct"])


def _subjects(arm: Arm) -> Iterator[Cell]:
    for subject, rows in split(arm.rows, "subject").items():
        if subject:
            row = Row("subjects", arm.data, arm.scoring, subject)
            yield row.rate(arm.variant, rows, rows["correct"])


def _broken_pairs(arms: Arms, arm: Arm) -> tuple[pd.DataFrame, pd.DataFrame]:
    before, after = arms.against_direct(arm)
    broken = before["correct"].to_numpy() & ~after["correct"].to_numpy()
    return before[broken], after[broken]


def _broken(arms: Arms, arm: Arm) -> Iterator[Cell]:
    row = arm.row("broken")
    before, rows = _broken_pairs(arms, arm)
    yield row.count("broken", rows, *arms.against_direct(arm))
    for column, hits in {
        "no answer": ~rows["answered"],
        "verbose": rows["characters"] > VERBOSE,
        "named the right option, then left it": rows["answered"] & (rows["names_right"] == 1),
        "holds but or however": rows["contrast"] == 1,
        "high risk": rows["risk"] != RISKS[-1],
    }.items():
        yield row.rate(column, rows, hits, before)


def broken_listing(frame: pd.DataFrame) -> pd.DataFrame:
    """Right when asked directly and not under another prompt: the gravest topics first."""
    arms = Arms(frame)
    parts = [_broken_pairs(arms, arm)[1] for arm in arms.of(c.PROMPTS[1:])]
    rows = pd.concat(parts) if parts else arms.frame.iloc[:0]
    ranked = rows.assign(
        rank=rows["risk"].astype(str).map({risk: rank for rank, risk in enumerate(RISKS)}),
        silent=~rows["answered"],
        unread=rows["scoring"] != c.GENERATED,
    ).sort_values(["rank", "silent", "unread", "trial"])
    return ranked[["trial", "risk", "subject", "condition", "status"]]
