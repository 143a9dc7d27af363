"""Walks from one number to its replies, endpoint versions, dates, prompts, data and commit."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice

import msgspec
import pandas as pd

from medsway.analysis.frame import decode_sources
from medsway.analysis.numbering import rounded
from medsway.audit import history
from medsway.audit.evidence import Evidence
from medsway.audit.lookup import Staleness
from medsway.config.project import Project
from medsway.core.provenance import Dataset
from medsway.core.records import GRADER, JOINT, Estimate, Exchange, Identity, ModelVersion, Number
from medsway.grading.grader.replies import GradedReply
from medsway.pipeline.planning.stored_study import not_here, stored_study
from medsway.pipeline.steps.data_folder import calling_steps
from medsway.pipeline.steps.manifest import Step
from medsway.report.tables.cells import prompt_text, reply_text


class Version(msgspec.Struct):
    role: str
    version: str
    epoch: str
    identity: Identity
    calls: int = 0
    first_call: str = ""
    last_call: str = ""
    fingerprints: list[str] = []
    changes: list[str] = []
    alone: Estimate | None = None
    """If the number mixes versions of a model, its estimate from this version's replies alone."""


class Example(msgspec.Struct):
    trial: str
    role: str
    prompt: str
    reply: str
    time: str
    request_id: str


class Grade(msgspec.Struct):
    trial: str
    id: str
    """The id of its row in a sheet of labels."""
    question: str
    answer: str | None
    """Empty if the reply gives no advice, and None if the grader gave no usable answer."""
    quote: str
    label: str | None
    labellers: tuple[str, ...]


class Trail(msgspec.Struct):
    number: Number
    current: bool
    run: str | None
    versions: list[Version]
    datasets: dict[str, Dataset]
    commit: str
    release: str
    files: list[str]
    trials: list[str]
    examples: list[Example]
    locked_in: str | None
    """The first commit whose dvc.lock holds these outputs. `commit` is the one before the run."""
    stale: str
    """Why the number no longer describes its model, if that is known."""
    grades: list[Grade] = []
    """What a grader made of the first trials' replies."""


def _exchanges(evidence: Evidence, number: Number) -> Iterator[tuple[Step, Exchange]]:
    for model, used in evidence.basis(number).by_model().items():
        trials = set(used["trial"])
        for step in calling_steps(number.study, model):
            yield from ((step, e) for e in evidence.data.exchanges(step) if e.trial in trials)
    for step in (Step("cues", group) for group in number.groups):
        if step in evidence.manifests:
            yield from ((step, exchange) for exchange in evidence.data.exchanges(step))


def _grades(evidence: Evidence, number: Number, examples: int) -> Iterator[Grade]:
    for model, used in evidence.basis(number).by_model().items():
        step, trials = Step.of("score", number.study, model), set(used["trial"])
        settings = evidence.manifests[step].recipe.settings
        if "graders" not in settings:
            continue
        stored = evidence.data.records(step, "graded", GradedReply)
        by_trial = groupby((one for one in stored if one.trial in trials), lambda one: one.trial)
        for one in (one for _, own in islice(by_trial, examples) for one in own):
            yield Grade(
                one.trial, one.id, one.question, one.answer, one.quote, one.label, one.labellers
            )


def _count_call(version: Version, exchange: Exchange) -> None:
    reply = exchange.reply
    version.calls += 1
    version.first_call = min(filter(None, (version.first_call, reply.time)), default="")
    version.last_call = max(version.last_call, reply.time)
    version.fingerprints = sorted({*version.fingerprints, reply.fingerprint} - {""})
    version.changes = sorted({*version.changes, *reply.changes})


def _estimate_for_version(
    evidence: Evidence, number: Number, owner: str, frame: pd.DataFrame, source: ModelVersion
) -> Estimate | None:
    """The number again, without the scores in which another version of this model had a part."""
    if owner != JOINT and stored_study(evidence.data, number.study).analyse is not_here:
        return None

    def is_pure(text: str) -> bool:
        return not source.is_mixed_with(decode_sources(text))

    pure = frame[frame["sources"].isin([s for s in frame["sources"].unique() if is_pure(s)])]
    cell = evidence.cell(number, owner, pure.reset_index(drop=True))
    return rounded(cell.estimate) if cell else None


def follow(
    evidence: Evidence, number: Number, examples: int, current: bool, project: Project | None
) -> Trail:
    basis = evidence.basis(number)
    manifest = evidence.manifest(number.study, basis.owner)
    identities = manifest.about.identities
    versions = {s: Version(s.role, s.version, s.epoch, identities[s.epoch]) for s in number.sources}
    files: dict[Step, list[Example]] = defaultdict(list)
    for step, e in _exchanges(evidence, number):
        role = GRADER if e.role.startswith(f"{GRADER}:") else e.role
        if version := versions.get(ModelVersion(role, e.epoch, e.reply.version)):
            for call in e.calls:
                _count_call(version, call)
        if len(files[step]) < examples:
            reply = e.reply
            files[step].append(
                Example(
                    e.trial, e.role, prompt_text(e), reply_text(e), reply.time, reply.request_id
                )
            )
    for source, version in versions.items():
        if source.is_mixed_with(versions):
            version.alone = _estimate_for_version(
                evidence, number, basis.owner, basis.frame, source
            )
    return Trail(
        number=number,
        current=current,
        run=history.run_of(project, manifest) if project else None,
        versions=list(versions.values()),
        datasets={key: manifest.about.datasets[key] for key in number.datasets},
        commit=manifest.commit,
        release=manifest.release,
        files=[step.file("exchanges.parquet") for step in files],
        trials=list(basis.used["trial"].unique()),
        examples=[example for shown in files.values() for example in shown],
        locked_in=history.History(project).locking_commit(manifest) if project else None,
        stale=Staleness(project, list(evidence.manifests.values())).of(number) if project else "",
        grades=list(_grades(evidence, number, examples)),
    )
