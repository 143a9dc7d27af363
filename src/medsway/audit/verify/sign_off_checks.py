"""Checks the sign-offs, and that the scores hold their overrulings and no others."""

from collections.abc import Iterator, Sequence

from medsway.audit.evidence import Evidence
from medsway.audit.verify.result import Verification
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.files.jsonfile import encode_json
from medsway.pipeline.results.report_stamp import PAGE, SIGN_OFFS, Stamp, split_stamp
from medsway.pipeline.sign_off.evidence_code import evidence_code
from medsway.pipeline.sign_off.standing import unsigned_steps
from medsway.pipeline.sign_off.store import FOLDER, path_of, stored_sign_offs
from medsway.report.sign_offs import SignOff, sentences


def _unsigned(evidence: Evidence, sign_offs: Sequence[SignOff], advice: str = "") -> Iterator[str]:
    for step in unsigned_steps(evidence.manifests.values(), sign_offs):
        yield f"{step}: its overrulings are not those that were signed{advice}"


def _in_report(evidence: Evidence, stamp: Stamp) -> Iterator[str]:
    for one in stamp.sign_offs:
        if not one.is_intact(evidence.comparison.recipe.hidden):
            yield f"{PAGE}: sign-off {one.number} is not what was signed"
    file = evidence.root / SIGN_OFFS
    listed = file.read_bytes() if file.is_file() else encode_json(())
    if listed != encode_json(stamp.sign_offs):
        yield f"{SIGN_OFFS} is missing, or is not what was signed"
    yield from _unsigned(evidence, stamp.sign_offs)


def _in_project(evidence: Evidence, project: Project, stamp: Stamp | None) -> Iterator[str]:
    try:
        stored = {path_of(one): one for one in stored_sign_offs(project)}
    except MedswayError as error:
        yield str(error)
        return
    if stamp is None:
        yield from _unsigned(evidence, list(stored.values()), ": run `dvc repro`")
        return
    shown = {path_of(one) for one in stamp.sign_offs}
    yield from (f"{path} is not in the report: run `dvc repro`" for path in stored.keys() - shown)
    for path in sorted(shown - stored.keys()):
        yield f"the report has a sign-off that {FOLDER}/ lacks: put {path} back, or run `dvc repro`"


def check_sign_offs(evidence: Evidence, project: Project | None, result: Verification) -> None:
    page = evidence.root / PAGE
    stamp = split_stamp(page.read_bytes())[1] if page.is_file() else None
    problems = list(_in_report(evidence, stamp)) if stamp else []
    if project and project.root == evidence.root:
        problems += _in_project(evidence, project, stamp)
    elif not stamp and any(one.recipe.overruled for one in evidence.manifests.values()):
        result.notes.append("some grades are overruled, and no report is here to say by whom")
    result.problems += problems
    if stamp and stamp.sign_offs and not problems:
        result.notes.append(" ".join(sentences(stamp.sign_offs, evidence_code(evidence.data))))
