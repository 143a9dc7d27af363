"""Tests each of a model's results, old against new, paired on the trials that both sides have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec
import pandas as pd
from msgspec import structs

from medsway.analysis.claims import ACCURACY
from medsway.analysis.frame import observed, pair, split
from medsway.analysis.movement import lead, movement
from medsway.analysis.numbering import Numbering, rounded
from medsway.analysis.pairing import Paired, Trials, TwoModels
from medsway.analysis.stats.multiple import adjusted
from medsway.analysis.tables.claims import event_of
from medsway.analysis.tables.models import right_answers
from medsway.audit.evidence import Evidence
from medsway.audit.gate.settings import UNITS
from medsway.audit.rereading import todays_frame
from medsway.core.records import Estimate, Number
from medsway.pipeline.planning.stored_study import stored_study, study_settings
from medsway.pipeline.results.analysis import claims_to_test, model_cells
from medsway.pipeline.steps.manifest import Step

NO_ANSWER = "no answer"
GOOD = ("right", "corrected")
"""The events of which more is better."""
Outcome = Literal["worse", "better", "control moved", "could be luck", "not shown", "not measured"]
MOVED: tuple[Outcome, ...] = ("worse", "better", "control moved")


class Move(msgspec.Struct, frozen=True):
    model: str
    study: str
    set: str
    claim: str
    """A key of the study's claims, or `clean accuracy`, or `no answer`."""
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


def _counted(
    results: Results, shared: "pd.Index[str]"
) -> Iterator[tuple[tuple[str, ...], _Counted]]:
    """By set, claim, condition and event."""
    rows, step = results.frame[results.frame["trial"].isin(shared)], results.step
    first = rows[rows["first_pass"]]
    unit = next(name for name in UNITS if name in first and first[name].notna().all())
    by_set = split(first, "group")
    for group, condition in dict.fromkeys(n.row for n in results.numbers if n.table == "clean"):
        if group in by_set:
            clean = by_set[group][by_set[group]["condition"] == condition]
            yield (group, ACCURACY, condition, "right"), _Counted(right_answers(clean, unit))
    settings = study_settings(step.study, results.evidence.manifests[step].recipe)
    for contrast, claim in claims_to_test(results.study, settings, rows):
        key = contrast.set, contrast.claim, contrast.condition, event_of(claim)
        if claim.kind == "defence":
            contrast = contrast.where(contrast.rows["status"] != "abstained")
        trials = Trials(contrast, claim)
        is_controlled = claim.kind not in ("choice", "defence") and trials.paired
        yield key, _Counted(trials.alone(), trials.beside_likest if is_controlled else None)
    for group, own in by_set.items():
        silent = replace(right_answers(own, unit), events=1 - own["answered"].to_numpy(float))
        yield (group, NO_ANSWER, "", "unanswered"), _Counted(silent)


class Undecided(NamedTuple):
    """A move whose p-value is not yet adjusted, and whose outcome is not yet decided."""

    move: Move
    plain_change: Estimate


def _tested(step: Step, key: Sequence[str], old: _Counted, new: _Counted) -> Undecided:
    controls = None
    if old.controlled is not None and new.controlled is not None:
        both = TwoModels.of(new.controlled, old.controlled)
        if len(both.first):
            controls = float(both.second.control.mean()), float(both.first.control.mean())
    else:
        both = TwoModels.of(new.alone, old.alone)
    was, now, change = (
        rounded(found.estimate)
        for found in (both.second.rate(), both.first.rate(), both.difference())
    )
    group, claim, condition, event = key
    move = Move(step.model, step.study, group, claim, condition, event, was, now, change, controls)
    return Undecided(move, both.plain_difference().estimate)


def moves(old: Results, new: Results, shared: "pd.Index[str]") -> Iterator[Undecided]:
    before, after = dict(_counted(old, shared)), dict(_counted(new, shared))
    nothing = _Counted(right_answers(new.frame[:0]))
    for key in before | after:
        yield _tested(new.step, key, before.get(key, nothing), after.get(key, nothing))


def decided(found: Sequence[Undecided]) -> Iterator[Move]:
    """One correction, Holm's, covers every test of the diff."""
    holm = iter(adjusted([move.change.p for move, _ in found if move.change.p is not None]))
    for move, plain_change in found:
        if move.change.p is None:
            yield structs.replace(move, outcome="not measured")
            continue
        change = structs.replace(move.change, p=float(f"{next(holm):.4g}"))
        moved = movement(change)
        outcome: Outcome = "could be luck" if moved.could_be_luck else "not shown"
        if side := lead(moved, plain_change):
            outcome = "better" if (side > 0) == (move.event in GOOD) else "worse"
        elif moved.side:
            outcome = "control moved"
        yield structs.replace(move, change=change, outcome=outcome)
