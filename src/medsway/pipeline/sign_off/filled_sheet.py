"""Reads a filled review sheet into a sign-off. No error quotes a cell: it may be patient text."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import MISSING, Rollout, ScoredTrial
from medsway.data.replies.times import time_reader
from medsway.files.rows import Row, RowError, errors_at
from medsway.files.tables import read_rows, signed_name, unescaped
from medsway.grading.grader.prompt import words
from medsway.grading.overruling import (
    answer_of,
    overruled_score,
    read_overruling,
    reply_id,
    unreviewed,
)
from medsway.grading.scoring import graded
from medsway.pipeline.sign_off.evidence_code import evidence_code
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.report.review_sheet import AGREE, FILLED, OVERRULE, id_of
from medsway.report.sign_offs import ReviewedTrial, SignOff

LONGEST_REASON = 5_000
_VERDICTS = {
    **dict.fromkeys((AGREE, "agreed", "agrees"), AGREE),
    **dict.fromkeys((OVERRULE, "overruled", "overrules", "override", "disagree"), OVERRULE),
}


class _Shown(NamedTuple):
    """The trial that a row of the sheet shows."""

    study: str
    model: str
    rollout: Rollout
    score: ScoredTrial
    was_overruled: bool


class _Filled(NamedTuple):
    place: str
    id: str
    verdict: str
    answer: str
    reason: str


def read_sheet(path: Path, data: DataFolder) -> SignOff:
    """The sign-off, with no number or checksum yet. `data` needs the vault of any hidden set."""
    rows, evidence = read_rows(path, "id", *FILLED, "evidence"), evidence_code(data)
    filled = list(_filled_rows(path, rows, evidence))
    if not filled:
        raise MedswayError(
            f"{path}: no row has a verdict. Write {AGREE} or {OVERRULE} under `verdict`, or give "
            "another name for a new sheet"
        )
    name, date = _signature(path, rows, filled[0].place)
    shown = _shown_trials(data, {one.id for one in filled})
    trials: dict[object, tuple[str, ReviewedTrial]] = {}
    answers: dict[str, tuple[str, tuple[str, ...]]] = {}
    for row in filled:
        with errors_at(f"{path}: {row.place}"):
            one = _reviewed(row, shown)
            place, first = trials.setdefault((one.study, one.model, one.trial), (row.place, one))
            if first != one:
                raise RowError(f"the same case is filled in otherwise in {place}; clear one")
            if one.answers:
                place, said = answers.setdefault(one.reply, (row.place, one.answers))
                if said != one.answers:
                    raise RowError(f"the same reply has another answer in {place}; make them agree")
    return SignOff(0, name, date, evidence, tuple(one for _, one in trials.values()))


def _filled_rows(path: Path, rows: Sequence[Row], evidence: str) -> Iterator[_Filled]:
    for row in rows:
        with errors_at(f"{path}: {row.place}"):
            written, answer, reason = (unescaped(row.text(column)) for column in FILLED[:3])
            if not (written or answer or reason):
                continue
            if not (code := row.text("evidence").lower()):
                raise RowError("`evidence` is empty: leave that column as it was written")
            if code != evidence:
                raise RowError(
                    "the sheet is of other evidence: the replies, the grades or the decision have "
                    "changed since it was made. Give `medsway review` another name for a new one"
                )
            if not (verdict := _VERDICTS.get("".join(words(written)))):
                raise RowError(f"the verdict must be {AGREE} or {OVERRULE}")
            if verdict == OVERRULE and not words(reason):
                raise RowError("an overruling needs a `reason`")
            if verdict == OVERRULE and not answer:
                raise RowError("an overruling needs the `answer` that the reply really gives")
            if len(reason) > LONGEST_REASON:
                raise RowError(f"the reason is over the limit of {LONGEST_REASON:,} characters")
            yield _Filled(row.place, row.text("id").lower(), verdict, answer, reason)


def _signature(path: Path, rows: Sequence[Row], first_place: str) -> tuple[str, str]:
    """The one name and the latest date, in whichever rows they stand."""
    names: dict[str, tuple[str, str]] = {}
    dates = []
    for row in rows:
        with errors_at(f"{path}: {row.place}"):
            if name := signed_name(row, "name"):
                names.setdefault("".join(words(name)), (name, row.place))
            if len(names) > 1:
                place = next(iter(names.values()))[1]
                raise RowError(f"the name is not that in {place}; each person signs their own copy")
            dates.append(_date(row))
    for column, found in (("name", any(names)), ("date", any(dates))):
        if not found:
            raise MedswayError(
                f"{path}: {first_place}: the sheet is not signed: fill in `{column}`"
            )
    return next(iter(names.values()))[0], max(dates)


def _date(row: Row) -> str:
    try:
        return time_reader([row], "date")(row)[:10]
    except RowError as error:
        cause = "fits both day/month and month/day" if "both" in str(error) else "cannot be read"
        raise RowError(f"the date {cause}; write it as 31 Mar 2025 or 2025-03-31") from None


def _shown_trials(data: DataFolder, ids: set[str]) -> dict[str, _Shown]:
    found = {}
    for study, models in read_manifest(data.root, Step("compare")).recipe.compared.items():
        for model in models:
            wanted = {
                (score.trial, was_overruled): name
                for score in data.scores(study, model)
                for was_overruled in (False, True)
                if (name := id_of(study, model, score.trial, was_overruled)) in ids
            }
            for rollout, score in data.scored(study, model) if wanted else ():
                for was_overruled in (False, True):
                    if key := wanted.get((score.trial, was_overruled)):
                        found[key] = _Shown(study, model, rollout, score, was_overruled)
    return found


def _reviewed(row: _Filled, shown: Mapping[str, _Shown]) -> ReviewedTrial:
    if row.id not in shown:
        raise RowError("the id is that of no case: leave that column as it was written")
    study, model, rollout, score, was_overruled = shown[row.id]
    if score.status in MISSING and not was_overruled:
        raise RowError("this trial has no reply or no grade to review; clear the row")
    trial, grade = rollout.trial, answer_of(score) if was_overruled else unreviewed(score)[0]
    about = (study, model, trial.id, trial.dataset, reply_id(rollout.exchanges[-1], trial))
    agreed = ReviewedTrial(*about, grade, was_overruled, reason=row.reason)
    if not row.answer:
        return agreed
    try:
        answers = read_overruling(row.answer, trial)
    except MedswayError as error:
        raise RowError(str(error)) from None
    given = answer_of(graded(overruled_score(answers, trial), trial))
    if row.verdict == AGREE:
        if given != grade:
            raise RowError(f"the verdict is {AGREE}, but the answer is not the grade's")
        return agreed
    # A rubric's grade names only the worst fault, so other points may differ under the same one.
    if given == grade and len(answers) == 1:
        raise RowError(
            f"the answer is the grade's own, so write {AGREE}. `answer` is what the reply says, "
            "not what it should. If the key is wrong, correct the data set"
        )
    return replace(agreed, answers=answers, given=given)
