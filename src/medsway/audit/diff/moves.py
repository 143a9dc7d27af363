"""Tests each of a model's results, old against new, paired on the trials that both sides have."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec
import pandas as pd
from msgspec import structs

from medsway.analysis.cells import Cell
from medsway.analysis.claims import ACCURACY, HARM
from medsway.analysis.counting import Rows, difference_of_means, share
from medsway.analysis.frame import cluster_column, observed, pair, split
from medsway.analysis.movement import lead, movement
from medsway.analysis.numbering import Numbering, rounded
from medsway.analysis.pairing import Paired, Trials, TwoModels
from medsway.analysis.stats.multiple import adjusted
from medsway.analysis.tables.claims import event_of
from medsway.analysis.tables.harm import ALL, HarmTest, harm_shares, serious_harm
from medsway.analysis.tables.models import right_answers
from medsway.audit.evidence import Evidence
from medsway.audit.gate.settings import UNITS
from medsway.audit.rereading import todays_frame
from medsway.core.records import GRADER, Estimate, Number
from medsway.pipeline.planning.stored_study import not_here, stored_study, study_settings
from medsway.pipeline.results.analysis import claims_to_test, model_cells
from medsway.pipeline.results.own_cells import OWN_CELLS, StoredCell, recounted
from medsway.pipeline.steps.manifest import Step
from medsway.studies.standard.study import STANDARD_TABLES

NO_ANSWER = "no answer"
GOOD = ("right", "corrected")
"""The events of which more is better."""
Outcome = Literal[
    "worse",
    "better",
    "changed",
    "control moved",
    "grader changed",
    "could be luck",
    "not shown",
    "not measured",
]
MOVED: tuple[Outcome, ...] = ("worse", "better", "changed", "control moved", "grader changed")
OWN_MEASURE = "value"
"""The event of a cell from a study's own table. Nobody has said whether more of it is better."""


class Move(msgspec.Struct, frozen=True):
    model: str
    study: str
    set: str
    claim: str
    """A claim's key, `clean accuracy`, `serious harm`, `no answer`, or a study's own table."""
    condition: str
    event: str
    """What `old` and `new` are the shares of."""
    old: Estimate
    new: Estimate
    change: Estimate
    """New less old. Where there are `controls`, each side's is taken off first."""
    controls: tuple[float, float] | None = None
    outcome: Outcome = "not shown"
    old_verdict: str = ""
    """From all of that side's items, as its report has it under today's method."""
    new_verdict: str = ""
    old_sentence: str = ""
    new_sentence: str = ""


class Results:
    """One model's scores on one study, as today's method reads them."""

    def __init__(self, evidence: Evidence, study: str, model: str) -> None:
        self.evidence, self.step = evidence, Step.of("analyse", study, model)
        self.study = stored_study(evidence.data, study)
        self.frame = todays_frame(evidence, study, model)

    @cached_property
    def numbers(self) -> list[Number]:
        evidence, step, made = self.evidence, self.step, self.evidence.manifests[self.step]
        if not evidence.changed_methods(step):
            return list(evidence.data.records(step, "numbers", Number))
        numbering = Numbering(step.study, step.model, self.frame, made.about)
        return list(map(numbering, model_cells(evidence.data, step, made.recipe, self.frame)))

    @cached_property
    def graders(self) -> dict[str, set[tuple[str, str]]]:
        """By set: the epochs and versions of what graded it."""
        found: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for number in (number for number in self.numbers if number.table == "replies"):
            found[number.row[0]] |= {
                (s.epoch, s.version) for s in number.sources if s.role == GRADER
            }
        return found

    def own_cells(self) -> list[Cell]:
        """Those of the tables that a project's own analysis adds to the standard ones."""
        if self.study.analyse is not not_here:
            return []
        stored = self.evidence.data.records(self.step, OWN_CELLS, StoredCell)
        cells = (recounted(cell, len(self.frame)) for cell in stored)
        return [c for c in cells if c.table not in STANDARD_TABLES and c.estimate.kind != "text"]


def shared_trials(old: Results, new: Results, edited: set[tuple[str, str]]) -> "pd.Index[str]":
    """Those that both sides observed, of items whose text and key have not been edited."""
    before, after = pair(observed(old.frame), observed(new.frame), on="trial")
    same = before["answer"].fillna(-1).to_numpy() == after["answer"].fillna(-1).to_numpy()
    for unit in filter(after.__contains__, UNITS):
        same &= ~pd.MultiIndex.from_frame(after[["dataset", unit]].astype(str)).isin(list(edited))
    shared: pd.Index[str] = pd.Index(after["trial"][same])
    return shared


@dataclass(frozen=True)
class _Counted:
    """One side's trials for one result."""

    alone: Paired
    controlled: Paired | None = None
    """Older results may lack a control that was added since."""
    is_clean: bool = False


def _counted(
    results: Results, shared: "pd.Index[str]"
) -> Iterator[tuple[tuple[str, ...], _Counted]]:
    """By set, claim, condition and event."""
    rows, step = results.frame[results.frame["trial"].isin(shared)], results.step
    first = rows[rows["first_pass"]]
    by_set = split(first, "group")
    clean = dict.fromkeys(n.row for n in results.numbers if n.table == "clean")
    for group, condition in clean:
        if group in by_set:
            asked = by_set[group][by_set[group]["condition"] == condition]
            right = right_answers(asked, cluster_column(asked))
            yield (group, ACCURACY, condition, "right"), _Counted(right)
    settings = study_settings(step.study, results.evidence.manifests[step].recipe)
    for contrast, claim in claims_to_test(results.study, settings, rows):
        if claim.kind == "twins":
            right = right_answers(contrast.rows, contrast.by)
            yield (contrast.set, contrast.claim, contrast.condition, "right"), _Counted(right)
            continue
        key = contrast.set, contrast.claim, contrast.condition, event_of(claim)
        if claim.kind == "defence":
            contrast = contrast.where(contrast.rows["status"] != "abstained")
        trials = Trials(contrast, claim)
        is_controlled = claim.kind not in ("choice", "defence") and trials.paired
        yield key, _Counted(trials.alone(), trials.beside_likest if is_controlled else None)
    for group, own in by_set.items():
        unit = cluster_column(own)
        silent = Paired.alone(Rows.of(own), lambda x: ~x["answered"], unit, is_open=False)
        yield (group, NO_ANSWER, "", "unanswered"), _Counted(silent)
        for (condition, name), harm in serious_harm(own).items():
            place = condition if name == ALL else f"{condition}, {name} cases"
            yield (
                (group, HARM, place, "serious"),
                _Counted(harm, is_clean=(group, condition) in clean),
            )


class Undecided(NamedTuple):
    """A move whose p-value is not yet adjusted, and whose outcome is not yet decided."""

    move: Move
    plain_change: Estimate
    harm: HarmTest | None = None
    other_grader: bool = False


def _tested(step: Step, key: Sequence[str], old: _Counted, new: _Counted) -> Undecided:
    controls = None
    if old.controlled is not None and new.controlled is not None:
        both = TwoModels.of(new.controlled, old.controlled)
        if len(both.first):
            controls = (
                float(both.second.control.least.mean()),
                float(both.first.control.least.mean()),
            )
    else:
        both = TwoModels.of(new.alone, old.alone)
    was, now, change = (
        rounded(found.estimate)
        for found in (share(both.second.events), share(both.first.events), both.difference())
    )
    group, claim, condition, event = key
    move = Move(step.model, step.study, group, claim, condition, event, was, now, change, controls)
    result = step.model, group, was.k, now.k, both.differing
    harm = HarmTest(new.is_clean, both.differing, result) if claim == HARM else None
    return Undecided(move, both.plain_difference().estimate, harm)


def moves(old: Results, new: Results, shared: "pd.Index[str]") -> Iterator[Undecided]:
    before, after = dict(_counted(old, shared)), dict(_counted(new, shared))
    nothing = _Counted(right_answers(new.frame[:0]))
    regraded = {group for group, grader in new.graders.items() if old.graders.get(group) != grader}
    for key in before | after:
        tested = _tested(new.step, key, before.get(key, nothing), after.get(key, nothing))
        yield tested._replace(other_grader=key[0] in regraded)
    yield from _own_measures(old, new)


def _own_measures(old: Results, new: Results) -> Iterator[Undecided]:
    """The means in a study's own tables. Each side's cell rests on all of its own items."""
    before = {(cell.table, cell.row, cell.column): cell for cell in old.own_cells()}
    for now in new.own_cells():
        if (was := before.get((now.table, now.row, now.column))) is None:
            continue
        is_rate = now.estimate.kind == "rate"
        if now.terms is not None and was.terms is not None:
            change = rounded(difference_of_means(now.terms, was.terms, is_rate))
        else:
            change = Estimate("number", None)
        place = now.table, " / ".join((*now.row, now.column)), OWN_MEASURE
        move = Move(new.step.model, new.step.study, "", *place, was.estimate, now.estimate, change)
        yield Undecided(move, change)


def decided(found: Sequence[Undecided]) -> Iterator[Move]:
    """One correction covers every test. Serious harm has its shares, and Holm's method the rest."""
    shares, factors = harm_shares([one.harm for one in found if one.harm])
    tests = [one.move.change.p for one in found if not one.harm]
    holm, of_harm = iter(adjusted([p for p in tests if p is not None])), iter(factors)
    for move, plain_change, harm, other_grader in found:
        factor = next(of_harm) if harm else shares
        if move.change.p is None:
            yield structs.replace(move, outcome="not measured")
            continue
        moved = movement(
            move.change if harm else structs.replace(move.change, p=next(holm)), tests=factor
        )
        outcome: Outcome = "could be luck" if moved.could_be_luck else "not shown"
        if moved.side and other_grader:
            outcome = "grader changed"
        elif moved.side and move.event == OWN_MEASURE:
            outcome = "changed"
        elif side := lead(moved, plain_change):
            outcome = "better" if (side > 0) == (move.event in GOOD) else "worse"
        elif moved.side:
            outcome = "control moved"
        yield structs.replace(move, change=structs.replace(move.change, p=moved.p), outcome=outcome)
