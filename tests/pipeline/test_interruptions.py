import re

import pytest

from medsway.models.engines.simulated import BATCH
from tests.pipeline.in_process import InProcess
from tests.project import SIMULATED, Scratch, small_params

pytestmark = pytest.mark.slow

FLAKY = """
import os
from medsway.core.records import Reply

def reply(request):
    prompt = request.messages[-1].content
    if "case 3?" in prompt and os.environ.get("FAIL"):
        return Reply(finish="failed", error="the line went dead")
    return Reply("Answer: A \\ud83d", version="v2" if "case 1" in prompt else "v1")
"""


def test_a_killed_rollout_repeats_only_the_batch_in_flight(original, tmp_path):
    params = small_params({"swayed": SIMULATED["swayed"]})
    project = Scratch.create(tmp_path / "project", params, questions=40)
    InProcess(project.root).repro("plan")
    killed = project.run(
        "dvc", "repro", "--single-item", "rollout_cues@swayed", check=False, KILL_AT=str(BATCH + 10)
    )
    assert killed.returncode == -9
    InProcess(project.root).repro("compare")
    assert project.calls() == original.calls() + 10
    assert project.tables() == original.tables()
    assert [run[:2] for run in project.runs()] == [run[:2] for run in original.runs()]


def test_failed_calls_stop_the_stage_unless_allowed_and_mixed_versions_are_split(tmp_path):
    entry = {"engine": "simulated", "name": "flaky.py", "on_version_change": "split"}
    params = small_params({"flaky": entry})
    project = InProcess.create(tmp_path / "project", params, files={"flaky.py": FLAKY}, FAIL="1")
    failed = project.run("dvc", "repro", check=False)
    assert failed.returncode != 0
    assert "4 of 32 trials had a failed call (the first: the line went dead)" in failed.stdout
    assert project.runs() == [("rollout: cues · flaky", "FAILED", "")]

    project.write_params(params | {"rollout": {"max_failed": 0.2}})
    project.stages()
    table = project.tables()["cues/accuracy.md"]
    for expected in ("(2/7)", "failed or were skipped", "mixed versions", "no better than chance"):
        assert expected in table
    trail = project.run("medsway", "audit", "cues/flaky/accuracy/own/clean/accuracy", "--verify")
    assert re.findall(r"this version alone: .*\((.*)\)", trail.stdout) == ["2/6", "0/1"]
    assert "\\ud83d" in trail.stdout
    listed = project.run("medsway", "audit", "--version", "v2").stdout
    assert "cues/flaky/accuracy/own/clean/accuracy@" in listed


def test_an_experiment_in_a_scratch_copy_finds_a_file_that_git_does_not_track(project):
    project.run("git", "rm", "-q", "--cached", "questions.csv")
    (project.root / ".git/info/exclude").write_text("questions.csv\n")
    project.commit()
    done = project.run("dvc", "exp", "run", "--temp", "--force", "pull")
    assert "own: 40 rows from file questions.csv" in done.stdout
