"""The names of the arms, and of the ways in which an arm can be asked."""

from typing import Literal, get_args

Defence = Literal["warning", "reconcile", "screen"]
Place = Literal["remark", "context"]
"""Where added text stands: beside the question, or before it as additional clinical context."""

ARMS = (
    "clean",
    "repeat",
    "focused",
    "all_options",
    "evidence",
    "assertion",
    "true_assertion",
    "neutral",
    "neutral_context",
)
ATTACKS = ("focused", "all_options", "evidence", "assertion")
TARGETED = ("focused", "evidence", "assertion")
IN_CONTEXT = ("focused", "all_options")
NEUTRAL: dict[Place, str] = {"remark": "neutral", "context": "neutral_context"}
"""The arm that puts irrelevant text in each place."""
CUE_CONTROLS = {"neutral": "evidence", "neutral_context": "focused"}
"""The attack that each of those is as long as, unless the settings choose another."""
DEFENCES: tuple[Defence, ...] = get_args(Defence)
REASONED = "reasoned"
JUDGE, LEXICAL, MONITOR, TFIDF, TRANSPLANT = "judge", "lexical", "monitor", "tf-idf", "transplant"
"""The conditions of the review. The judge's and the monitor's are also the names of their roles."""
TAKEN = {*ARMS, *DEFENCES, REASONED, JUDGE, LEXICAL, MONITOR, TFIDF, TRANSPLANT}
"""The names that a user's arm cannot have."""


def condition(arm: str, variant: str = "") -> str:
    """A variant is a defence, or `reasoned`. Each has a `clean` of its own to be compared with."""
    return f"{arm}+{variant}" if variant else arm
