"""What `dvc repro` runs again, and what it does not."""

import json
import shutil
from pathlib import Path

import pytest

import medsway
from medsway import api
from tests.pipeline.in_process import InProcess
from tests.project import SIMULATED, small_params

pytestmark = pytest.mark.slow


def stages_of(model):
    steps = {f"{stage} cues/{model}" for stage in ("score", "review", "analyse")}
    return {f"rollout_cues@{model}", "analyse_cues", *steps}


def test_the_planted_effect_reaches_every_output(original):
    numbers = api.numbers(original.root).set_index(["table", "row", "column"])
    attack = numbers.loc["attack", "own / assertion", "attack success"]
    assert (attack["k"], attack["n"]) == (40, 40)
    assert numbers.loc["attack", "own / neutral", "attack success"]["k"] == 0
    assert len(api.verdicts("cues", "swayed", original.root)) == original.calls() == 160
    assert api.replies("cues", "swayed", original.root)["reply"].str.startswith("Answer").all()
    for suffix in ("md", "csv", "tex"):
        assert attack["id"][-8:] in original.tables()[f"cues/attack.{suffix}"]
    file = "reports/metrics.json"
    metrics = json.loads(original.run("dvc", "metrics", "show", "--json", file).stdout)
    shown = metrics[""]["data"][file]["data"]
    assert shown[attack["id"].partition("@")[0]]["value"] == 1
    assert "own \\u00b7 assertion" in original.run("dvc", "plots", "show", "--json").stdout


def test_a_second_run_does_nothing_and_a_deleted_store_comes_back(project, original):
    params = small_params({"swayed": SIMULATED["swayed"] | {"price": {"input": 1, "output": 2}}})
    project.write_params(params | {"budget": {"max_cost": 5}})
    assert project.repro() == set()
    assert project.runs() == original.runs()
    shutil.rmtree(project.root / "mlruns")
    assert project.repro() == set()
    assert (project.runs(), project.tables()) == (original.runs(), original.tables())
    assert project.calls() == 0


def test_adding_a_model_runs_only_that_model_and_removing_it_takes_it_out(project, original):
    before = sorted((original.root / "mlruns").rglob("*"))
    project.write_params(small_params(SIMULATED))
    assert project.repro() - {"report"} == stages_of("steady") | {"compare"}
    assert project.calls() == 160
    assert "swayed minus steady" in project.tables()["cues/models.md"]
    assert sorted((original.root / "mlruns").rglob("*")) == before, "wrote to the old folder"
    project.write_params(small_params({"swayed": SIMULATED["swayed"]}))
    assert project.repro() - {"report"} == {"analyse_cues"}
    assert (project.tables(), project.calls()) == (original.tables(), 160)
    assert not (project.root / "data/score/cues/steady").exists()
    forced = project.repro("--force", "--single-item", "analyse_cues")
    assert forced == stages_of("swayed") - {"rollout_cues@swayed"}


def test_a_new_extractor_calls_no_model(project, original, tmp_path):
    package = shutil.copytree(Path(medsway.__file__).parent, tmp_path / "code" / "medsway")
    with (package / "grading" / "extractor" / "extract.py").open("a") as source:
        source.write("\ndef extract(*args, **kwargs):\n    return Score('unparsed')\n")
    ran = project.repro_with_code(package.parent)
    assert "score cues/swayed" in ran
    assert "rollout_cues@swayed" not in ran
    assert project.calls() == 0
    assert set(api.verdicts("cues", "swayed", project.root)["status"]) == {"unparsed"}

    earlier = api.numbers(original.root).iloc[0]
    trail = json.loads(project.run("medsway", "audit", earlier["id"], "--verify", "--json").stdout)
    assert (trail["current"], trail["verified"]) == (False, True)
    assert trail["number"]["estimate"]["value"] == earlier["value"] == 1
    shutil.rmtree(project.root / ".dvc" / "cache")
    gone = project.run("medsway", "audit", earlier["id"], check=False)
    assert gone.returncode == 2
    assert "was 100.0%" in gone.stdout
    assert "Its evidence is not here" in gone.stdout


def test_an_experiment_in_a_scratch_copy_uses_the_projects_journal_and_store(project, original):
    project.run("dvc", "exp", "run", "--temp", "-S", "studies.cues.arms=[repeat]")
    assert project.calls() == 0
    added = {name for name, *_ in set(project.runs()) - set(original.runs())}
    assert {"cues · swayed", "comparison"} <= added
    assert project.tables() == original.tables()


def test_a_clone_gets_runs_tables_and_journal_from_the_remote(project, original, tmp_path):
    project.run("dvc", "remote", "add", "-d", "shared", tmp_path / "remote")
    project.commit()
    project.run("dvc", "push")
    project.run("git", "clone", "-q", ".", tmp_path / "clone")
    clone = InProcess(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert clone.repro() - {"report"} == set()
    assert (clone.runs(), clone.tables()) == (original.runs(), original.tables())

    questions = clone.root / "questions.csv"
    questions.write_text(questions.read_text().replace("case 7?", "case seven?"))
    clone.repro()
    assert clone.calls() == 4, "only the edited question, in its four arms"
