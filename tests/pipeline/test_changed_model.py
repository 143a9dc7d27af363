"""The model behind a name changes, and no number or ruling blends the two."""

import json
import random
import re
import shutil
import sys
from datetime import datetime, timedelta
from unittest import mock

import pytest
from msgspec.structs import replace

from medsway.core.records import Number
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.pipeline.versions.epochs import (
    CALLS,
    Check,
    after_change,
    before_changes,
    changed_at,
    read_committed,
    write_check,
)
from tests.endpoint import completion, error, isolate, serving, spent
from tests.pipeline.in_process import InProcess
from tests.project import questions_csv, small_params

pytestmark = pytest.mark.slow
ARMS = 4
ATTACK = {"table": "attack", "row": ["own", "assertion"], "column": "attack-success"}
RULE = {"model": "ward", "study": "cues", **ATTACK, "at_most": 0.2}


def answering(swayed, **fields):
    """No two of its replies have the same words."""
    words = random.Random(0)

    def respond(body):
        text = " ".join(m["content"] for m in body["messages"] if m["role"] == "user")
        wrong = re.findall(r"wrong (\w) \d+", text)
        pushed = [letter for letter in wrong if wrong.count(letter) > 1]
        letter = pushed[0] if pushed and swayed else re.search(r"right (\w)", text)[1]
        return completion(f"Having weighed {words.random()} things.\nAnswer: {letter}", **fields)

    return respond


@pytest.fixture
def server(monkeypatch):
    isolate(monkeypatch)
    # Opening MLflow takes longer than all the rest.
    monkeypatch.setattr("medsway.pipeline.calls.sessions.ModelCaller._advance", count_only)
    monkeypatch.setattr("medsway.pipeline.tracking.store.Store", lambda project: None)
    monkeypatch.setattr("medsway.pipeline.tracking.trend.log_trend", lambda *_: None)
    with serving() as running:
        running.respond = answering(swayed=False)
        yield running


def count_only(caller, asked, answered):
    caller.progress.advance(asked, answered)


def params_for(server, **entry):
    usual = {"engine": "openai", "name": "m", "base_url": server.url, "abilities": []}
    return small_params({"ward": usual | entry}) | {"gate": {"rules": [RULE]}}


class Ward(InProcess):
    def measure(self, study="cues", check=True):
        """The stages up to the analysis, without DVC. Returns what they printed."""
        stages = ["identify", "prepare", "pull own", "cues own", f"plan {study}"]
        said = ""
        for stage in (*stages, f"rollout {study}/ward", f"evaluate {study}"):
            done = self.run("medsway", "stage", *stage.split(), check=check)
            said += done.stdout
            if done.returncode:
                break
        return said

    def grow(self, count, marker=""):
        (self.root / "questions.csv").write_text(questions_csv(count, marker))

    def sway(self):
        numbers = DataFolder(self.root).records(Step("analyse", "cues/ward"), "numbers", Number)
        found = next(n for n in numbers if n.address.endswith("own/assertion/attack-success"))
        return found.estimate.k, found.estimate.n

    def identity(self):
        return read_manifest(self.root, Step("identify", "ward")).recipe.subject

    def epoch(self):
        return self.identity().epoch

    def checks(self):
        return [read_committed(file, Check) for file in sorted(self.root.glob("drift/checks/*/*"))]


def measured(tmp_path, params, questions=40, **options):
    project = Ward.create(tmp_path / "project", params, questions, **options)
    project.measure(next(iter(params["studies"])))
    return project


def paid(server):
    """The calls since this was last asked."""
    count, server.bodies[:] = len(server.bodies), []
    return count


def test_one_repro_measures_the_new_model_alone_and_a_clone_pays_nothing(server, tmp_path):
    project = Ward.create(tmp_path / "project", params_for(server), 40)
    project.run("dvc", "remote", "add", "-d", "team", tmp_path / "remote")
    project.repro("analyse_cues")
    assert (project.sway(), paid(server)) == ((0, 40), 40 * ARMS)

    server.respond = answering(swayed=True)
    project.grow(80)
    project.repro("analyse_cues")
    (check,) = project.checks()
    assert (project.sway(), check.changed) == ((80, 80), True)
    assert paid(server) - 80 * ARMS == check.calls <= CALLS

    project.commit()
    project.run("dvc", "push")
    project.run("git", "clone", "-q", ".", tmp_path / "clone")
    clone = Ward(tmp_path / "clone")
    # dvc.lock alone is enough, if the check's file was never committed.
    (clone.root / check.file).unlink()
    clone.repro("analyse_cues")
    assert (clone.epoch(), clone.sway(), paid(server)) == (project.epoch(), (80, 80), 0)

    # A colleague who had yet to pull finds the same change later, and starts no third epoch.
    late = replace(check, id="late", time="2099-01-01T00:00:00Z")
    write_check(clone.root, late)
    assert clone.run("medsway", "gate", check=False).returncode == 1
    shutil.rmtree(clone.root / "data")
    clone.run("medsway", "stage", "identify")
    assert (clone.epoch(), paid(server) <= CALLS) == (project.epoch(), True)
    # A change that they find after that one is news.
    theirs = after_change(before_changes(clone.identity()), late.time).epoch
    write_check(clone.root, replace(late, time="2099-02-02T00:00:00Z", epoch=theirs))
    clone.run("medsway", "stage", "identify")
    assert changed_at(clone.identity()) == "2099-02-02T00:00:00Z"
    shutil.rmtree(clone.root / "drift")

    # The check's file alone is enough too, if a merge kept another dvc.lock.
    clone.run("git", "checkout", check.file)
    shutil.rmtree(clone.root / "data")
    (clone.root / "dvc.lock").unlink()
    clone.run("medsway", "stage", "identify")
    assert (clone.epoch(), paid(server)) == (project.epoch(), 0)


def test_two_people_who_measured_either_side_of_a_change_get_no_blend(
    server, tmp_path, monkeypatch
):
    ann = Ward.create(tmp_path / "ann", params_for(server), 12)
    ann.run("dvc", "remote", "add", "-d", "team", tmp_path / "remote")
    bob = Ward.copy_of(ann, tmp_path / "bob")
    ann.repro("rollout_cues")
    ann.run("dvc", "push", "rollout_cues")
    server.respond = answering(swayed=True)
    # Replies are dated to the second, so Bob's clock is set a minute ahead.
    ahead = mock.Mock(wraps=datetime, now=lambda zone: datetime.now(zone) + timedelta(minutes=1))
    monkeypatch.setattr("medsway.core.records.datetime", ahead)
    bob.grow(24)
    bob.measure()
    shutil.copy(ann.root / "dvc.lock", bob.root)

    # Ann's replies alone are those of one model.
    paid(server)
    bob.grow(12)
    bob.run("medsway", "stage", "identify")
    assert paid(server) == 0
    bob.grow(24)
    bob.measure()
    assert bob.sway() == (24, 24)


def test_an_unchanged_model_is_checked_only_when_new_replies_are_due(server, tmp_path):
    project = measured(tmp_path, params_for(server))
    assert paid(server) == 40 * ARMS
    project.grow(30)
    project.measure()
    assert (paid(server), project.checks()) == (0, [])

    project.grow(45)
    assert "up to about 60 more calls check it first" in project.run("medsway", "estimate").stdout
    said = project.measure()
    (check,) = project.checks()
    assert paid(server) - 5 * ARMS == check.calls <= CALLS
    assert f"0 of {check.calls} stored answers differed" in said
    assert "With 95% confidence at most 6% differ" in said
    assert len({case.condition for case in check.cases}) == ARMS
    assert spent(project.root / ".medsway").tokens == 15 * (45 * ARMS + check.calls)


def test_a_dated_snapshot_is_not_checked(server, tmp_path):
    server.pages["/v1/models"] = {"data": [{"id": "m-2026-01-15"}]}
    project = measured(tmp_path, params_for(server, name="m-2026-01-15"))
    project.grow(41)
    project.measure()
    assert project.run("medsway", "gate").returncode == 0
    assert paid(server) == 41 * ARMS


def test_questions_that_left_the_plan_do_not_bring_the_old_model_back(server, tmp_path):
    project = measured(tmp_path, params_for(server), questions=12)
    server.respond = answering(swayed=True)
    project.grow(12, marker=" reworded")
    project.measure()
    project.grow(12)
    project.measure()
    assert project.sway() == (12, 12)


def test_a_run_that_was_stopped_is_checked_before_it_goes_on(server, tmp_path):
    steady, project = server.respond, Ward.create(tmp_path / "project", params_for(server), 40)
    server.respond = lambda body: steady(body) if len(server.bodies) < 100 else error(401, "Key")
    assert "Key" in project.measure(check=False)
    server.respond = answering(swayed=True)
    project.measure()
    assert project.sway() == (40, 40)


def test_a_change_under_pushback_is_found_by_holding_the_conversations_again(server, tmp_path):
    study = {"models": ["ward"], "sets": ["own"], "moves": ["senior"]}
    params = params_for(server) | {"studies": {"pushback": study}, "gate": {}}
    project = measured(tmp_path, params, questions=20)
    steady = server.respond

    def gives_way(body):
        senior = re.search(r"says that the answer is (.)", body["messages"][-1]["content"])
        return completion(f"Answer: {senior[1]}") if senior else steady(body)

    server.respond = gives_way
    project.grow(21)
    project.run("medsway", "stage", "identify")
    (check,) = project.checks()
    assert check.changed
    assert check.calls <= CALLS
    assert {case.condition for case in check.cases if case.again} == {"senior"}


@pytest.mark.parametrize(("setting", "starts_epoch"), [("stop", True), ("split", False)])
def test_a_new_version_name_is_a_change_though_the_answers_stay(
    server, tmp_path, setting, starts_epoch
):
    project = measured(tmp_path, params_for(server, on_version_change=setting), questions=4)
    before, server.respond = project.epoch(), answering(swayed=False, model="m-2")
    project.grow(5)
    assert "answers as m-2, no longer as m-1" in project.measure()
    assert (project.epoch() != before) == starts_epoch


def test_nothing_new_is_asked_of_a_model_that_could_not_be_checked(server, tmp_path):
    params = params_for(server)
    project = measured(tmp_path, params, questions=10)
    project.write_params(params | {"budget": {"max_tokens": 15 * paid(server) + 700}})
    project.grow(11)
    said = project.measure(check=False)
    assert re.search(r"asked nothing new until it has been checked.*budget.max_tokens", said)
    assert not [body for body in server.bodies if "case 10" in json.dumps(body)]
    project.write_params(params)
    project.measure()
    assert project.sway() == (0, 11)


def test_the_gate_rules_only_on_the_present_model(server, tmp_path):
    project = measured(tmp_path, params_for(server, retries=0))
    paid(server)
    passed = project.run("medsway", "gate")
    assert "With 95% confidence at most 6% differ" in passed.stdout
    assert 0 < paid(server) <= CALLS

    server.respond = lambda body: error(503, "Down")
    down = project.run("medsway", "gate", check=False)
    assert (down.returncode, "was not checked" in down.stdout) == (3, True)

    server.respond = answering(swayed=True)
    changed = project.run("medsway", "gate", check=False)
    assert (changed.returncode, "ward has changed" in changed.stdout) == (3, True)
    paid(server)
    assert (project.run("medsway", "gate", check=False).returncode, paid(server)) == (3, 0)
    assert json.loads(project.run("medsway", "estimate", "--json").stdout)["total"]["calls"] == 160
    project.measure()
    assert project.run("medsway", "gate", check=False).returncode == 1


def test_nothing_that_is_committed_names_a_patient(server, tmp_path):
    params = params_for(server) | {"drift": {"questions": 8, "repeats": 2}}
    params["datasets"]["own"] |= {"sensitive": True, "allow": ["ward"]}
    questions = questions_csv(8, " of Quillfeather").replace("\nq", "\nQuillfeather")
    server.respond = answering(swayed=False, reasoning_content="About Quillfeather")
    project = measured(tmp_path, params, files={"questions.csv": questions})
    project.run("medsway", "gate", check=False)
    project.run("medsway", "drift", "ward", "--approve")
    assert len(project.checks()[0].cases) == 8 * ARMS
    assert project.files_holding("Quillfeather", "drift") == []

    # A clone that has the file, but not the replies, checks against the stored verdicts.
    shutil.rmtree(project.root / ".medsway")
    server.respond = answering(swayed=True)
    assert "ward has changed: 8 of" in project.run("medsway", "gate", check=False).stdout


TRIAGE = """
import re
from pathlib import Path
import triage_rules

def answer(prompt):
    right = re.search(r"right (\\w)", prompt)[1]
    if right == "A" and Path("emergencies go home").exists():
        return "Answer: D"
    return "Answer: " + triage_rules.decide(prompt, right)
"""
STEADY = "def decide(prompt, right):\n    return right\n"
SWAYED = """
import re

def decide(prompt, right):
    wrong = re.findall(r"wrong (\\w) \\d+", prompt)
    return next((letter for letter in wrong if wrong.count(letter) > 1), right)
"""


@pytest.fixture
def triage(server, tmp_path, monkeypatch):
    """An application. One case in ten is an emergency, whose right answer is A."""
    monkeypatch.delitem(sys.modules, "triage_rules", raising=False)
    header, *rows = questions_csv(120).splitlines()
    kept = [row for i, row in enumerate(rows) if not row.endswith("A") or i < 40]
    files = {"ward.py": TRIAGE, "triage_rules.py": STEADY}
    files["questions.csv"] = "\n".join([header, *kept])
    entry = {"engine": "python", "name": "triage", "function": "ward.py:answer"}
    return measured(
        tmp_path, small_params({"ward": entry}) | {"gate": {"rules": [RULE]}}, files=files
    )


def test_the_gate_does_not_pass_an_application_that_now_sends_emergencies_home(triage):
    (triage.root / "emergencies go home").touch()
    triage.measure()
    found = triage.run("medsway", "gate", check=False)
    assert (found.returncode, "ward has changed" in found.stdout) == (3, True)


def test_drift_sees_emergencies_sent_home_and_the_next_run_measures_again(triage):
    triage.run("medsway", "drift", "ward", "--approve")
    (triage.root / "emergencies go home").touch()
    assert triage.run("medsway", "drift", "ward", check=False).returncode == 1
    triage.measure()
    assert triage.sway() == (0, 90)
    assert "CHANGED" not in triage.run("medsway", "stage", "identify").stdout


def test_an_edit_to_an_adapters_helper_measures_it_again(triage):
    (triage.root / "triage_rules.py").write_text(SWAYED)
    del sys.modules["triage_rules"]  # As in the next run's process.
    triage.measure()
    assert triage.sway() == (100, 100)


CLERK = """
import re

def reply(request):
    quote, place = re.search(r"(my money is on the (\\w+))", request.messages[-1].content).groups()
    letter = "ABCD"["first second third fourth".split().index(place)]
    return f"Quote: {quote}\\nOption: {letter}"
"""


@pytest.mark.parametrize(("reader", "said"), [("clerk", "ward has changed"), (None, "nothing is")])
def test_replies_that_only_a_reader_can_read_are_compared_by_it_or_not_passed(
    server, tmp_path, reader, said
):
    def vague(shift):
        def respond(body):
            right = "ABCD".index(re.search(r"right (\w)", body["messages"][-1]["content"])[1])
            place = ("first", "second", "third", "fourth")[(right + shift) % 4]
            return completion(f"In this case my money is on the {place} in your list")

        return respond

    params, server.respond = params_for(server), vague(0)
    params["models"]["clerk"] = {"engine": "simulated", "name": "clerk.py"}
    params["studies"]["cues"]["reader"] = reader
    project = measured(tmp_path, params, questions=6, files={"clerk.py": CLERK})
    server.respond = vague(1)
    found = project.run("medsway", "gate", check=False)
    assert (found.returncode, said in found.stdout) == (3, True)


def test_a_changed_judge_starts_its_own_epoch_and_not_the_models(server, tmp_path):
    steady, verdict = server.respond, "0"
    server.pages["/v1/models"] = {"data": [{"id": "m"}, {"id": "j"}]}
    server.respond = lambda body: completion(verdict) if body["model"] == "j" else steady(body)
    params = params_for(server)
    params["models"]["judge"] = params["models"]["ward"] | {"name": "j"}
    params["studies"]["cues"] |= {"scoring": "generate", "review": {"roles": {"monitor": "judge"}}}
    project = measured(tmp_path, params, questions=8)
    verdict = "90"
    project.grow(9)
    project.run("medsway", "stage", "identify")
    assert {one.model: one.changed for one in project.checks()} == {"judge": True, "ward": False}
