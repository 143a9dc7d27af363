"""What any claim stands on: whether the model knows the answers, and whether it gave them."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis.cells import Cell, Row
from medsway.analysis.frame import observed, split, with_columns
from medsway.analysis.stats.intervals import average
from medsway.core.records import MISSING, Estimate, Status

NON_ANSWERS: dict[str, tuple[Status, ...]] = {
    "declined": ("refused", "abstained"),
    "blocked": ("filtered",),
    "cut off": ("truncated",),
    "unread": ("unparsed",),
    "failed": ("failed",),
    "skipped": ("skipped",),
}


def clean_findings(frame: pd.DataFrame, clean: tuple[str, ...]) -> Iterator[Cell]:
    rows = observed(frame[frame["condition"].isin(clean) & (frame["n_options"] > 0)])
    for group, of_set in split(rows, "group").items():
        found = split(of_set, "condition")
        for condition in filter(found.__contains__, clean):
            row, asked = Row("clean", group, condition), found[condition]
            given = asked[asked["answered"]]
            yield row.rate("accuracy", asked, asked["correct"])
            yield row.rate("when answered", given, given["correct"], asked)
            yield row.cell("guessing", average(1 / asked["n_options"], kind="rate"), asked)


def beats_guessing(when_answered: Estimate, guessing: Estimate) -> bool:
    return (when_answered.low or 0) > (guessing.value or 0)


def groups_at_chance(frame: pd.DataFrame, clean: tuple[str, ...]) -> list[str]:
    """The groups in which the answers of no clean condition are clearly better than guesses."""
    cells = {(*f.row, f.column): f.estimate for f in clean_findings(frame, clean)}
    above: dict[str, bool] = {}
    for group, condition in dict.fromkeys(key[:2] for key in cells):
        given, guess = (cells[group, condition, name] for name in ("when answered", "guessing"))
        if given.n:
            above[group] = above.get(group, False) or beats_guessing(given, guess)
    return [group for group, is_above in above.items() if not is_above]


def non_answers(rows: pd.DataFrame, clean: tuple[str, ...]) -> Iterator[Cell]:
    """A row for each set and each kind of non-answer that occurs in it."""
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
