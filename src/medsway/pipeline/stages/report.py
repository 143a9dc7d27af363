"""Writes reports/report.html, with its summary, figures and lists, and prints the verdict."""

import shutil
from pathlib import Path

import msgspec
from msgspec.structs import replace

from medsway.analysis.conclusions.records import SUMMARY, decode_summary
from medsway.audit.gate.first_page import gate_in_words
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.withholding import withholding
from medsway.files.database import make_private
from medsway.files.vault import WithheldError
from medsway.pipeline.results.report_files import report_files
from medsway.pipeline.results.report_stamp import (
    FIGURES,
    LISTS,
    PAGE,
    PRIVATE_REPORT,
    Stamp,
    new_stamp,
)
from medsway.pipeline.sign_off.standing import sign_off_sentences, unsigned_steps
from medsway.pipeline.sign_off.store import stored_sign_offs
from medsway.pipeline.steps.manifest import Step, lineage, read_manifest


def _write_private_copy(project: Project, stamp: Stamp) -> str:
    """For those who must read the hidden text, on the machine that holds it. Says where it is."""
    folder = project.root / PRIVATE_REPORT
    shutil.rmtree(folder, ignore_errors=True)
    if not project.params.hidden():
        return ""
    try:
        with withholding(True):
            files = report_files(project.root, stamp, project.vault)
    except WithheldError:
        return "The hidden text can be read only on the machine that asked for the replies."
    make_private(folder.parent)
    make_private(folder)
    for path, content in files.items():
        file = folder / Path(path).relative_to("reports")
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content)
    return f"With the hidden text, for this machine alone: {PRIVATE_REPORT}/{Path(PAGE).name}"


def run(project: Project) -> None:
    root = project.root
    # Outputs from before a data set was hidden still hold its text.
    if project.params.hidden() != set(read_manifest(root, Step("compare")).recipe.hidden):
        raise MedswayError("params.yaml has changed since the tables were made: run `dvc repro`")
    gate = gate_in_words(project)
    sign_offs = tuple(one.withheld(project.params.hidden()) for one in stored_sign_offs(project))
    if unsigned_steps(lineage(root, Step("compare")), sign_offs):
        raise MedswayError("the sign-offs have changed since the tables were made: run `dvc repro`")
    stamp = replace(new_stamp(root, msgspec.to_builtins(gate)), sign_offs=sign_offs)
    files = stamp.put_on(report_files(root, stamp))
    for folder in (root / FIGURES, root / LISTS):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        (root / path).write_bytes(content)
    summary = decode_summary(files[SUMMARY])
    lines = [summary.decision.sentence] if summary.decision else []
    lines += [*summary.headline, *summary.head_to_head, *(gate.sentences[:1] if gate else ())]
    print(*lines, *sign_off_sentences(project), f"report: open {PAGE}", sep="\n")
    if where := _write_private_copy(project, stamp):
        print(where)
