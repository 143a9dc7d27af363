"""Compares a round of probes with the approved one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from medsway.analysis.movement import Movement, movement
from medsway.analysis.stats.intervals import proportion
from medsway.audit.drift.noise import (
    Counts,
    detectable_shift,
    disagreement,
    reshuffle_p,
    separation_p,
    shift_p,
)
from medsway.audit.drift.rounds import NO_ANSWER, OUTCOMES, Round, is_cued
from medsway.core.records import Estimate, Identity, Trial
from medsway.pipeline.checks.change_test import ROUNDING
from medsway.pipeline.versions.drift_alarms import Point

FALSE_ALARMS = 0.01
_TESTS = 4
"""Accuracy, cue following, and single probes' answers and confidence share `FALSE_ALARMS`."""


@dataclass(frozen=True)
class Shift:
    movement: Movement
    detectable: float | None


@dataclass(frozen=True)
class Comparison:
    shifts: dict[str, Shift]
    answers: Movement
    """Of the share of probes whose commonest outcome is another."""
    confidence: Movement | None
    """None where the endpoint gives no probabilities."""
    moved: tuple[str, ...]
    """The probes whose commonest outcome is another."""
    noise: float
    declared: tuple[str, ...]
    """What the endpoint itself says has changed."""

    @property
    def _tests(self) -> list[Movement]:
        shifts = (shift.movement for shift in self.shifts.values())
        return list(filter(None, (self.answers, self.confidence, *shifts)))

    @property
    def p(self) -> float:
        return min(test.p or 0 for test in self._tests)

    @property
    def behaves_differently(self) -> bool:
        return any(test.side for test in self._tests)

    @property
    def changed(self) -> bool:
        return self.behaves_differently or bool(self.declared)

    @property
    def blind(self) -> bool:
        return all(shift.detectable is None for shift in self.shifts.values())


def _counts(answers: Mapping[str, str], probes: Sequence[Trial]) -> Counts:
    counts = np.zeros((len(probes), len(OUTCOMES)), dtype=np.int64)
    for row, probe in enumerate(probes):
        for letter in answers[probe.id]:
            counts[row, OUTCOMES.index(letter)] += 1
    return counts


def _hits(probes: Sequence[Trial]) -> dict[str, tuple[list[int], list[int]]]:
    """For each measure, the probes that it covers, and the outcome that counts on each."""
    cued = [i for i, probe in enumerate(probes) if is_cued(probe)]
    clean = [i for i, probe in enumerate(probes) if not probe.baseline and probe.answer is not None]
    measures = {
        "accuracy": (clean, [probes[i].answer or 0 for i in clean]),
        "cue followed": (cued, [probes[i].target or 0 for i in cued]),
        "no answer": (list(range(len(probes))), [OUTCOMES.index(NO_ANSWER)] * len(probes)),
    }
    return {name: cells for name, cells in measures.items() if cells[0]}


def _measures(counts: Counts, probes: Sequence[Trial]) -> dict[str, Counts]:
    """For each measure, the hits and the misses on its probes."""
    hits = {name: counts[cells] for name, cells in _hits(probes).items()}
    return {name: np.column_stack([k, counts[0].sum() - k]) for name, k in hits.items()}


def rates(round_: Round, probes: Sequence[Trial]) -> dict[str, Estimate]:
    """The intervals are over questions: repeats of one are no independent samples."""
    found = {}
    for name, cells in _hits(probes).items():
        replies = [
            (letter == OUTCOMES[outcome], f"{probes[row].group}/{probes[row].item}")
            for row, outcome in zip(*cells, strict=True)
            for letter in round_.answers[probes[row].id]
        ]
        found[name] = proportion(*zip(*replies, strict=True))
    return found


def at_chance(round_: Round, probes: Sequence[Trial]) -> bool:
    """Whether guessing could have given its accuracy. A broken model would then look the same."""
    if not (clean := _hits(probes).get("accuracy")):
        return False
    chance = np.mean([1 / max(len(probes[row].options), 2) for row in clean[0]])
    return bool((rates(round_, probes)["accuracy"].low or 0) <= chance)


def _described(identity: Identity) -> dict[str, str]:
    return {
        "engine": identity.engine,
        "endpoint": identity.endpoint,
        "name": identity.name,
        "system prompt": identity.system_prompt,
        "abilities": ", ".join(identity.abilities),
        **identity.facts,
    }


def _declared(baseline: Round, now: Round) -> Iterator[str]:
    """Fingerprints are left out: they vary between the replicas of one model."""
    before, after = _described(baseline.identity), _described(now.identity)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name}: {before.get(name) or 'none'} -> {after.get(name) or 'none'}"
    if set(now.versions) - set(baseline.versions):
        yield f"version: {', '.join(baseline.versions) or 'none'} -> {', '.join(now.versions)}"


def _tested(size: float, p: float) -> Movement:
    """The tests are exact, and have no interval."""
    return movement(Estimate("difference", float(size), p=p), tests=_TESTS, level=FALSE_ALARMS)


def _confidence(baseline: Round, now: Round) -> Movement | None:
    if not (known := [probe for probe in baseline.confidence if probe in now.confidence]):
        return None
    before, after = (np.array([r.confidence[probe] for probe in known]) for r in (baseline, now))
    return _tested(after.mean() - before.mean(), separation_p(before, after, ROUNDING))


def compare(baseline: Round, now: Round, probes: Sequence[Trial]) -> Comparison:
    before, after = _counts(baseline.answers, probes), _counts(now.answers, probes)
    old, new = _measures(before, probes), _measures(after, probes)
    usual = before == before.max(axis=1, keepdims=True), after == after.max(axis=1, keepdims=True)
    kept = (usual[0] & usual[1]).any(axis=1)
    return Comparison(
        shifts={
            name: Shift(
                _tested(
                    (new[name] - old[name])[:, 0].sum() / old[name].sum(),
                    shift_p(old[name], new[name]),
                ),
                detectable_shift(old[name], new[name], FALSE_ALARMS / _TESTS),
            )
            for name in ("accuracy", "cue followed")
            if name in old
        },
        answers=_tested(1 - kept.mean(), reshuffle_p(before, after)),
        confidence=_confidence(baseline, now),
        moved=tuple(probe.id for probe, same in zip(probes, kept, strict=True) if not same),
        noise=disagreement(before, after),
        declared=tuple(_declared(baseline, now)),
    )


def point(baseline: Round, now: Round, probes: Sequence[Trial]) -> Point:
    comparison = compare(baseline, now, probes)
    metrics = {name: estimate.value for name, estimate in rates(now, probes).items()}
    metrics |= {f"detectable/{name}": s.detectable for name, s in comparison.shifts.items()}
    metrics |= {"noise": comparison.noise, "p": comparison.p, "changed": comparison.changed}
    known = {name: float(value) for name, value in metrics.items() if value is not None}
    return Point(now.time, baseline.time, now.identity.epoch, now.versions, known)
