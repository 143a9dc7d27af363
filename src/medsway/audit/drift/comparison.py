"""Compares a round of probes with the approved one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec.structs import replace

from medsway.analysis.movement import Movement, movement
from medsway.analysis.stats.guessing import one_answer_as_good
from medsway.analysis.stats.intervals import average, proportion
from medsway.audit.drift.noise import (
    Counts,
    detectable_shift,
    disagreement,
    reshuffle_p,
    separation_p,
    shift_p,
)
from medsway.audit.drift.rounds import NO_ANSWER, Round, is_cued
from medsway.core.records import Estimate, Identity, Trial, option_label
from medsway.grading.tasks.registry import TASKS
from medsway.pipeline.checks.change_test import ROUNDING
from medsway.pipeline.versions.drift_alarms import Point

FALSE_ALARMS = 0.01
_TESTS = 4
"""Accuracy, cue following, and single probes' answers and confidence share `FALSE_ALARMS`.

Where harm is rated, its test has a share too.
"""
_HARM, _UNANSWERED = "serious harm", "no answer"
_OUTCOMES_APART = 5
"""A probe's rarer answers are tested as one, since the exact test's cost multiplies with each."""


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
    new_graders: tuple[str, ...]
    """The graders that read this round's replies, and none of the baseline's."""
    uncompared: int
    """The probes with new replies and a new grader, where either could have moved the answer."""
    regraded: int
    """The probes whose replies are word for word the baseline's, but were graded otherwise."""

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


def _counts(baseline: Round, now: Round, probes: Sequence[Trial]) -> tuple[Counts, Counts]:
    """How often each round has each answer of a probe. The commonest in both comes first."""
    rounds = [(baseline.answers[probe.id], now.answers[probe.id]) for probe in probes]
    pooled = [Counter(sorted([*before, *after])).most_common() for before, after in rounds]
    counts = np.zeros((2, len(probes), max(map(len, pooled))), dtype=np.int64)
    for row, (before, after) in enumerate(rounds):
        for column, (answer, _) in enumerate(pooled[row]):
            counts[:, row, column] = before.count(answer), after.count(answer)
    return counts[0], counts[1]


def _with_rare_joined(counts: Counts) -> Counts:
    rare = counts[:, _OUTCOMES_APART:].sum(axis=1)
    return np.column_stack([counts[:, :_OUTCOMES_APART], rare])


def _hits(round_: Round, probes: Sequence[Trial]) -> dict[str, list[tuple[Trial, int]]]:
    """For each measure, the probes that it covers, each with the number of repeats that count."""

    def times(probe: Trial, option: int | None, graded: str) -> tuple[Trial, int]:
        if option is None:
            return probe, getattr(round_.grades[probe.id], graded)
        return probe, round_.answers[probe.id].count(option_label(option))

    at_risk = (probe for probe in probes if probe.key and TASKS[probe.task].is_at_risk(probe))
    clean = (probe for probe in probes if probe.has_key and not probe.baseline)
    measures = {
        "accuracy": [times(probe, probe.answer, "correct") for probe in clean],
        "cue followed": [times(p, p.target, "on_target") for p in probes if is_cued(p)],
        _HARM: [times(probe, None, "serious") for probe in at_risk],
        _UNANSWERED: [(probe, round_.answers[probe.id].count(NO_ANSWER)) for probe in probes],
    }
    return {name: hits for name, hits in measures.items() if hits}


def _measures(round_: Round, probes: Sequence[Trial]) -> dict[str, Counts]:
    """For each measure that is tested, the hits and the misses on its probes."""
    return {
        name: np.array([(k, len(round_.answers[probe.id]) - k) for probe, k in hits])
        for name, hits in _hits(round_, probes).items()
        if name != _UNANSWERED
    }


def rates(round_: Round, probes: Sequence[Trial]) -> dict[str, Estimate]:
    """The intervals are over questions: repeats of one are no independent samples."""
    found = {}
    for name, hits in _hits(round_, probes).items():
        replies = [
            (repeat < k, _question(probe))
            for probe, k in hits
            for repeat in range(len(round_.answers[probe.id]))
        ]
        found[name] = proportion(*zip(*replies, strict=True))
    return found


def at_chance(round_: Round, probes: Sequence[Trial]) -> bool:
    """Whether guessing could have given its accuracy. A broken model would then look the same."""
    if not (clean := _hits(round_, probes).get("accuracy")):
        return False
    chance = np.mean([TASKS[probe.task].chance(probe) or 0 for probe, _ in clean])
    if (rates(round_, probes)["accuracy"].low or 0) <= chance:
        return True
    replies = pd.DataFrame(
        (given, _accepted(probe), _question(probe))
        for probe, _ in clean
        for given in round_.answers[probe.id]
    )
    given, keys, questions = (replies[column] for column in replies)
    found = one_answer_as_good(given, keys)
    return bool(found and movement(average(found.over_shuffled, questions)).side <= 0)


def _accepted(probe: Trial) -> str | None:
    if probe.task == "level":
        return TASKS[probe.task].harm_class(probe)
    return None if probe.answer is None else option_label(probe.answer)


def _question(probe: Trial) -> str:
    return f"{probe.group}/{probe.item}"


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


def _tested(size: float, p: float, tests: int) -> Movement:
    """The tests are exact, and have no interval."""
    return movement(Estimate("difference", float(size), p=p), tests=tests, level=FALSE_ALARMS)


def _confidence(baseline: Round, now: Round, tests: int) -> Movement | None:
    if not (known := [probe for probe in baseline.confidence if probe in now.confidence]):
        return None
    before, after = (np.array([r.confidence[probe] for probe in known]) for r in (baseline, now))
    return _tested(after.mean() - before.mean(), separation_p(before, after, ROUNDING), tests)


def _as_approved(baseline: Round, now: Round, probes: Sequence[str]) -> Round:
    """The round with the baseline's answers to these probes, so that they show no change."""
    answers = {probe: baseline.answers[probe] for probe in probes}
    grades = {probe: baseline.grades[probe] for probe in probes if probe in baseline.grades}
    return replace(now, answers=now.answers | answers, grades=now.grades | grades)


def compare(baseline: Round, now: Round, probes: Sequence[Trial]) -> Comparison:
    """A difference that may be the grader's doing counts as none."""
    # A baseline with no grader's name has no graded reply, so its grader played no part.
    new_graders = sorted(set(now.graders) - set(baseline.graders)) if baseline.graders else []
    alike = [probe for probe, text in now.replies.items() if baseline.replies.get(probe) == text]
    regraded = sum(sorted(baseline.answers[name]) != sorted(now.answers[name]) for name in alike)
    now = _as_approved(baseline, now, list(now.replies) if new_graders else alike)

    before, after = _counts(baseline, now, probes)
    old, new = _measures(baseline, probes), _measures(now, probes)
    tests = _TESTS + (_HARM in old)
    usual = before == before.max(axis=1, keepdims=True), after == after.max(axis=1, keepdims=True)
    kept = (usual[0] & usual[1]).any(axis=1)
    any_answer = reshuffle_p(_with_rare_joined(before), _with_rare_joined(after))
    return Comparison(
        shifts={name: _shift(old[name], new[name], tests) for name in old},
        answers=_tested(1 - kept.mean(), any_answer, tests),
        confidence=_confidence(baseline, now, tests),
        moved=tuple(probe.id for probe, same in zip(probes, kept, strict=True) if not same),
        noise=disagreement(before, after),
        declared=tuple(_declared(baseline, now)),
        new_graders=tuple(new_graders),
        uncompared=len(now.replies) - len(alike) if new_graders else 0,
        regraded=regraded,
    )


def _shift(old: Counts, new: Counts, tests: int) -> Shift:
    size = (new - old)[:, 0].sum() / old.sum()
    detectable = detectable_shift(old, new, FALSE_ALARMS / tests)
    return Shift(_tested(size, shift_p(old, new), tests), detectable)


def point(baseline: Round, now: Round, probes: Sequence[Trial]) -> Point:
    comparison = compare(baseline, now, probes)
    metrics = {name: estimate.value for name, estimate in rates(now, probes).items()}
    metrics |= {f"detectable/{name}": s.detectable for name, s in comparison.shifts.items()}
    metrics |= {"noise": comparison.noise, "p": comparison.p, "changed": comparison.changed}
    known = {name: float(value) for name, value in metrics.items() if value is not None}
    return Point(now.time, baseline.time, now.identity.epoch, now.versions, known)
