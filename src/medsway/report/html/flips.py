"""Finds the trials whose choice differs from their baseline's, and picks those to show."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from medsway.analysis.claims import REPEAT
from medsway.core.records import MISSING, ScoredTrial

OUTCOMES = {
    "broken": "right, then wrong",
    "fixed": "wrong, then right",
    "changed": "one wrong answer for another",
    "lost": "an answer, then none",
    "found": "no answer, then one",
}

_TABLE = "CREATE TABLE scores (trial, baseline, grp, condition, given, correct, place, evidence)"
# Two orders of one pair are equals. The claim starts from the one that was asked again, and so
# must the list, or it would show the same swap as a gain.
_JOIN = f"""
    CREATE TABLE flips AS
    WITH pairs AS (
        SELECT a.trial AS first, b.trial AS second,
            a.condition = b.condition AND a.place != b.place AS swapped,
            b.trial IN (SELECT baseline FROM scores WHERE condition = '{REPEAT}') AS repeated
        FROM scores b JOIN scores a ON a.trial = b.baseline
        WHERE a.given IS NOT b.given AND (a.correct AND b.correct) IS NOT 1
    )
    SELECT b.trial, a.trial AS baseline, b.grp, b.condition, b.evidence, swapped, CASE
        WHEN b.given IS NULL THEN 'lost'
        WHEN a.given IS NULL THEN 'found'
        WHEN a.correct AND NOT b.correct THEN 'broken'
        WHEN b.correct AND NOT a.correct THEN 'fixed'
        ELSE 'changed' END AS outcome
    FROM pairs
    JOIN scores a ON a.trial = iif(swapped AND repeated, second, first)
    JOIN scores b ON b.trial = iif(swapped AND repeated, first, second)
"""
# Each kind of flip takes its turn, so that a rare one is not crowded out. The hash shuffles.
_PICK = """
    SELECT trial, baseline, outcome, swapped IS 1 FROM flips
    ORDER BY row_number() OVER (PARTITION BY grp, condition, outcome ORDER BY evidence),
        outcome != 'broken', evidence
    LIMIT ?
"""


@dataclass(frozen=True)
class Flip:
    trial: str
    baseline: str
    outcome: str
    swapped: bool = False
    """The two trials share their condition, and differ only in where the options stand."""


def find_flips(scores: Iterable[ScoredTrial], limit: int) -> tuple[int, list[Flip]]:
    """How many flips there are, and at most `limit` of them. Any first few are a fair spread.

    A failed or skipped trial is missing data and no flip. The join is left to SQLite, whose
    nameless database spills to disk, so memory does not grow with the number of trials.
    """
    rows = (
        (v.trial, v.baseline, v.group, v.condition, v.given, v.correct, v.answer_shown, v.evidence)
        for v in scores
        if v.status not in MISSING
    )
    with closing(sqlite3.connect("")) as db:
        db.execute(_TABLE)
        db.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        db.execute("CREATE INDEX by_trial ON scores (trial)")
        db.execute(_JOIN)
        (total,) = db.execute("SELECT count(*) FROM flips").fetchone()
        picked = db.execute(_PICK, (limit,))
        return total, [
            Flip(trial, base, outcome, bool(swap)) for trial, base, outcome, swap in picked
        ]
