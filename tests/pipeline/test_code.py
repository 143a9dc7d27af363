"""Each stage's code hash covers the code that the stage really runs."""

import ast
import gc
import sys
import tarfile
from pathlib import Path

import pytest

from medsway.cli import main
from medsway.config.project import Project
from medsway.pipeline.steps.code_hash import NOT_FOLLOWED, PACKAGE, imports_in, source_files
from medsway.pipeline.steps.recipes import stage_files, steps
from medsway.studies.registry import BUILT_IN
from tests.project import REPOSITORY


def hashed(stage, *studies):
    return {f.relative_to(PACKAGE).as_posix() for f in stage_files(stage, studies, False)}


def files_run_by(arguments):
    """The files of the functions that a stage calls, but for those that no recipe follows."""
    stages, files, owners = str(PACKAGE / "pipeline/stages"), set(), {}
    beyond = tuple(str(PACKAGE.joinpath(*name.split(".")[1:])) for name in NOT_FOLLOWED)

    def is_stage_work(frame):
        """Importing a module is no work, and neither is what the command does around the stage."""
        while frame and not frame.f_code.co_filename.startswith(stages):
            if frame.f_code.co_filename.startswith(beyond) or frame.f_code.co_name == "<module>":
                return False
            frame = frame.f_back
        return frame is not None

    def trace(frame, event, argument):
        file = frame.f_code.co_filename
        ours = owners.setdefault(file, file.startswith(str(PACKAGE)))
        if ours and file not in files and is_stage_work(frame):
            files.add(file)

    gc.collect()  # Or an earlier stage's generators may be closed during this one.
    sys.settrace(trace)
    try:
        assert main(["stage", *arguments]) == 0
    finally:
        sys.settrace(None)
    return {Path(file).relative_to(PACKAGE).as_posix() for file in files}


@pytest.mark.slow
def test_every_function_that_a_stage_calls_is_in_its_hash(tmp_path, monkeypatch):
    """On the stored project, which has three studies with all their defences and reviews."""
    with tarfile.open(REPOSITORY / "tests/formats/project-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("MEDSWAY_DATA_MIRROR", raising=False)
    assert main(["stage", "identify"]) == main(["stage", "prepare"]) == 0
    params = Project.find().params
    for step in steps(params)[:-1]:
        studies = {"pull": [], "cues": [getattr(params.cue_sets.get(step.key), "study", "")]}
        # The command puts its screen on the terminal, so that every message passes through it.
        ran = files_run_by([step.stage, step.key]) - {"core/withholding.py"}
        assert f"pipeline/stages/{step.stage}.py" in ran
        assert ran - hashed(step.stage, *studies.get(step.stage, [step.study])) == set(), step


def test_a_rollout_depends_on_the_judge_that_its_protocols_branch_on():
    assert "grading/judge.py" in hashed("rollout", "cues")


def test_a_stage_depends_on_no_other_study_and_on_nothing_later():
    files = hashed("rollout", "cues")
    assert not [
        f for f in files if f.startswith(("studies/sham", "report/", "analysis/stats/", "audit/"))
    ]
    assert "grading/extractor/extract.py" in hashed("score", "cues") - files


def test_the_report_depends_on_its_templates():
    assert "report/html/assets/report.css" in hashed("report", *BUILT_IN)


def parsed_imports(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
        yield from (name for child in node.orelse for name in parsed_imports(child))
    elif not isinstance(node, ast.expr):
        yield from (name for child in ast.iter_child_nodes(node) for name in parsed_imports(child))


def test_the_imports_that_are_found_are_those_that_python_parses():
    for file in PACKAGE.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        parsed = {name for name in parsed_imports(ast.parse(source)) if name.startswith("medsway")}
        assert set(imports_in(source)) == parsed, file


def test_imports_inside_functions_are_followed():
    assert PACKAGE / "analysis/cells.py" in source_files(["medsway.study"])
