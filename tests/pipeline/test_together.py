"""Endpoints are asked at the same time, and each rollout is still its own stage's."""

import asyncio
import os
import signal
import subprocess
import threading
import time
from contextlib import ExitStack

import pytest

from medsway.pipeline.steps.manifest import Step, read_manifest
from tests.endpoint import completion, error, isolate, serving, spent
from tests.pipeline.in_process import InProcess
from tests.project import Scratch, small_params

pytestmark = pytest.mark.slow
CALLS = 32
"""Eight questions in four arms."""


def answer(body):
    return completion("Answer: A")


@pytest.fixture
def servers(monkeypatch):
    isolate(monkeypatch)
    with ExitStack() as stack:
        running = {key: stack.enter_context(serving()) for key in ("first", "second")}
        for server in running.values():
            server.respond = answer
        yield running


def params_for(servers, **settings):
    entry = {"engine": "openai", "name": "m", "abilities": [], "concurrency": 2, **settings}
    return small_params({key: entry | {"base_url": one.url} for key, one in servers.items()})


def calls(servers):
    return [len(server.bodies) for server in servers.values()]


def test_a_slow_endpoint_holds_no_other_back_and_each_keeps_its_limit(servers, tmp_path):
    async def after_the_other_has_finished(body):
        while len(servers["second"].bodies) < CALLS:
            await asyncio.sleep(0.01)
        return answer(body)

    servers["first"].respond = after_the_other_has_finished
    project = InProcess.create(tmp_path / "project", params_for(servers, timeout=120, retries=0))
    assert {"rollout_cues@first", "rollout_cues@second"} < project.repro()
    assert calls(servers) == [CALLS, CALLS]
    assert all(server.most_in_flight <= 2 for server in servers.values())
    for key in servers:
        assert (
            read_manifest(project.root, Step("rollout", f"cues/{key}")).metrics["new_calls"] == 32
        )
        assert f"data/rollout/cues/{key}" in (project.root / "dvc.lock").read_text()
    assert {status for _, status, _ in project.runs()} == {"FINISHED"}
    project.run("medsway", "audit", "--all", "--verify")


def test_a_failed_endpoint_fails_its_own_stage_and_is_not_asked_twice(servers, tmp_path):
    servers["first"].respond = lambda body: error(401, "Incorrect API key provided")
    project = InProcess.create(tmp_path / "project", params_for(servers))
    failed = project.run("dvc", "repro", "--keep-going", check=False)
    assert "failed to reproduce 'rollout_cues@first'" in failed.stdout
    assert "Incorrect API key" in failed.stdout
    assert calls(servers) == [1, CALLS]
    assert "data/rollout/cues/second" in (project.root / "dvc.lock").read_text()
    servers["first"].respond = answer
    project.repro("rollout_cues@first")
    assert calls(servers) == [1 + CALLS, CALLS]


def test_one_budget_covers_them_all(servers, tmp_path):
    params = params_for(servers) | {"budget": {"max_tokens": 3000}}
    project = InProcess.create(tmp_path / "project", params)
    stopped = project.run("dvc", "repro", check=False)
    assert "budget.max_tokens is 3,000" in stopped.stdout
    assert 0 < spent(project.root / ".medsway").tokens == 15 * sum(calls(servers)) <= 3000


def test_a_named_or_frozen_rollout_asks_no_other_model(servers, tmp_path):
    project = InProcess.create(tmp_path / "project", params_for(servers))
    file = project.root / "dvc.yaml"
    stages = file.read_text()
    file.write_text(stages.replace("desc: Answer the trials", "frozen: true\n      desc: Answer"))
    project.repro("ask")
    assert calls(servers) == [0, 0]
    file.write_text(stages)
    project.repro("rollout_cues@second")
    assert calls(servers) == [0, CALLS]


def test_ctrl_c_stops_every_endpoint_and_keeps_the_calls_in_flight(servers, tmp_path):
    released = threading.Event()

    async def held(body):
        while not released.is_set():
            await asyncio.sleep(0.01)
        return answer(body)

    for server in servers.values():
        server.respond = held
    project = InProcess.create(tmp_path / "project", params_for(servers))
    project.repro("plan")
    options = {"cwd": project.root, "env": Scratch(project.root).env, "stderr": subprocess.PIPE}
    with subprocess.Popen(["medsway", "stage", "ask"], text=True, **options) as asking:
        while not all(calls(servers)) and asking.poll() is None:
            time.sleep(0.01)
        os.kill(asking.pid, signal.SIGINT)
        said = [asking.stderr.readline() for _ in servers]
        released.set()
        asking.communicate()
    assert all("calls in flight" in line for line in said), said
    assert asking.returncode == 130
    assert 2 <= sum(calls(servers)) <= 4
    assert spent(project.root / ".medsway").tokens == 15 * sum(calls(servers))
