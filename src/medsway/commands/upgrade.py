"""Bring params.yaml and dvc.yaml up to date with this release, and say what will run again.

In params.yaml it rewrites the keys that a release has changed. In dvc.yaml it adds the stages that
params.yaml needs, and removes those that it no longer uses. Your own stages, comments and additions
stay. It also writes params.schema.json, with which an editor checks the keys, and has git ignore
data files. It calls no model and changes no result: `dvc repro` does the work.
"""

import argparse
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from medsway.core.errors import MedswayError

if TYPE_CHECKING:
    from medsway.config.project import Project


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="say it all, and write nothing")


def _consequences(project: "Project") -> Iterator[str]:
    from medsway.pipeline.calls.estimate import forecast
    from medsway.pipeline.execution.staleness import stale_steps

    stale = Counter(step.stage for step in stale_steps(project))
    steps = ", ".join(f"{count} {stage}" for stage, count in stale.items())
    yield f"The next `dvc repro` runs {f'these steps: {steps}' if stale else 'no step again'}."
    expected = forecast(project, own_studies=False)
    calls, answered = (
        sum(getattr(line.tally, count) for line in expected.lines)
        for count in ("calls", "answered")
    )
    own = ", ".join(project.params.own_studies())
    subject = f"Apart from {own}, which `medsway estimate` counts, it" if own else "It"
    yield f"{subject} makes {calls:,} new calls, and takes {answered:,} replies from the journal."
    for line in expected.lines:
        if line.tally.calls:
            yield f"  {line.step}: {line.tally.calls:,} new calls to {line.model}"
    if further := sum(line.tally.further_calls for line in expected.lines):
        yield f"Asking again, in writing or with more room, can add up to {further:,} calls."
    yield from expected.notes


def _leave_data_out_of_git(project: "Project") -> None:
    from medsway.config.scaffold import IGNORED_DATA
    from medsway.files.git import is_repository
    from medsway.pipeline.dvc.own_files import OwnFile, data_files, keep_own_files

    with (project.root / ".gitignore").open("a+", encoding="utf-8", errors="replace") as rules:
        rules.seek(0)
        if IGNORED_DATA.partition("\n")[0] not in rules.read():
            rules.write(f"\n{IGNORED_DATA}")
            print(".gitignore: leaves out data files, review sheets, archives and logs")
    keep_own_files(project)
    for key, path in data_files(project).items():
        if is_repository(project.root) and OwnFile(project, path).is_committed():
            print(
                f"{path} is committed, so git takes its edits too. `git rm -r --cached "
                f"{shlex.quote(path)}` leaves it to DVC. If it is about real patients, set "
                f"datasets.{key}.sensitive to true."
            )


def _upgraded_dvc_file(project: "Project") -> tuple[str, list[str]]:
    """The new text of dvc.yaml, and a line for each change."""
    from medsway.pipeline.dvc.stage_file import generated
    from medsway.pipeline.upgrade.dvc_file import upgraded_stages

    file = project.root / "dvc.yaml"
    if not file.is_file():
        return generated(project.params), ["is written anew"]
    try:
        return upgraded_stages(file.read_text(encoding="utf-8-sig"), project.params)
    except UnicodeDecodeError:
        raise MedswayError("dvc.yaml: DVC reads only UTF-8; save the file as that") from None


def _replace(file: Path, text: str) -> None:
    """Writes the whole text or none of it. The file keeps its mode, and a link stays a link."""
    file = file.resolve()
    partial = file.with_suffix(".partial")
    partial.write_bytes(text.encode())
    if file.exists():
        shutil.copymode(file, partial)
    partial.replace(file)


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project
    from medsway.config.schema import SCHEMA_FILE, schema_text
    from medsway.pipeline.upgrade.params_file import upgraded_params

    project = Project.find()
    upgraded = upgraded_params(project.root / "params.yaml")
    # The edited settings take the place of the cached property, since the file is not yet written.
    vars(project)["params"] = upgraded.params
    stages_text, changes = _upgraded_dvc_file(project)
    for edit in upgraded.edits:
        print(f"params.yaml: {edit}")
    for change in changes or ["is up to date"]:
        print(f"dvc.yaml: {change}")
    try:
        for line in _consequences(project):
            print(line)
    except MedswayError as error:
        print(f"The work to come could not be counted: {error}")
    if args.dry_run:
        print("Nothing was written.")
        return 0
    if upgraded.edits:
        _replace(project.root / "params.yaml", upgraded.text)
    if changes:
        _replace(project.root / "dvc.yaml", stages_text)
    (project.root / SCHEMA_FILE).write_text(schema_text(), encoding="utf-8")
    _leave_data_out_of_git(project)
    print("Next: dvc repro")
    return 0
