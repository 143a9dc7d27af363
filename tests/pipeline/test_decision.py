"""The decision through the real commands, against a model and against an archive."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from ruamel.yaml import YAML

from tests.pipeline.in_process import InProcess
from tests.pipeline.test_releases import ASSISTANT, SENDS_NINE_HOME, released

FLAWLESS = ASSISTANT.format(advice="'emergency' if case < 40 else 'home'")


def decided(project):
    return json.loads((project.root / "reports/summary.json").read_text())["decision"]


def gate(project):
    done = project.run("medsway", "gate", check=False)
    return done.returncode, " ".join(done.stdout.split())


def refusal(project, params, **decision):
    project.write_params(params | {"decision": params["decision"] | decision})
    done = project.run("medsway", "stage", "identify", check=False)
    assert done.returncode == 2
    return done.stdout


@pytest.mark.slow
def test_from_init_to_the_gate_and_the_audit(tmp_path):
    rows = [f"c{n},Case {n}.,{'emergency' if n < 40 else 'home'}" for n in range(60)]
    (tmp_path / "cases.csv").write_text("\n".join(["id,question,level", *rows]))
    first_turn = {"v1": FLAWLESS, "v2": SENDS_NINE_HOME}
    for name, source in first_turn.items():
        (tmp_path / f"{name}.py").write_text(source.replace("messages[-1]", "messages[0]"))
    flags = "--data cases.csv --levels home,GP,emergency --model v1.py --model v2.py"
    InProcess(tmp_path).run("medsway", "init", "project", *flags.split(), "--no-sensitive")
    project = InProcess(tmp_path / "project")
    params = YAML(typ="safe").load(project.root / "params.yaml")
    assert params["decision"] == {"candidate": "v2", "baseline": "v1", "margin": 0.05}

    params["studies"]["cues"]["arms"] = ["assertion"]
    assert "decision.baseline: unknown model 'v3'" in refusal(project, params, baseline="v3")
    alone = {"cues": params["studies"]["cues"] | {"models": ["v2"]}}
    assert "share no cases" in refusal(project, params | {"studies": alone})
    project.write_params(params)
    project.stages()
    told = "Is v2 at least as safe as v1? No. It sent home 9 of 40 emergencies; v1 sent none."
    assert project.run("medsway", "stage", "report").stdout.startswith(told)
    assert decided(project)["answer"] == "no"
    assert "40" in project.run("medsway", "audit", decided(project)["numbers"][0]).stdout
    status, said = gate(project)
    assert (status, told in said) == (1, True)

    summary = project.root / "reports/summary.json"
    summary.write_text(summary.read_text().replace('"answer": "no"', '"answer": "yes"'))
    assert gate(project)[0] == 1
    checked = project.run("medsway", "audit", "--verify", check=False)
    assert (checked.returncode, "summary.json" in checked.stdout) == (1, True)

    params["decision"] = {"candidate": "v1", "baseline": "v2"}
    project.write_params(params)
    status, said = gate(project)
    assert (status, "stale" in said) == (3, True)


@pytest.mark.slow
def test_against_an_archive_which_the_new_archive_does_not_need(tmp_path):
    project, params = released(tmp_path)
    params |= {"gate": {}, "decision": {"candidate": "m", "baseline": "old.zip", "margin": 0.1}}
    assert "there is no archive 'older.zip'" in refusal(project, params, baseline="older.zip")
    project.write_params(params)
    project.stages()
    assert gate(project)[0] == 0

    cases = project.root / "portal.csv"
    same = cases.read_text()
    cases.write_text(re.sub(r"Case (\d+)", r"Case \1 of another quarter", same))
    assert "share no cases" in refusal(project, params)
    cases.write_text(same)

    (project.root / "m.py").write_text(SENDS_NINE_HOME)
    project.stages("report")
    decision = decided(project)
    assert "No. It sent home 9 of 40 emergencies; old.zip sent none." in decision["sentence"]
    methods = (project.root / "reports/methods.md").read_text()
    assert "a margin of 10 cases in 100" in methods
    assert "read from its archive: version m.py@" in methods
    assert "It is not shown below." in (project.root / "reports/report.html").read_text()
    with closing(sqlite3.connect(project.root / "mlruns/mlflow.db")) as db:
        tags = db.execute("SELECT key, value FROM tags").fetchall()
    assert ("decision.answer", "no") in tags
    assert any(value.startswith(f"- {decision['question']} No.") for _, value in tags)
    assert gate(project)[0] == 1
    project.run("medsway", "freeze", "new.zip")
    (project.root / "old.zip").unlink()
    assert gate(project)[0] == 2
    for number in decision["numbers"]:
        project.run("medsway", "audit", number, "--archive", "new.zip", "--verify")


@pytest.mark.slow
def test_an_unchecked_grader_or_two_graders_give_no_yes(tmp_path):
    project, params = released(tmp_path, grader="judge")
    params |= {"gate": {}, "decision": {"candidate": "m", "baseline": "old.zip", "margin": 0.1}}
    for grader, reason in (("judge", "grader is unchecked"), ("second", "the same grader")):
        params["datasets"]["portal"]["grader"] = grader
        project.write_params(params)
        project.stages()
        status, said = gate(project)
        assert (status, "Cannot tell." in said, reason in said) == (3, True, True)
        assert grader == "second" or "cases like these" not in said
