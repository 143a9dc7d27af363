"""The sheet on which a clinician reviews the worst cases. The page's form saves the same one."""

from medsway.core.records import ScoredTrial, digest
from medsway.grading.overruling import OVERRULED

SHOWN = (
    *("id", "model", "case", "condition", "prompt", "reply", "grade", "quotation", "key"),
    *("reply with nothing changed", "choices"),
)
FILLED = ("verdict", "answer", "reason", "name", "date")
COLUMNS = (*SHOWN, *FILLED, "evidence")
"""Only `id`, `evidence` and the `FILLED` columns are read back. The rest may be left empty."""
AGREE, OVERRULE = "agree", "overrule"
"""The verdicts. An overruling needs an `answer` and a `reason`. A row with none was not read."""


def row_id(study: str, model: str, score: ScoredTrial) -> str:
    """It tells an overruled grade from the first one, since either may be agreed with."""
    return id_of(study, model, score.trial, OVERRULED in score.tags)


def id_of(study: str, model: str, trial: str, is_overruled: bool) -> str:
    return f"w{digest(study, model, trial, is_overruled)[:12]}"
