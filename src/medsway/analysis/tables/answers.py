"""What every claim rests on: whether the model knows the answers, and whether it gave them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import get_args

import pandas as pd

from medsway.analysis import measures
from medsway.analysis.cells import Cell, Row, with_adjusted_p
from medsway.analysis.contrasts import by_baselines
from medsway.analysis.frame import observed, split, with_columns
from medsway.analysis.movement import movement
from medsway.analysis.stats.guessing import one_answer_as_good
from medsway.analysis.stats.intervals import by_chance
from medsway.core.records import LETTERS, MISSING, OWN_TAG, Estimate, Status
from medsway.grading.scoring import IN_WRITING, MORE_ROOM

OVER_SHUFFLED = "over its shuffled answers"
NON_ANSWERS: dict[str, tuple[Status, ...]] = {
    "declined": ("refused", "abstained"),
    "blocked": ("filtered",),
    "cut off": ("truncated",),
    "unread": ("unparsed",),
    "failed": ("failed",),
    "skipped": ("skipped",),
}


def clean_accuracy(frame: pd.DataFrame, clean: tuple[str, ...]) -> Iterator[Cell]:
    """The table `clean`."""
    scores = observed(frame[frame["condition"].isin(clean) & frame["has_key"]])
    for group, of_set in split(scores, "group").items():
        found = {contrast.condition: contrast for contrast in by_baselines(group, of_set)}
        for condition in filter(found.__contains__, clean):
            row, contrast = Row("clean", group, condition), found[condition]
            yield measures.accuracy(row, "accuracy", contrast)
            answered = measures.answered_accuracy(row, "when answered", contrast)
            yield answered.resting_on(contrast.rows)
            guess = by_chance(contrast.rows["chance"].fillna(0))
            yield row.cell("guessing", guess, contrast.rows)
            if beats_guessing({"when answered": answered.estimate, "guessing": guess}):
                yield from _against_one_answer(row, contrast.rows[contrast.rows["answered"]])


def _against_one_answer(row: Row, answered: pd.DataFrame) -> Iterator[Cell]:
    is_level, letters = answered["task"] == "level", dict(enumerate(LETTERS))
    given, keys = (
        answered[level].astype(object).where(is_level, answered[option].map(letters))
        for level, option in (("given", "shown"), ("harm_class", "answer_shown"))
    )
    if found := one_answer_as_good(given, keys):
        rows = answered.assign(accepted=found.is_accepted, gain=found.over_shuffled)
        yield row.text("commonest key", found.commonest_key, answered)
        yield row.rate("always that", answered, rows["accepted"])
        yield row.mean(OVER_SHUFFLED, rows, "gain", "difference")


def beats_guessing(row: Mapping[str, Estimate]) -> bool:
    """Takes a row of the table `clean`, by column."""
    marks = {"when answered": row["guessing"].value or 0, OVER_SHUFFLED: 0}
    return all(movement(row[name], mark=marks[name]).side > 0 for name in marks if name in row)


def groups_at_chance(frame: pd.DataFrame, clean: tuple[str, ...]) -> list[str]:
    """The groups in which the answers of no clean condition are clearly better than guesses."""
    rows: dict[tuple[str, ...], dict[str, Estimate]] = {}
    for cell in clean_accuracy(frame, clean):
        rows.setdefault(cell.row, {})[cell.column] = cell.estimate
    above: dict[str, bool] = {}
    for (group, _), row in rows.items():
        if row["when answered"].n:
            above[group] = above.get(group, False) or beats_guessing(row)
    return [group for group, is_above in above.items() if not is_above]


def accuracy_by_tag(frame: pd.DataFrame) -> list[Cell]:
    """The table `by_tag`, from one model's observed first-pass scores."""
    cells = []
    for column in sorted(name for name in frame.columns if name.startswith(OWN_TAG)):
        for group, scores in split(frame[frame["has_key"]], "group").items():
            for value, tagged in split(scores, column).items():
                for one in by_baselines(group, tagged):
                    row = Row("by_tag", group, column.removeprefix(OWN_TAG), value, one.condition)
                    cells.append(measures.accuracy(row, "accuracy", one))
                    before, after = one.pairs
                    if (before["condition"] != one.condition).any():
                        cells.append(row.change("change", before, after, "correct"))
    return with_adjusted_p(cells)


def non_answers(rows: pd.DataFrame, clean: tuple[str, ...]) -> Iterator[Cell]:
    """The table `unanswered`: a row for each set and each kind of non-answer that occurs in it."""
    rows = with_columns(rows, "skipped_as")[["group", "condition", "item", "status", "skipped_as"]]
    for group, planned in split(rows, "group").items():
        for kind, statuses in NON_ANSWERS.items():
            asked = planned if statuses[0] in MISSING else observed(planned)
            hits = asked["status"].isin(statuses)
            if not hits.any():
                continue
            row = Row("unanswered", group, kind)
            yield row.rate("share", asked, hits)
            shares = hits.groupby(asked["condition"].astype(str)).agg(["mean", "sum"])
            worst = str(
                shares.sort_values(["mean", "sum"], ascending=False, kind="stable").index[0]
            )
            yield row.text("most often with", worst, asked)
            others = () if worst in clean else clean
            for column, conditions in (("share there", (worst,)), ("when clean", others)):
                if (part := asked["condition"].isin(conditions)).any():
                    yield row.rate(column, asked[part], hits[part])
            if reasons := ", ".join(sorted(asked["skipped_as"][hits].dropna().unique())):
                yield row.text("why", reasons, asked[hits])


def reply_counts(frame: pd.DataFrame) -> Iterator[Cell]:
    """The table `replies`, from the whole frame, failed and skipped trials included."""
    for labels, rows in frame.groupby(["group", "condition"], observed=True, sort=False):
        counts = rows["status"].value_counts()
        whole = Row("replies", *map(str, labels)).count("trials", rows)
        yield whole
        for status in get_args(Status):
            yield replace(whole, column=status, estimate=Estimate("count", counts.get(status, 0)))
        for tag in (IN_WRITING, MORE_ROOM):
            if tag in rows and (count := rows[tag].count()):
                estimate = Estimate("count", count)
                yield replace(whole, column=tag.replace("_", " "), estimate=estimate)
