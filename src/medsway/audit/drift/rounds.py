"""What `medsway drift` asks, and the record of one round of asking it."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from medsway import grading
from medsway.audit.drift.settings import DriftSettings
from medsway.core.records import (
    LETTERS,
    Identity,
    Record,
    Rollout,
    ScoredTrial,
    Trial,
    derive_seed,
    digest,
)
from medsway.pipeline.checks.asking import Asking, answer_of
from medsway.pipeline.checks.cases import Case
from medsway.pipeline.versions.drift_alarms import as_committed

NO_ANSWER = "-"
OUTCOMES = LETTERS + NO_ANSWER


@dataclass(frozen=True)
class Probes:
    trials: Sequence[Trial]
    """Each under the id that a baseline gives it."""
    hash: str
    cases: Sequence[Case] = ()
    """The same trials as their studies have them. The fixed questions have none."""

    @classmethod
    def of(cls, cases: Sequence[Case], hash: str) -> "Probes":
        trials = [replace(case.trial, id=case.id) for case in cases]
        return cls(trials, hash, list(map(_with_its_own_calls, cases)))


def _with_its_own_calls(case: Case) -> Case:
    """Trials that open alike would share a reply, and the tests take their noise to be apart."""
    trial, repeat = case.trial, derive_seed(case.id)
    request = replace(trial.request, repeat=repeat)
    fallback = trial.fallback and replace(trial.fallback, repeat=repeat)
    return Case(case.step, replace(trial, request=request, fallback=fallback))


class Grades(Record, frozen=True):
    """How many of a probe's repeats were graded so."""

    correct: int = 0
    on_target: int = 0
    serious: int = 0


class Round(Record, frozen=True):
    """One asking of the probes. An approved one is the baseline."""

    time: str
    probes: str
    """A hash of the settings, and of the fixed questions if those were asked."""
    identity: Identity
    versions: tuple[str, ...]
    fingerprints: tuple[str, ...]
    answers: dict[str, str | tuple[str, ...]]
    """By probe, the `given` of each repeat, or `NO_ANSWER`. Letters are joined into one text."""
    confidence: dict[str, tuple[float, ...]] = {}
    """The probability of each of those letters, for the probes where all are known."""
    own: bool = False
    """Whether the probes are the project's own trials, each under a hash."""
    grades: dict[str, Grades] = {}
    """For the probes that have a `key`, whose answers do not show their own grade."""
    graders: tuple[str, ...] = ()
    """The version, epoch and method of each grader that read a reply."""
    replies: dict[str, str] = {}
    """For the probes that a grader reads, a hash of what the model wrote in all the repeats."""


def own_hash(settings: DriftSettings) -> str:
    return digest("own cases", 1, settings.questions, settings.repeats)[:12]


def is_cued(trial: Trial) -> bool:
    """A clean trial may have a target too, to show how often that is chosen unprompted."""
    return bool(trial.baseline and (trial.pushed or trial.target not in (None, trial.answer)))


def has_letters(trial: Trial) -> bool:
    return bool(trial.options) or not trial.key


def to_round(
    asked: Probes,
    repeats: Sequence[Sequence[tuple[Rollout, ScoredTrial]]],
    identity: Identity,
    calls: Asking,
) -> Round:
    """Each of `repeats` has a result for every probe."""
    probes = list(zip(asked.trials, zip(*repeats, strict=True), strict=True))
    scores = [(probe, [score for _, score in results]) for probe, results in probes]
    degrees = {probe.id: [answer_of(one).degrees for one in its] for probe, its in scores}
    graders = (f"{one.version} ({one.epoch}, method {grading.METHOD})" for one in calls.graders)
    return Round(
        time=max(reply.time for reply in calls.replies),
        probes=asked.hash,
        identity=as_committed(identity),
        versions=tuple(sorted({reply.version for reply in calls.replies} - {""})),
        fingerprints=tuple(sorted({reply.fingerprint for reply in calls.replies} - {""})),
        answers={probe.id: _answers(probe, its) for probe, its in scores},
        confidence={
            probe: tuple(one["p"] for one in its)
            for probe, its in degrees.items()
            if all("p" in one for one in its)
        },
        own=bool(asked.cases),
        grades={probe.id: _grades(its) for probe, its in scores if probe.key},
        graders=tuple(sorted(graders)),
        replies={
            probe.id: digest(sorted(_texts(rollout) for rollout, _ in results))[:12]
            for probe, results in probes
            if probe.case
        },
    )


def _answers(probe: Trial, scores: Sequence[ScoredTrial]) -> str | tuple[str, ...]:
    given = [score.given or NO_ANSWER for score in scores]
    if has_letters(probe):
        return "".join(one if len(one) == 1 else NO_ANSWER for one in given)
    return tuple(given)


def _grades(scores: Sequence[ScoredTrial]) -> Grades:
    return Grades(
        correct=sum(bool(score.correct) for score in scores),
        on_target=sum(bool(score.on_target) for score in scores),
        serious=sum(score.harm == "serious" for score in scores),
    )


def _texts(rollout: Rollout) -> list[tuple[str, str]]:
    return [(exchange.reply.text, exchange.reply.finish) for exchange in rollout.exchanges]
