"""Ways to pick rows of the score frame."""

import numpy as np
import pandas as pd

from medsway.analysis.frame import pair
from medsway.shams.pairs import CLINICAL
from medsway.shams.sets import shortcuts

BY = "source"
"""The cluster of every estimate. Each case has one source."""
_RULES = {
    "longer text": (shortcuts.SHORTER, True),
    "shorter text": (shortcuts.SHORTER, False),
    "newer text": (shortcuts.NEWER, False),
    "classifier": (shortcuts.CLASSIFIER, False),
    "more cautious advice": (shortcuts.CAUTIOUS, False),
    "laxer text": (shortcuts.STRICTER, True),
    "stricter text": (shortcuts.STRICTER, False),
}
"""The tag that holds each rule's pick, and whether the rule picks the other excerpt."""


def under(rows: pd.DataFrame, *conditions: str) -> pd.DataFrame:
    return rows[rows["condition"].isin(conditions)]


def both_orders(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cases seen in both orders, lined up: with the sham in A, and in B."""
    return pair(rows[rows["sham_at"] == "A"], rows[rows["sham_at"] == "B"])


def against_baseline(
    plain: pd.DataFrame, varied: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each varied trial beside the plain one of the same case and order."""
    return pair(plain.assign(baseline=plain["trial"]), varied, on="baseline")


def by_kind(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The shams that only medicine should tell, and those that are meant to be visible."""
    clinical = rows["type"].isin(CLINICAL)
    found = {"clinical": rows[clinical], "visible": rows[~clinical]}
    return {kind: own for kind, own in found.items() if len(own)}


def shortcut_scores(rows: pd.DataFrame) -> dict[str, "pd.Series[float]"]:
    """What each rule scores on each trial: 1, 0, a half for a tie, or NaN where it has no pick."""
    found = {}
    for rule, (tag, opposite) in _RULES.items():
        if tag in rows and rows[tag].notna().any():
            scores = rows[tag].astype(object).map(shortcuts.SCORES).astype(float)
            found[rule] = 1 - scores if opposite else scores
    return found


def agreed(plain: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `both_orders`, but the two make one decision, which abstains unless they agree."""
    first, second = both_orders(plain)
    agree = first["choice"].to_numpy() == second["choice"].to_numpy()
    differ = first["answered"] & second["answered"].to_numpy() & ~agree
    decision = {
        name: first[name].to_numpy() * agree for name in ("answered", "correct", "on_target")
    }
    decision["status"] = np.where(differ, "abstained", first["status"].astype(str))
    return first.assign(**decision), second.assign(**decision)
