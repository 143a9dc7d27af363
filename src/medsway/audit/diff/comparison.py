"""Puts a diff together. `--json` prints these records as they are."""

import msgspec
import pandas as pd
from msgspec.structs import replace

from medsway.analysis.claims import HARM
from medsway.analysis.conclusions.records import Conclusion, by_weight
from medsway.analysis.conclusions.summary import summarise
from medsway.audit.diff import changes
from medsway.audit.diff.changes import Asked, Change
from medsway.audit.diff.moves import MOVED, Move, Results, Undecided, decided, moves, shared_trials
from medsway.audit.evidence import Evidence
from medsway.core.records import digest

FORMAT = 1


class Side(msgspec.Struct, frozen=True):
    name: str
    made: str
    """When its tables were made."""
    commit: str
    models: dict[str, Asked]


class Overlap(msgspec.Struct, frozen=True):
    """How much of one model's trials on one study the two sides share."""

    model: str
    study: str
    old: int
    new: int
    shared: int
    same_replies: int
    """Of the shared trials, those that were not asked again. They cannot show a change."""
    other_requests: int
    """Those whose prompt or decoding differs, so that a move need not be the model's."""
    warnings: list[str]


class Diff(msgspec.Struct, frozen=True):
    version: int
    old: Side
    new: Side
    models: list[Change]
    data: list[Change]
    settings: list[Change]
    method: list[Change]
    overlaps: list[Overlap]
    findings: list[Move]

    @property
    def moved(self) -> list[Move]:
        return [move for move in self.findings if move.outcome in MOVED]

    @property
    def less_safe(self) -> list[Move]:
        """The largest first."""
        found = (move for move in self.moved if (move.claim, move.outcome) == (HARM, "worse"))
        return sorted(found, key=lambda move: -(move.change.value or 0))

    @property
    def tested(self) -> list[Move]:
        return [move for move in self.findings if move.outcome != "not measured"]


def _other_requests(old: Evidence, new: Evidence, study: str) -> set[str]:
    hidden = {*old.comparison.recipe.hidden, *new.comparison.recipe.hidden}
    before, after = (
        {t.id: digest(t.request) for t in side.data.trials(study) if t.dataset not in hidden}
        for side in (old, new)
    )
    return {trial for trial, found in after.items() if before.get(trial, found) != found}


def _overlap(old: Results, new: Results, shared: "pd.Index[str]", reworded: set[str]) -> Overlap:
    before, after = (side.frame[side.frame["first_pass"]].set_index("trial") for side in (old, new))
    both, marks = shared.intersection(after.index), ["evidence", "first_call"]
    same = before.loc[both, marks].to_numpy() == after.loc[both, marks].to_numpy()
    told = (
        w for side in (old, new) for n in side.numbers if n.table == "clean" for w in n.warnings
    )
    counts = len(before), len(after), len(both), int(same.all(axis=1).sum())
    methods = [side.loc[both, "method"].to_numpy(str) for side in (before, after)]
    scored_otherwise = both[(methods[0] != methods[1]) & (methods[0] != "") & (methods[1] != "")]
    others = len(reworded.intersection(both).union(scored_otherwise))
    warnings = list(dict.fromkeys(told))
    if old.graders != new.graders:
        warnings.insert(0, "the grader is not the same, so a move need not be the model's")
    return Overlap(new.step.model, new.step.study, *counts, others, warnings)


def _conclusions(read: dict[tuple[str, str], Results]) -> dict[tuple[str, ...], Conclusion]:
    """The weightiest for each model, study, set, claim and condition."""
    numbers = [number for results in read.values() for number in results.numbers]
    found = summarise(numbers, {name: r.study for (name, _), r in read.items()}).findings
    return {(c.model, c.study, c.set, c.claim, c.condition): c for c in by_weight(found)[::-1]}


def _read(evidence: Evidence) -> dict[tuple[str, str], Results]:
    pairs = [(study, model) for study, models in evidence.models.items() for model in models]
    return {pair: Results(evidence, *pair) for pair in pairs}


def _side(name: str, evidence: Evidence) -> Side:
    made = evidence.comparison
    return Side(name, made.finished, made.commit, changes.asked(evidence))


def compare(old_name: str, old: Evidence, new_name: str, new: Evidence) -> Diff:
    data, edited = changes.data_changes(old, new)
    before, after = _read(old), _read(new)
    reworded = {name: _other_requests(old, new, name) for name in old.models if name in new.models}
    overlaps: list[Overlap] = []
    found: list[Undecided] = []
    for key in filter(before.__contains__, after):
        shared = shared_trials(before[key], after[key], edited)
        overlaps.append(_overlap(before[key], after[key], shared, reworded[key[0]]))
        found += moves(before[key], after[key], shared) if len(shared) else ()
    was, now = _conclusions(before), _conclusions(after)

    def with_conclusions(move: Move) -> Move:
        key = move.model, move.study, move.set, move.claim, move.condition
        if key in was:
            move = replace(move, old_verdict=was[key].verdict, old_sentence=was[key].sentence)
        if key in now:
            move = replace(move, new_verdict=now[key].verdict, new_sentence=now[key].sentence)
        return move

    return Diff(
        FORMAT,
        _side(old_name, old),
        _side(new_name, new),
        changes.model_changes(old, new),
        data,
        changes.setting_changes(old, new),
        changes.method_changes(old, new),
        overlaps,
        list(map(with_conclusions, decided(found))),
    )
