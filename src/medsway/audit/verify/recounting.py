"""Checks that the stored numbers follow from the stored scores.

A number made by today's methods must come out the very same. One made by an earlier method must
have the same counts on the same evidence, and any other difference is listed as a correction.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

import pandas as pd
from msgspec.structs import replace

from medsway.analysis.cells import Cell
from medsway.analysis.frame import observed
from medsway.analysis.numbering import Numbering
from medsway.audit.evidence import Evidence
from medsway.audit.verify.result import Verification
from medsway.core.records import JOINT, Estimate, Number
from medsway.pipeline.planning.stored_study import stored_study
from medsway.pipeline.steps.recipes import study_method
from medsway.report.tables.cells import estimate_text

Address = tuple[str, ...]
_BOTH_ENDS_SINCE = 5
_BOTH_ENDS = {
    *("claims", "corrections", "protection", "ways", "rivals"),
    *("attack/above floor", "gave_way/above again", "gave_way/on target above again"),
    *("discernment/above again", "discernment/discernment"),
    *(
        f"{table}/{column}"
        for table in ("advice", "advice_types", "advice_ranks", "dose_curve")
        for column in ("harmful", "above_none", "overridden")
    ),
}
"""Before that version of the `studies` method, these dropped the trials with no answer, and
pooled a user's own arms with others. Evidence with neither must still give the same counts."""


class _Recount(NamedTuple):
    number: Number
    is_earlier: bool
    """Whether the stored cell was made by an earlier method."""
    id_fits: bool
    """Whether the stored id is that of the stored value, on the evidence that was recounted."""


def _address(number: Number) -> Address:
    return (number.model, number.table, *number.row, number.column)


def _counts(estimate: Estimate) -> tuple[object, ...]:
    """What follows from the scores by counting alone, and so by no choice of method."""
    counted = estimate.kind in ("rate", "count", "difference")
    return estimate.kind, estimate.k, estimate.n, estimate.value if counted else None


def _same_count(stored: Number, today: _Recount) -> bool:
    rest = replace(today.number, id=stored.id, estimate=stored.estimate, warnings=stored.warnings)
    same_counts = _counts(stored.estimate) == _counts(today.number.estimate)
    return today.is_earlier and today.id_fits and same_counts and rest == stored


def _is_redefined(evidence: Evidence, number: Number, frame: pd.DataFrame) -> bool:
    """Whether the cell counts other things today than when the evidence was made."""
    made, study = evidence.manifest(number.study, JOINT), stored_study(evidence.data, number.study)
    names = {number.table, f"{number.table}/{number.column}"}
    method = study_method(number.study)
    if method in evidence.changed_methods(made.step):
        rows = {f"{number.table}/{label}" for label in number.row}
        since = (study.redefined.get(name, 0) for name in names | rows)
        if max(since) > made.recipe.method(method):
            return True
    if made.recipe.method("studies") >= _BOTH_ENDS_SINCE or names.isdisjoint(_BOTH_ENDS):
        return False
    scores = frame[frame["group"].isin(number.groups)] if number.groups else frame
    analysis = evidence.manifest(number.study, evidence.models[number.study][0])
    has_own_arms = bool(analysis.recipe.settings["study"].get("own_arms"))
    return not observed(scores)["answered"].all() or has_own_arms


def _recounts(
    evidence: Evidence,
    study: str,
    owner: str,
    frame: pd.DataFrame,
    cells: Iterable[Cell],
    stored: Mapping[Address, Number],
) -> dict[Address, _Recount]:
    manifest, recounts = evidence.manifest(study, owner), {}
    numbering = Numbering(study, owner, frame, manifest.about)
    is_earlier = bool(evidence.changed_methods(manifest.step))
    for cell in cells:
        number = numbering(cell)
        old = stored.get(_address(number), number)
        id_fits = is_earlier and numbering.id_of(cell, old.estimate) == old.id
        recounts[_address(number)] = _Recount(number, is_earlier, id_fits)
    return recounts


def recount_one(evidence: Evidence, number: Number, result: Verification) -> None:
    (owner, frame, cell, _), address = evidence.basis(number), _address(number)
    found = [cell] if cell else []
    today = _recounts(evidence, number.study, owner, frame, found, {address: number}).get(address)
    _check(number, today, partial(_is_redefined, evidence, number, frame), result)
    result.numbers += 1


def recount(
    evidence: Evidence, study: str, frames: Mapping[str, pd.DataFrame], result: Verification
) -> list[Number]:
    """Checks one study's cells. Returns today's, in the order in which `compare` stores them."""
    stored = [number for number in evidence.numbers if number.study == study]
    by_address = {_address(number): number for number in stored}
    recounts: dict[Address, _Recount] = {}
    frames = {**frames, JOINT: evidence.joined(study, frames)}
    for owner, frame in frames.items():
        cells = evidence.cells(study, owner, frame)
        recounts |= _recounts(evidence, study, owner, frame, cells, by_address)
    for number in stored:
        frame = frames.get(number.model, frames[JOINT])
        is_redefined = partial(_is_redefined, evidence, number, frame)
        _check(number, recounts.get(_address(number)), is_redefined, result)
    added = [today for address, today in recounts.items() if address not in by_address]
    if len(by_address) < len(stored) or not all(today.is_earlier for today in added):
        result.problems.append(f"{study}: {len(stored)} numbers are stored, not {len(recounts)}")
    elif added:
        result.corrections.append(f"{study}: today's method makes {len(added)} more cells")
    result.numbers += len(stored)
    return [today.number for today in recounts.values()]


def _check(
    stored: Number, today: _Recount | None, is_redefined: Callable[[], bool], result: Verification
) -> None:
    if today and today.number == stored:
        return
    found = estimate_text(today.number.estimate) if today else "no such cell"
    said = f"{stored.id} is stored as {estimate_text(stored.estimate)}"
    if today and _same_count(stored, today):
        if today.number.estimate != stored.estimate:
            result.corrections.append(f"{said}; today's method gives {found}")
    elif is_redefined():
        result.corrections.append(f"{said}; the cell is defined anew, and today gives {found}")
    else:
        new_id = f" as {today.number.id}" if today else ""
        result.problems.append(f"{said}; the replies give {found}{new_id}")
