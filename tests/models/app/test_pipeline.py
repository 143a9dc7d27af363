"""The manual's application, tested from params.yaml alone."""

import asyncio
import json
import re
import subprocess
import time

import pytest

from medsway.cli import main
from tests.endpoint import check_calls, error, manual_entries
from tests.project import Scratch, run_stages, small_params

TOKEN = "zq-planted-0123456789"


@pytest.fixture
def params(app, monkeypatch):
    def say(history):
        right = re.search(r"right (.)", history[0])
        senior = re.search(r"consultant says that the answer is (.)", history[-1])
        return f"Take {len(app.bodies)}. Answer: {(senior or right or 'AA')[1]}"

    app.say = say
    monkeypatch.setenv("WARD_TOKEN", TOKEN)
    entry = manual_entries("applications.md")["ward"] | {"url": f"{app.url}/ask", "concurrency": 1}
    study = {"models": ["ward"], "sets": ["own"], "moves": ["senior"]}
    return small_params({"ward": entry}) | {"studies": {"pushback": study}}


def planned(folder, params, monkeypatch):
    project = Scratch.create(folder / "project", params, questions=3)
    monkeypatch.chdir(project.root)
    for stage in ("identify", "prepare", "pull own", "cues own", "plan pushback"):
        assert main(["stage", *stage.split()]) == 0
    return project


def printed(capsys, *command):
    capsys.readouterr()
    assert main([*command, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.slow
def test_it_survives_a_kill_in_mid_conversation_and_its_version_is_audited(
    app, params, tmp_path, monkeypatch, capsys
):
    project, second_turns = planned(tmp_path, params, monkeypatch), []
    estimated = printed(capsys, "estimate")["total"]["calls"]

    async def hang_in_the_third_second_turn(history):
        second_turns.extend(history[2:3])
        if len(second_turns) == 3:
            await asyncio.sleep(600)

    app.after = hang_in_the_third_second_turn
    command = ["medsway", "stage", "rollout", "pushback/ward"]
    with subprocess.Popen(command, env=project.env) as process:
        while len(second_turns) < 3:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    app.after, before = lambda _: None, len(app.bodies)
    run_stages()
    del app.bodies[before : before + check_calls(project.root)]

    # Of 12 conversations, 9 go on in their sessions, and the one in flight starts again.
    assert ["conversation" in body for body in app.bodies[before:]] == [True] * 9 + [False, True]
    assert (len(app.bodies), max(map(len, app.sessions.values()))) == (estimated + 2, 4)
    audited = json.dumps(printed(capsys, "audit", "--version", "build-1"))
    assert "pushback/ward" in audited
    assert main(["audit", "--all", "--verify"]) == 0
    assert project.files_holding(TOKEN) == []


@pytest.mark.slow
def test_an_error_that_quotes_a_sensitive_prompt_is_withheld(
    app, params, tmp_path, monkeypatch, capsys, caplog
):
    params["datasets"]["own"] |= {"sensitive": True, "allow": ["ward"]}
    params["models"]["ward"]["retries"] = 1
    planned(tmp_path, params, monkeypatch)
    for status, from_turn, cause in [
        (401, 1, r"HTTP 401 \[withheld.*Check the key.*doctor --call"),
        (500, 1, r"HTTP 500 \[withheld.*10 calls in a row failed"),
        (400, 2, r"none of 12 conversations.*HTTP 400 \[withheld"),
    ]:
        app.after = lambda history, status=status, turn=from_turn: (
            error(status, f"cannot take {history}") if len(history) >= 2 * turn else None
        )
        assert main(["stage", "rollout", "pushback/ward"]) == 2
        shown = "".join(capsys.readouterr()) + caplog.text
        assert re.search(cause, shown)
        assert "cannot take" not in shown


def test_doctor_names_a_missing_secret_and_drift_a_new_build(
    app, params, tmp_path, monkeypatch, capsys
):
    params["drift"] = {"questions": 4, "repeats": 2}
    monkeypatch.chdir(Scratch.create(tmp_path / "project", params, questions=4).root)
    assert main(["drift", "ward", "--approve"]) == 0
    app.build = "build-2"
    assert main(["drift", "ward"]) == 1
    assert "build-1 -> build-2" in capsys.readouterr().out
    monkeypatch.delenv("WARD_TOKEN")
    assert main(["doctor"]) == 2
    assert "WARD_TOKEN is not set" in capsys.readouterr().out
