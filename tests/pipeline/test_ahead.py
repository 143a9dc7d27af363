"""Work done in an earlier stage's process is the same work, and DVC still decides what runs."""

import threading

import pytest

from medsway.pipeline.calls import sessions
from medsway.pipeline.steps.manifest import Step, is_done, read_manifest
from medsway.pipeline.tracking.store import Store
from tests.endpoint import completion, isolate, serving
from tests.pipeline.in_process import InProcess
from tests.project import SIMULATED, questions_csv, small_params

pytestmark = pytest.mark.slow
CUES, PLAN, COMPARE = Step("cues", "own"), Step("plan", "cues"), Step("compare")


def is_waiting(project, step):
    return (project.root / ".medsway/handover" / step.manifest).is_file()


@pytest.fixture
def fresh(tmp_path):
    return InProcess.create(tmp_path / "project", small_params({"swayed": SIMULATED["swayed"]}))


def test_steps_run_ahead_wait_for_their_stages_and_match_a_forced_run(fresh):
    for target, steps in (("pull", [CUES, PLAN]), ("track", [COMPARE])):
        fresh.repro(target)
        assert all(is_waiting(fresh, step) for step in steps)
        assert not any((fresh.root / step.folder).exists() for step in steps)
        for step in steps:
            fresh.repro("--single-item", step.stage)
            assert is_done(fresh.root, step)
            taken = read_manifest(fresh.root, step).fingerprint
            fresh.run("medsway", "stage", step.stage, step.key)
            assert read_manifest(fresh.root, step).fingerprint == taken
    assert [run[1] for run in fresh.runs() if run[0] == "comparison"] == ["FINISHED"]


def test_a_step_run_ahead_is_not_taken_once_its_input_has_changed(fresh):
    fresh.repro("pull")
    (fresh.root / "questions.csv").write_text(questions_csv(3))
    fresh.run("medsway", "stage", "pull", "own")
    assert is_waiting(fresh, CUES)
    fresh.run("medsway", "stage", "cues", "own")
    assert read_manifest(fresh.root, CUES).metrics["rows"] == 3


def test_a_rollout_that_takes_long_shows_as_running(tmp_path, monkeypatch):
    isolate(monkeypatch)
    is_live, seen, live_run = threading.Event(), [], Store.live_run

    def announced(*arguments):
        run = live_run(*arguments)
        seen.extend(project.runs())
        is_live.set()
        return run

    with serving() as server:
        entry = {"engine": "openai", "name": "m", "abilities": [], "base_url": server.url}
        project = InProcess.create(tmp_path / "project", small_params({"m": entry}), questions=2)
        server.respond = lambda body: completion("Answer: A")
        project.repro("plan")
        monkeypatch.setattr(sessions, "SECONDS_TO_GO_LIVE", 0)
        monkeypatch.setattr(Store, "live_run", announced)
        server.respond = lambda body: is_live.wait(120) and completion("Answer: A")
        project.run("medsway", "stage", "rollout", "cues/m")
    assert seen == [("rollout: cues · m", "RUNNING", "")]
    assert [run[:2] for run in project.runs()] == [("rollout: cues · m", "FINISHED")]
