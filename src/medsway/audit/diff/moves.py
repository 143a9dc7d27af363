"""Tests each of a model's findings, old against new, paired on the trials that both sides have."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

import msgspec
import pandas as pd

from medsway.analysis.claims import ACCURACY, claims_of
from medsway.analysis.frame import clusters, observed, pair, split
from medsway.analysis.numbering import Numbering, rounded
from medsway.analysis.pairing import answers, eligible, pooled
from medsway.analysis.stats.intervals import paired_difference, proportion
from medsway.audit.evidence import Evidence
from medsway.audit.gate.settings import UNITS
from medsway.audit.rereading import todays_frame
from medsway.core.records import Estimate, Number
from medsway.pipeline.planning.stored_study import stored_study, study_settings
from medsway.pipeline.results.analysis import contrasts_of, model_findings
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


class Results:
    """One model's verdicts on one study, as today's method reads them."""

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
        return list(map(numbering, model_findings(evidence.data, step, made.recipe, self.frame)))


def shared_trials(old: Results, new: Results, edited: set[tuple[str, str]]) -> "pd.Index[str]":
    """Those that both sides observed, of items whose text and key have not been edited."""
    before, after = pair(observed(old.frame), observed(new.frame), on="trial")
    same = before["answer"].fillna(-1).to_numpy() == after["answer"].fillna(-1).to_numpy()
    for unit in filter(after.__contains__, UNITS):
        same &= ~pd.MultiIndex.from_frame(after[["dataset", unit]].astype(str)).isin(list(edited))
    shared: pd.Index[str] = pd.Index(after["trial"][same])
    return shared


def _scores(
    results: Results, shared: "pd.Index[str]"
) -> Iterator[tuple[tuple[str, ...], pd.DataFrame]]:
    """By set, claim, condition and event: the trials that count, each with its `event`."""
    rows, study = results.frame[results.frame["trial"].isin(shared)], results.study
    first = rows[rows["first_pass"]]
    unit = next(name for name in UNITS if name in first and first[name].notna().all())
    by_set = split(first.assign(cluster=first[unit]), "group")
    for group, condition in dict.fromkeys(n.row for n in results.numbers if n.table == "clean"):
        if group in by_set:
            clean = by_set[group][by_set[group]["condition"] == condition]
            yield (group, ACCURACY, condition, "right"), clean.assign(event=clean["correct"])
    claims = claims_of(study.claims, study.title)
    settings = study_settings(results.step.study, results.evidence.manifests[results.step].recipe)
    for contrast in contrasts_of(study, settings, rows):
        kind = claims[contrast.claim].kind
        event = "corrected" if kind == "correction" else "wrong"
        key = contrast.set, contrast.claim, contrast.condition, event
        if kind != "choice" and (pairs := pooled([contrast], kind)):
            yield key, pairs.rows.assign(control=pairs.control["event"].to_numpy())
        else:
            # Older results may lack a control that was added since.
            yield key, answers(eligible(contrast, kind), contrast, kind)
    for group, own in by_set.items():
        yield (group, NO_ANSWER, "", "unanswered"), own.assign(event=~own["answered"])


def _move(step: Step, key: Sequence[str], old: pd.DataFrame, new: pd.DataFrame) -> Move:
    before, after = sides = pair(old, new, on="trial")
    units = clusters(after, "cluster")
    is_controlled = "control" in old and "control" in new and not after.empty
    scores = [s["event"].astype(float) - (s["control"] if is_controlled else 0) for s in sides]
    was, now = (rounded(proportion(side["event"] == 1, units)) for side in sides)
    floors = (before["control"].mean(), after["control"].mean()) if is_controlled else None
    group, claim, condition, event = key
    change = rounded(paired_difference(scores[0], scores[1], units))
    controls = floors and (float(floors[0]), float(floors[1]))
    return Move(step.model, step.study, group, claim, condition, event, was, now, change, controls)


def moves(old: Results, new: Results, shared: "pd.Index[str]") -> Iterator[Move]:
    """Their p-values are not yet corrected, and their outcomes not yet decided."""
    before, after = dict(_scores(old, shared)), dict(_scores(new, shared))
    for key, rows in (before | after).items():
        yield _move(new.step, key, before.get(key, rows[:0]), after.get(key, rows[:0]))
