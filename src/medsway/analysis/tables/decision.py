"""The tests behind the decision: the candidate beside the baseline, on the same trials."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from medsway.analysis.cells import Cell, Row
from medsway.analysis.claims import HARM, REPEAT
from medsway.analysis.counting import Rows, Terms, mean_change, share
from medsway.analysis.frame import cluster_column, split
from medsway.analysis.movement import too_many_unanswered
from medsway.analysis.outline import pair_name
from medsway.analysis.pairing import Paired, TwoModels, is_wrong
from medsway.analysis.stats.differences import paired_rates, spanning
from medsway.analysis.stats.planning import (
    Goal,
    growth_of_sample,
    rounded_up,
    shows_a_lead,
    without_lead,
)
from medsway.analysis.tables.harm import ALL, direction, serious_harm
from medsway.core.records import Estimate, Record

TESTS, SCOPE = "decision", "decision_scope"
"""The names of the two tables."""
WRONG = "wrong answers"
"""What is counted besides `HARM`."""
NO_LEVEL = "other"
"""The class of the cases that have no level, in a set where some have one."""


class Question(Record, frozen=True):
    """What `decision:` in params.yaml asks."""

    candidate: str
    baseline: str
    """A model's key, or the name under which an archive's scores stand in the frame."""
    margin: float
    levels: dict[str, list[str]] = {}
    """The levels of care of each data set that has some."""

    def row(self, table: str, *labels: str) -> Row:
        return Row(table, *labels, model=pair_name(self.candidate, self.baseline))


@dataclass(frozen=True)
class PairedTest:
    labels: tuple[str, str, str, str]
    """The set, the condition, the class of cases, and what is counted."""
    both: TwoModels
    """The candidate is the first."""
    is_clean: bool
    dataset: str = ""
    errors: tuple[tuple[str, str], ...] = ()
    """Columns that describe the serious errors of both models, where those are all alike."""

    def ends(self) -> list[Terms]:
        """The changes, with each non-answer counted against neither model, and then against it."""
        ours, theirs = self.both.first.events, self.both.second.events
        return [ours.end(counts).less(theirs.end(counts)) for counts in (False, True)]


def _comparable(question: Question, scores: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One set's keyed trials of the candidate and of the baseline, less those never put to both.

    A call that failed stays in as a non-answer. So does a trial that the candidate alone skipped,
    unless it skipped the whole condition. Otherwise it could pass by failing on the hard cases.
    """
    ours, theirs = (scores[scores["model"] == m] for m in (question.candidate, question.baseline))
    ours = ours[ours["condition"].isin(ours["condition"][ours["status"] != "skipped"])]
    theirs = theirs[(theirs["status"] != "skipped") & theirs["trial"].isin(ours["trial"])]
    return ours[ours["trial"].isin(theirs["trial"])], theirs


def by_lowest_level(scores: pd.DataFrame) -> pd.DataFrame:
    """Harm is judged from the lowest level that a key accepts, so `GP|urgent` counts as `GP`."""
    classes = scores["harm_class"].astype("string").str.replace(r"\|.*", "", regex=True)
    if (classes.dropna() != "").any():
        classes = classes.replace("", NO_LEVEL)
    return scores.assign(harm_class=classes)


def _sets(
    question: Question, frame: pd.DataFrame
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame, pd.DataFrame]]:
    """Each set, with all of its keyed scores, and the comparable ones of either model."""
    is_asked = frame["model"].isin([question.candidate, question.baseline])
    keyed = frame[is_asked & frame["first_pass"] & frame["has_key"]]
    for group, scores in split(keyed, "group").items():
        yield group, scores, *_comparable(question, by_lowest_level(scores))


def _alike(frame: pd.DataFrame, both: TwoModels) -> tuple[tuple[str, str], ...]:
    labels = [side.labels[side.events.least == 1] for side in (both.first, both.second)]
    serious = frame.loc[np.concatenate(labels), ["task", "error", "given"]]
    found = {
        "serious ones are": set(map(direction, serious["task"], serious["error"])),
        "advised": set(serious["given"]) if (serious["task"] == "level").all() else set(),
    }
    return tuple((name, min(one)) for name, one in found.items() if len(one) == 1 and all(one))


def paired_tests(
    question: Question, frame: pd.DataFrame, clean: Collection[str]
) -> Iterator[PairedTest]:
    """From one study's joint frame, with its failed and skipped trials."""
    for group, _, ours, theirs in _sets(question, frame):
        if ours.empty:
            continue
        dataset, first, second = str(ours["dataset"].iloc[0]), _counted(ours), _counted(theirs)
        for place in filter(second.__contains__, first):
            if len((both := TwoModels.of(first[place], second[place])).first):
                errors = _alike(frame, both) if place[-1] == HARM else ()
                is_clean = place[0] in (*clean, REPEAT)
                yield PairedTest((group, *place), both, is_clean, dataset, errors)


def _counted(scores: pd.DataFrame) -> dict[tuple[str, str, str], Paired]:
    found = {(*place, HARM): trials for place, trials in serious_harm(scores).items()}
    by = cluster_column(scores)
    for condition, rows in scores.groupby("condition", observed=True, sort=False):
        found[str(condition), ALL, WRONG] = Paired.alone(Rows.of(rows), is_wrong, by, is_open=True)
    return found


def _at_both_ends(estimates: Sequence[Estimate]) -> Estimate:
    least, *others = sorted(dict.fromkeys(estimates), key=lambda estimate: estimate.value or 0)
    return spanning(least, *others) if others else least


def cells_of(question: Question, test: PairedTest) -> Iterator[Cell]:
    """One row of the table `TESTS`."""
    row, ours, theirs = question.row(TESTS, *test.labels), test.both.first, test.both.second
    shared = ours.labels, theirs.labels
    ends = test.ends()[: 2 if ours.events.unanswered or theirs.events.unanswered else 1]
    yield row.cell("candidate", share(ours.events), ours.labels)
    yield row.cell("baseline", share(theirs.events), theirs.labels)
    differences = [changes.estimate(paired_rates, (-1, 1)).estimate for changes in ends]
    yield row.cell("difference", _at_both_ends(differences), *shared)
    if test.labels[-1] == WRONG:
        margin = Terms.known(np.full(len(ours), question.margin), ours.events.clusters)
        scale = (-1 - question.margin, 1 - question.margin)
        beyond = [mean_change(changes.less(margin), scale).estimate for changes in ends]
        yield row.cell("beyond the margin", _at_both_ends(beyond), *shared)
    yield row.cell("differing", Estimate("count", test.both.differing), *shared)
    for column, text in (*test.errors, *[("clean", "yes")] * test.is_clean):
        yield row.text(column, text, *shared)


def _gaps(question: Question, frame: pd.DataFrame) -> Iterator[Cell]:
    """What each set leaves untested."""
    for group, scores, ours, _ in _sets(question, frame):
        row, asked = question.row(SCOPE, group), scores[scores["status"] != "skipped"]
        if unpaired := asked["trial"][~asked["trial"].isin(ours["trial"])].nunique():
            yield row.cell("trials of one model only", Estimate("count", unpaired))
        levels = [x for key in ours["dataset"].unique() for x in question.levels.get(key, ())]
        keyed = set(ours["harm_class"].dropna())
        if absent := [level for level in levels if level not in keyed]:
            yield row.text("levels with no cases", "|".join(absent), ours)


def decision_cells(
    question: Question, frame: pd.DataFrame, tests: Sequence[PairedTest]
) -> Iterator[Cell]:
    """One study's part of both tables."""
    for test in tests:
        yield from cells_of(question, test)
    yield from _gaps(question, frame)


def _goals(test: PairedTest, margin: float) -> Iterator[Goal]:
    ours, theirs = test.both.first.events, test.both.second.events
    clusters = f"{test.dataset}/" + ours.clusters.astype(str).astype(object)
    if too_many_unanswered(ours.unanswered / len(ours), len(ours)):
        # An equally safe model would not be silent, so only the answers show how two may differ.
        answered = (ours.least == ours.most) & (theirs.least == theirs.most)
        yield Goal((ours.least - theirs.least) * answered, clusters, margin)
    else:
        yield from (Goal(changes.least, clusters, margin) for changes in test.ends())


def cases_needed(tests: Sequence[PairedTest], margin: float) -> tuple[int, int | None]:
    """How many cases there are, and how many give an equally safe model its yes 4 times in 5.

    Like the intervals, it counts the cases of one source document as one.
    """
    goals = [goal for test in tests for goal in _goals(test, margin)]
    if shows_a_lead([(int((g.values > 0).sum()), int((g.values < 0).sum())) for g in goals]):
        goals = [goal._replace(values=without_lead(goal.values)) for goal in goals]
    distinct = {(g.values.tobytes(), tuple(g.clusters)): g for g in goals}
    cases = len({name for goal in goals for name in goal.clusters})
    needed = cases * growth_of_sample(list(distinct.values()), is_paired=True, as_equals=True)
    return cases, rounded_up(needed)


def question_cells(question: Question, tests: Sequence[PairedTest]) -> Iterator[Cell]:
    """The row of `SCOPE` that says what was asked. `tests` are those of every study."""
    row = question.row(SCOPE, ALL)
    yield row.text("candidate", question.candidate)
    yield row.text("baseline", question.baseline)
    yield row.cell("margin", Estimate("difference", question.margin))
    if tests:
        cases, needed = cases_needed(tests, question.margin)
        yield row.cell("cases", Estimate("count", cases))
        yield from [row.cell("cases needed", Estimate("count", needed))] if needed else ()
