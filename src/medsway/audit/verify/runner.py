"""Recomputes the numbers from the stored replies, and names whatever differs."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice

from medsway import __version__
from medsway.audit import archive
from medsway.audit.evidence import Evidence
from medsway.audit.verify import first_release
from medsway.audit.verify.recounting import recount, recount_one
from medsway.audit.verify.report_checks import check_report
from medsway.audit.verify.rescoring import checked_frame, readable, rescore_around
from medsway.audit.verify.result import Verification, cause_of
from medsway.audit.verify.second_process import meanwhile
from medsway.audit.verify.sign_off_checks import check_sign_offs
from medsway.audit.verify.table_checks import check_cells, check_redrawn
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Number
from medsway.files.database import DamagedDatabaseError
from medsway.files.vault import Vault
from medsway.models.rollout.journal import Journal
from medsway.pipeline.planning.stored_study import not_here, stored_study
from medsway.pipeline.results.report_stamp import todays_code
from medsway.pipeline.steps.manifest import Manifest, lineage
from medsway.report.tables.outputs import TABLES


def _check_files(evidence: Evidence, manifests: Iterable[Manifest], result: Verification) -> None:
    for manifest in manifests:
        step, altered = manifest.step, manifest.altered(evidence.root)
        result.files += len(manifest.outputs)
        result.problems += (f"{path} is missing, or is not what {step} wrote" for path in altered)
        if step.file("about.json") not in altered and evidence.data.about(step) != manifest.about:
            result.problems.append(f"{step.manifest} names other models or data than its outputs")
        strays = archive.files_in(evidence.root, step.folder) - manifest.outputs.keys()
        result.problems += (f"{path} is no output of {step}" for path in sorted(strays))
    for path in evidence.out_of_step():
        result.problems.append(f"{path} is not the file that the tables were made from")


def _check_nothing_else(evidence: Evidence, is_archive: bool, result: Verification) -> None:
    """Looks for added files: anywhere in an archive, and in a project only where a stage writes."""
    root, expected = evidence.root, {*evidence.files, *result.report, archive.LABEL, archive.README}
    folders = [""] if is_archive else [TABLES, "reports/plots"]
    strays = {path for folder in folders for path in archive.files_in(root, folder)} - expected
    result.problems += (f"{path} is no part of the evidence" for path in sorted(strays))
    if is_archive:
        readme = root / archive.README
        if not readme.is_file() or readme.read_bytes() != archive.readme(evidence.comparison):
            result.problems.append(f"{archive.README} is missing, or is not what `freeze` wrote")
        if not archive.lists_hashes(root):
            first_release.check_label(evidence, result)


def _differences_from_journal(
    evidence: Evidence, manifest: Manifest, journal: Journal
) -> Iterator[str]:
    calls = (call for one in evidence.data.exchanges(manifest.step) for call in one.calls)
    exchanges = (call for call in calls if call.request.messages)
    while batch := list(islice(exchanges, 10_000)):
        kept = journal.get([exchange.key for exchange in batch])
        for exchange in batch:
            stored, first = exchange.reply, kept.get(exchange.key, exchange.reply)
            # Another clone may have paid for the same request, at another time.
            is_same_call = (first.time, first.request_id) == (stored.time, stored.request_id)
            if is_same_call and first != stored:
                yield f"{manifest.step}: the reply to {exchange.trial} is not the journal's"


def _check_journal(
    evidence: Evidence, manifests: Iterable[Manifest], project: Project | None, result: Verification
) -> None:
    """Compares the replies with the journal, which catches one that was edited with its hashes."""
    if not (project and project.journal_path.is_file()):
        return
    try:
        with closing(Journal(project.journal_path)) as journal:
            for manifest in manifests:
                if manifest.step.file("exchanges.parquet") in manifest.outputs:
                    result.problems += _differences_from_journal(evidence, manifest, journal)
    except DamagedDatabaseError as error:
        result.notes.append(f"the replies were not held to the journal: {error}")


def _changed_methods(evidence: Evidence) -> dict[str, tuple[int, int]]:
    """The methods whose version has changed since. Raises if the evidence used a later one."""
    changed: dict[str, tuple[int, int]] = {}
    for step, manifest in evidence.manifests.items():
        if step.stage in ("score", "review", "analyse", "compare"):
            changed |= evidence.changed_methods(step)
            if later := [name for name, (then, now) in changed.items() if then > now]:
                raise MedswayError(
                    f"{step} used a later method of {later[0]} than this release has: check it "
                    f"with medsway {manifest.release} or later"
                )
    return changed


def _changed_code(evidence: Evidence) -> list[str]:
    """The folders of source, from reply to number, that have changed since `compare` ran."""
    today = todays_code("compare", evidence.root, evidence.comparison)
    then = evidence.comparison.recipe.code
    return [folder for folder, hashed in today.items() if then.get(folder) != hashed]


def _notes(
    evidence: Evidence, methods: dict[str, tuple[int, int]], result: Verification
) -> Iterator[str]:
    made = evidence.comparison
    if result.withheld:
        yield (
            f"{result.withheld} trials have hidden text that is not here: they were checked from "
            "their scores on, and not from their replies"
        )
    if archive_used := made.recipe.origin:
        yield (
            f"the decision's baseline was checked from its scores on. Its replies are in "
            f"{archive_used.name}, whose sha256 is {archive_used.revision}"
        )
    if methods:
        versions = ", ".join(f"{name} {then}, now {now}" for name, (then, now) in methods.items())
        yield (
            f"earlier methods made this evidence ({versions}). Its cells were recounted from the "
            f"stored scores. For a full check, use medsway {made.release}; this is {__version__}"
        )
    elif result.problems and (changed := _changed_code(evidence)):
        yield (
            f"medsway's code has changed since ({', '.join(changed)}), which may be the cause: the "
            f"tables were made by release {made.release} at commit {made.commit or 'unknown'}"
        )


def _own_python_notes(evidence: Evidence, name: str) -> Iterator[str]:
    study = stored_study(evidence.data, name)
    if study.score is not_here:
        yield f"{name} reads replies by its own Python, which no audit runs: its readings stand"
    if study.analyse is not_here:
        yield (
            f"{name} is analysed by its own Python, which no audit runs: its cells were recounted "
            "from the terms that it stored"
        )


@contextmanager
def _verifying(evidence: Evidence) -> Iterator[Verification]:
    result, methods = Verification(), _changed_methods(evidence)
    try:
        yield result
    except Exception as error:  # An edited file can hold any value, and so cause any error.
        result.problems.append(f"the evidence cannot be read through: {cause_of(error)}")
    result.notes += _notes(evidence, methods, result)


def _check_numbers(
    evidence: Evidence, project: Project | None, is_todays_method: bool, result: Verification
) -> None:
    data = readable(evidence, Vault(project.vault_path) if project else None, evidence.models)
    numbers: list[Number] = []
    for study, models in evidence.models.items():
        frames = {m: checked_frame(evidence, data, study, m, result) for m in models}
        numbers += recount(evidence, study, frames, result)
        result.notes += _own_python_notes(evidence, study)
    if result.numbers != len(evidence.numbers):
        result.problems.append("some stored numbers are of no study that was compared")
    if is_todays_method:
        check_redrawn(evidence, numbers, result)
    else:
        check_cells(evidence, evidence.numbers, result)


def verify(evidence: Evidence, project: Project | None) -> Verification:
    """Checks every number, table and file.

    The journal and vault of `project` are used, if given.
    """
    is_todays_method = not _changed_methods(evidence)
    with _verifying(evidence) as result:
        _check_files(evidence, evidence.manifests.values(), result)
        _check_journal(evidence, evidence.manifests.values(), project, result)
        with meanwhile(partial(check_report, evidence, is_todays_method)) as report:
            _check_numbers(evidence, project, is_todays_method, result)
            result.add_report(report())
        check_sign_offs(evidence, project, result)
        _check_nothing_else(evidence, not project and archive.is_archive(evidence.root), result)
    return result


def verify_number(evidence: Evidence, number: Number, project: Project | None) -> Verification:
    """Checks one number, from the replies behind it to its cell in the tables."""
    with _verifying(evidence) as result:
        study, basis = number.study, evidence.basis(number)
        behind = lineage(evidence.root, evidence.manifest(study, basis.owner).step)
        manifests = {manifest.step: manifest for manifest in (*behind, evidence.comparison)}
        _check_files(evidence, manifests.values(), result)
        _check_journal(evidence, (m for m in behind if m.step.study == study), project, result)
        used = basis.by_model()
        data = readable(evidence, Vault(project.vault_path) if project else None, {study: used})
        for model, scores in used.items():
            rescore_around(evidence, data, study, model, scores, result)
        recount_one(evidence, number, result)
        check_cells(evidence, [number], result)
        result.notes += _own_python_notes(evidence, study)
    result.notes.append("only this number was checked; --all --verify checks all, and the report")
    return result
