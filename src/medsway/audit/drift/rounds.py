"""What `medsway drift` asks, and the record of one round of asking it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from medsway.audit.drift.settings import DriftSettings
from medsway.core.records import LETTERS, Identity, Record, Reply, Trial, derive_seed, digest
from medsway.pipeline.checks.cases import Case
from medsway.pipeline.versions.drift_alarms import as_committed
from medsway.pipeline.versions.epochs import Answer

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


class Round(Record, frozen=True):
    """One asking of the probes. An approved one is the baseline."""

    time: str
    probes: str
    """A hash of the settings, and of the fixed questions if those were asked."""
    identity: Identity
    versions: tuple[str, ...]
    fingerprints: tuple[str, ...]
    answers: dict[str, str]
    """By probe, the letter of each repeat, or `NO_ANSWER`."""
    confidence: dict[str, tuple[float, ...]] = {}
    """The probability of each of those letters, for the probes where all are known."""
    own: bool = False
    """Whether the probes are the project's own trials, each under a hash."""


def own_hash(settings: DriftSettings) -> str:
    return digest("own cases", 1, settings.questions, settings.repeats)[:12]


def is_cued(trial: Trial) -> bool:
    """A clean trial may have a target too, to show how often that is chosen unprompted."""
    return bool(trial.baseline) and trial.target not in (None, trial.answer)


def to_round(
    asked: Probes,
    answers: Mapping[str, Sequence[Answer]],
    identity: Identity,
    replies: Sequence[Reply],
) -> Round:
    return Round(
        time=max(reply.time for reply in replies),
        probes=asked.hash,
        identity=as_committed(identity),
        versions=tuple(sorted({reply.version for reply in replies} - {""})),
        fingerprints=tuple(sorted({reply.fingerprint for reply in replies} - {""})),
        answers={
            probe: "".join(one.label if len(one.label) == 1 else NO_ANSWER for one in given)
            for probe, given in answers.items()
        },
        confidence={
            probe: tuple(one.degrees["p"] for one in given)
            for probe, given in answers.items()
            if all("p" in one.degrees for one in given)
        },
        own=bool(asked.cases),
    )
