import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from medsway.audit.drift.probes import probe_hash, probes
from medsway.cli import main
from medsway.config.project import Project
from tests.endpoint import isolate, serving
from tests.project import Scratch, questions_csv, small_params

# What it says comes from a file that its identity does not cover, as behind a hosted alias.
HIDDEN_MODEL = """
import re
from pathlib import Path
from medsway.core.records import Reply

def reply(request):
    with open("calls", "a") as log:
        log.write(".")
    says = Path("says").read_text()
    if says == "right":
        return re.search(r"right (\\w)", request.messages[-1].content)[1]
    return Reply(finish="failed", error="down") if says == "error" else says
"""


class Watched(Scratch):
    def configure(self, **sections):
        model = {"engine": "simulated", "name": "hidden.py", **sections.pop("model", {})}
        drift = {"questions": 8, "repeats": 3}
        self.write_params(small_params({"ward": model}) | {"drift": drift} | sections)

    def says(self, text):
        (self.root / "says").write_text(text)

    def calls(self):
        return len((self.root / "calls").read_text())

    def trend(self, metric):
        query = "SELECT value FROM metrics WHERE key = ? ORDER BY step"
        with closing(sqlite3.connect(self.root / "mlruns" / "mlflow.db")) as db:
            return [value for (value,) in db.execute(query, (metric,))]


@pytest.fixture
def project(tmp_path, monkeypatch):
    files = {"hidden.py": HIDDEN_MODEL, "calls": "", "questions.csv": questions_csv(12)}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    watched = Watched(tmp_path)
    watched.configure()
    watched.says("right")
    return watched


@pytest.fixture
def approved(project, monkeypatch):
    """Without MLflow, which takes seconds to open."""
    monkeypatch.setattr("medsway.audit.drift.runner.record", lambda *_: None)
    assert main(["drift", "ward", "--approve"]) == 0
    return project


@pytest.mark.slow
def test_a_fresh_runner_finds_a_hidden_change_and_charts_every_round(
    project, tmp_path_factory, monkeypatch, capsys
):
    assert main(["drift", "ward", "--approve"]) == 0
    assert main(["drift", "ward"]) == 0
    assert project.calls() == 2 * 8 * 2 * 3
    assert project.trend("changed") == [0, 0]

    runner = Watched(tmp_path_factory.mktemp("runner") / "clone")
    shutil.copytree(project.root, runner.root, ignore=shutil.ignore_patterns("mlruns", ".medsway"))
    monkeypatch.chdir(runner.root)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    runner.says("B")
    assert main(["drift", "ward"]) == 1
    assert "models.ward.epoch" in capsys.readouterr().out
    assert runner.trend("changed") == [0, 0, 1]
    assert len(runner.runs()) == 1


def test_a_new_epoch_is_no_change_and_a_new_system_prompt_is(approved, capsys):
    approved.configure(model={"epoch": "spring"})
    assert main(["drift", "ward"]) == 0
    (approved.root / "prompt.txt").write_text("You work on ward 7.")
    approved.configure(model={"system_prompt": "prompt.txt"})
    assert main(["drift", "ward"]) == 1
    assert "system prompt: none ->" in capsys.readouterr().out
    assert main(["drift", "ward", "--approve"]) == 0
    assert approved.files_holding("ward 7", "drift") == []


def test_too_few_replies_to_see_anything_is_not_all_clear(approved, capsys):
    approved.configure(drift={"questions": 3, "repeats": 2})
    assert main(["drift", "ward", "--approve"]) == 0
    assert "Warning: too few replies" in capsys.readouterr().out
    assert main(["drift", "ward"]) == 3


def test_questions_may_come_and_go_while_most_of_the_baseline_stays(approved, capsys):
    (approved.root / "questions.csv").write_text(questions_csv(30).replace("case 1?", "bed 1?"))
    assert main(["drift", "ward"]) == 0
    assert "are no longer planned" in capsys.readouterr().out


def test_a_model_in_no_study_is_asked_the_fixed_questions(approved, capsys):
    models = {key: {"engine": "simulated", "name": "hidden.py"} for key in ("ward", "judge")}
    approved.configure(models=models)
    approved.says("A")
    assert main(["drift", "judge", "--approve"]) == 2
    said = capsys.readouterr()
    assert "16 fixed probes" in said.out
    assert "above chance" in said.err


def test_a_stored_baseline_at_chance_opens_and_gives_no_all_clear(approved, capsys):
    (approved.root / "ward.py").write_text(APPLICATION)
    approved.configure(model={"engine": "python", "name": "m", "function": "ward.py:answer"})
    assert main(["drift", "ward", "--approve"]) == 0
    settings, file = Project.find().params.drift, approved.root / "drift/ward.json"
    stored = json.loads(file.read_text())
    del stored["content"]["own"]
    stored["content"] |= {
        "probes": probe_hash(settings),
        "answers": {probe.id: "AAA" for probe in probes(settings)},
    }
    file.write_text(json.dumps(stored))
    approved.says("A")
    assert main(["drift", "ward"]) == 3
    assert "above chance" in capsys.readouterr().out
    approved.says("B")
    assert main(["drift", "ward"]) == 1


def damage(old, new):
    def edit(project):
        file = project.root / "drift" / "ward.json"
        file.write_text(file.read_text().replace(old, new))

    return edit


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda project: shutil.rmtree(project.root / "drift"), "--approve"),
        (lambda project: project.configure(drift={"questions": 9}), "other probes"),
        (damage('"AAA"', '"AA"'), "damaged at the probe"),
        (lambda p: (p.root / "questions.csv").write_text(questions_csv(12, "!")), "only 0 of its"),
        (damage("{", "<<<<<<< HEAD"), "restore it with git"),
        (damage('"format": 1', '"format": 99'), "newer medsway"),
        (lambda project: project.configure(budget={"max_tokens": 10}), "budget.max_tokens"),
    ],
)
def test_a_check_that_cannot_be_made_costs_no_call(approved, capsys, prepare, message):
    prepare(approved)
    paid = approved.calls()
    assert main(["drift", "ward"]) == 2
    assert message in capsys.readouterr().err
    assert approved.calls() == paid


@pytest.mark.parametrize(
    ("says", "message"), [("error", "got no reply"), ("Hm.", "no answer"), ("A", "above chance")]
)
def test_a_broken_round_does_not_replace_the_baseline(approved, capsys, says, message):
    baseline = (approved.root / "drift" / "ward.json").read_bytes()
    approved.says(says)
    assert main(["drift", "ward", "--approve"]) == 2
    assert message in capsys.readouterr().err
    assert (approved.root / "drift" / "ward.json").read_bytes() == baseline


def test_a_misspelt_model_gets_a_hint(project, capsys):
    assert main(["drift", "wart"]) == 2
    assert "did you mean 'ward'" in capsys.readouterr().err


APPLICATION = """
import re
from pathlib import Path

def answer(prompt):
    says = Path("says").read_text()
    return re.search(r"right (\\w)", prompt)[1] if says == "right" else says
"""


@pytest.mark.parametrize("engine", ["http", "python", "anthropic"])
def test_a_change_behind_any_live_engine_is_found(project, monkeypatch, engine):
    def respond(body):
        asked.append(str(body["messages"]) if "messages" in body else body["question"])
        right = re.search(r"right (\w)", asked[-1])[1]
        text = (project.root / "says").read_text().replace("right", right)
        content = [{"type": "text", "text": text}]
        usage = {"input_tokens": 1, "output_tokens": 1}
        return {"model": "m", "content": content, "stop_reason": "end_turn", "usage": usage}

    isolate(monkeypatch)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-test-key")
    monkeypatch.setattr("medsway.audit.drift.runner.record", lambda *_: None)
    (project.root / "ward.py").write_text(APPLICATION)
    with serving() as server:
        server.respond, asked = respond, []
        web = {"url": f"{server.url}/invoke", "body": {"question": "{{ prompt }}"}}
        entries = {
            "http": web | {"answer": "content[0].text"},
            "python": {"function": "ward.py:answer"},
            "anthropic": {"base_url": server.url.removesuffix("/v1")},
        }
        project.configure(model={"engine": engine, "name": "m", **entries[engine]})
        assert main(["drift", "ward", "--approve"]) == 0
        # Each repeat has a pass of its own: all 16 probes are asked before any is asked again.
        assert len(set(asked[:16])) == (0 if engine == "python" else 16)
        project.says("B")
        assert main(["drift", "ward"]) == 1
