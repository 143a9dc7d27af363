"""The rows of a new review sheet."""

from medsway.files.sheets import fitted
from medsway.grading.overruling import OVERRULED
from medsway.pipeline.results.stored_cases import StoredCases
from medsway.pipeline.sign_off.evidence_code import evidence_code
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.report.review_sheet import COLUMNS, row_id
from medsway.report.transcripts import Transcript


def _grade(trial: Transcript) -> str:
    score, grade = trial.score, trial.answer
    if score.status == "answered":
        grade += " (a serious error)" if score.harm == "serious" else " (wrong)"
    return grade + ", by an earlier review" * (OVERRULED in score.tags)


def _row(trial: Transcript, baseline: Transcript | None, evidence: str) -> list[str]:
    cells = {
        "id": row_id(trial.study, trial.model, trial.score),
        "model": trial.model,
        "case": f"{trial.score.dataset} {trial.score.item}",
        "condition": trial.score.condition,
        "prompt": trial.prompt,
        "reply": trial.reply,
        "grade": _grade(trial),
        "quotation": trial.quote,
        "key": trial.right,
        "reply with nothing changed": baseline.reply if baseline else "",
        "choices": trial.choices,
        "evidence": evidence,
    }
    return [fitted(cells.get(column, "")) for column in COLUMNS]


def blank_sheet(data: DataFolder, size: int) -> tuple[list[list[str]], set[str]]:
    """The rows, with those of any candidate first, and the data sets that they quote."""
    stored, evidence = StoredCases(data), evidence_code(data)
    worst = stored.to_review(size)
    texts = stored.transcripts({key for result in worst for key in result.with_baseline})
    rows = [
        _row(texts[one.key], texts.get(one.key._replace(trial=one.baseline)), evidence)
        for one in worst
    ]
    return rows, {texts[one.key].score.dataset for one in worst}
