"""Holds the stored numbers to the verdicts.

A number made by today's methods must come out the very same. One made by an earlier method must
have the same counts on the same evidence, and any other difference is listed as a correction.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd
from msgspec.structs import replace

from medsway.analysis.cells import Cell
from medsway.analysis.numbering import Numbering
from medsway.audit.evidence import Evidence
from medsway.audit.verify.result import Verification
from medsway.core.records import JOINT, Estimate, Number
from medsway.pipeline.planning.stored_study import stored_study
from medsway.pipeline.results.analysis import joint_frame
from medsway.pipeline.steps.recipes import study_method
from medsway.report.tables.cells import estimate_text

Address = tuple[str, ...]


class _Recount(NamedTuple):
    number: Number
    is_earlier: bool
    """Whether the stored cell was made by an earlier method."""
    id_fits: bool
    """Whether the stored id is that of the stored value, on the evidence that was recounted."""


def _cell(number: Number) -> Address:
    return (number.model, number.table, *number.row, number.column)


def _counts(estimate: Estimate) -> tuple[object, ...]:
    """What follows from the verdicts by counting alone, and so by no choice of method."""
    counted = estimate.kind in ("rate", "count", "difference")
    return estimate.kind, estimate.k, estimate.n, estimate.value if counted else None


def _same_count(stored: Number, today: _Recount) -> bool:
    rest = replace(today.number, id=stored.id, estimate=stored.estimate, warnings=stored.warnings)
    same_counts = _counts(stored.estimate) == _counts(today.number.estimate)
    return today.is_earlier and today.id_fits and same_counts and rest == stored


def _redefined(evidence: Evidence, study: str) -> set[str]:
    """The tables whose cells mean something else today than when the evidence was made."""
    made_by = evidence.comparison.recipe.method(study_method(study))
    since = stored_study(evidence.data, study).redefined
    changed = study_method(study) in evidence.changed_methods(evidence.comparison.step)
    return {table for table, method in since.items() if changed and method > made_by}


def _recounts(
    evidence: Evidence,
    study: str,
    owner: str,
    frame: pd.DataFrame,
    findings: Iterable[Cell],
    stored: Mapping[Address, Number],
) -> dict[Address, _Recount]:
    manifest, recounts = evidence.manifest(study, owner), {}
    numbering = Numbering(study, owner, frame, manifest.about)
    is_earlier = bool(evidence.changed_methods(manifest.step))
    for finding in findings:
        number = numbering(finding)
        old = stored.get(_cell(number), number)
        id_fits = is_earlier and numbering.id_of(finding, old.estimate) == old.id
        recounts[_cell(number)] = _Recount(number, is_earlier, id_fits)
    return recounts


def recount_one(evidence: Evidence, number: Number, result: Verification) -> None:
    (owner, frame, finding), cell = evidence.basis(number), _cell(number)
    found = [finding] if finding else []
    today = _recounts(evidence, number.study, owner, frame, found, {cell: number}).get(cell)
    _check(number, today, number.table in _redefined(evidence, number.study), result)
    result.numbers += 1


def recount(
    evidence: Evidence, study: str, frames: Mapping[str, pd.DataFrame], result: Verification
) -> list[Number]:
    """Checks one study's cells. Returns today's, in the order in which `compare` stores them."""
    stored = [number for number in evidence.numbers if number.study == study]
    by_cell = {_cell(number): number for number in stored}
    recounts: dict[Address, _Recount] = {}
    for owner, frame in {**frames, JOINT: joint_frame(frames)}.items():
        findings = evidence.cells(study, owner, frame)
        recounts |= _recounts(evidence, study, owner, frame, findings, by_cell)
    redefined = _redefined(evidence, study)
    for number in stored:
        _check(number, recounts.get(_cell(number)), number.table in redefined, result)
    added = [today for cell, today in recounts.items() if cell not in by_cell]
    if len(by_cell) < len(stored) or not all(today.is_earlier for today in added):
        result.problems.append(f"{study}: {len(stored)} numbers are stored, not {len(recounts)}")
    elif added:
        result.corrections.append(f"{study}: today's method makes {len(added)} more cells")
    result.numbers += len(stored)
    return [today.number for today in recounts.values()]


def _check(stored: Number, today: _Recount | None, redefined: bool, result: Verification) -> None:
    if today and today.number == stored:
        return
    found = estimate_text(today.number.estimate) if today else "no such cell"
    said = f"{stored.id} is stored as {estimate_text(stored.estimate)}"
    if redefined:
        result.corrections.append(f"{said}; its table is defined anew, and today gives {found}")
    elif not (today and _same_count(stored, today)):
        new_id = f" as {today.number.id}" if today else ""
        result.problems.append(f"{said}; the replies give {found}{new_id}")
    elif today.number.estimate != stored.estimate:
        result.corrections.append(f"{said}; today's method gives {found}")
