"""The generated dvc.yaml, and what `medsway upgrade` does to it."""

import pytest
from ruamel.yaml import YAML

from medsway.cli import main
from tests.pipeline.in_process import InProcess
from tests.project import SIMULATED, Scratch, small_params

MINE = """
  # Mine.
  notify:
    cmd: echo done
    deps: [reports/tables]
  review_figures:
    cmd: echo reviewed
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    made = Scratch.create(tmp_path / "project", small_params({"steady": SIMULATED["steady"]}))
    monkeypatch.chdir(made.root)
    return made


def stages(project):
    entries = YAML(typ="safe").load(project.root / "dvc.yaml")["stages"]
    return {name: entry for name, entry in entries.items() if "matrix" not in entry}


def edit(project, old, new):
    file = project.root / "dvc.yaml"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def only_sensitivity(project):
    params = small_params({"steady": SIMULATED["steady"]})
    del params["cue_sets"]
    study = {"models": ["steady"], "questions": "own", "abstracts": None, "experiments": ["order"]}
    project.write_params(params | {"studies": {"sensitivity": study, "cues": {"models": []}}})


def test_it_lists_only_the_stages_that_the_project_uses(project):
    assert list(stages(project)) == [
        *("identify", "prepare", "pull", "cues", "plan"),
        *("ask", "rollout_cues", "analyse_cues"),
        *("track", "compare", "report"),
    ]


def test_with_no_cue_sets_no_stage_depends_on_their_empty_folders(tmp_path):
    """DVC would warn of each, in every run."""
    params = small_params({"steady": SIMULATED["steady"]})
    study = {"models": ["steady"], "datasets": ["own"]}
    made = Scratch.create(tmp_path / "p", params | {"cue_sets": {}, "studies": {"patients": study}})
    assert "/cues" not in (made.root / "dvc.yaml").read_text()


def test_a_study_without_stages_is_refused_before_any_work(project, capsys):
    only_sensitivity(project)
    assert main(["stage", "identify"]) == 2
    assert "studies.sensitivity, but dvc.yaml has no stages" in capsys.readouterr().err
    assert main(["upgrade"]) == main(["stage", "identify"]) == 0


@pytest.mark.slow
def test_whatever_leaves_or_joins_params_dvc_runs_or_names_the_command(tmp_path):
    params = small_params(SIMULATED)
    cues, cue_sets = params["studies"]["cues"], params["cue_sets"]
    order = {"models": ["steady"], "questions": "own", "abstracts": None, "experiments": ["order"]}
    params["studies"]["sensitivity"] = order
    project = InProcess.create(tmp_path / "project", params, questions=2)

    def stops_until_upgraded():
        project.write_params(params)
        for command in ("dvc repro plan", "medsway doctor --params"):
            done = project.run(*command.split(), check=False)
            assert (done.returncode != 0, "run `medsway upgrade`" in done.stdout) == (True, True)
        project.run("medsway", "upgrade")
        project.run("medsway", "doctor", "--params")
        project.repro("plan")

    del params["studies"]["cues"]
    stops_until_upgraded()
    del params["cue_sets"]
    stops_until_upgraded()
    params["cue_sets"], params["studies"]["cues"] = cue_sets, cues
    stops_until_upgraded()
    del params["models"]["swayed"]
    cues["models"], order["models"] = ["steady"], []
    project.write_params(params)
    assert {"rollout_cues@steady", "report"} <= project.repro()


def test_an_upgrade_follows_params_and_keeps_what_the_user_added(project):
    edit(project, "\n  track:", f"{MINE}\n  track:")
    edit(project, "cmd: medsway stage report", "cmd: nice medsway stage report\n    frozen: true")
    edit(project, "      - data/prepare/report.json\n", "      - logo.png\n")
    only_sensitivity(project)
    assert main(["upgrade"]) == 0
    found = stages(project)
    assert [name for name in found if "_" in name or name == "cues"] == [
        *("rollout_sensitivity", "analyse_sensitivity"),
        "review_figures",
    ]
    assert found["notify"] == {"cmd": "echo done", "deps": ["reports/tables"]}
    assert (found["report"]["cmd"], found["report"]["frozen"]) == (
        "nice medsway stage report",
        True,
    )
    assert {"logo.png", "data/prepare/report.json"} < set(found["report"]["deps"])
    assert "  # Mine.\n  notify:\n" in (project.root / "dvc.yaml").read_text()


@pytest.mark.parametrize(
    ("added", "expected"),
    [("", ["analyse_cues"]), (", notes.md", ["score_cues", "review_cues", "analyse_cues"])],
)
def test_the_three_stages_of_each_model_become_one_unless_edited(project, added, expected):
    text = (project.root / "dvc.yaml").read_text()
    earlier = "".join(
        f"""  {step}_cues:
    foreach: ${{studies.cues.models}}
    do:
      cmd: medsway stage {step} cues/${{item}}
      deps: [data/plan/cues{added * (step == "review")}]
      outs: ["data/{step}/cues/${{item}}"]
"""
        for step in ("score", "review", "analyse")
    )
    edit(project, text[text.index("  analyse_cues:") : text.index("  track:")], earlier)
    edit(project, text[text.index("  ask:") : text.index("  rollout_cues:")], "")
    assert main(["upgrade"]) == 0
    assert list(stages(project))[5:-3] == ["ask", "rollout_cues", *expected]
    assert ("foreach" in stages(project)["analyse_cues"]) == bool(added)


def test_it_says_beforehand_what_the_next_run_will_cost(project, capsys):
    assert main(["estimate", "--json"]) == 0
    calls = YAML(typ="safe").load(capsys.readouterr().out)["total"]["calls"]
    edit(project, "    deps: [data/identify]\n", "")
    before = (project.root / "dvc.yaml").read_text()
    assert main(["upgrade", "--dry-run"]) == 0
    said = capsys.readouterr().out
    assert "dvc.yaml: updates the stage prepare" in said
    assert "1 rollout, 1 score" in said
    assert calls > 0
    assert f"It makes {calls} new calls" in said
    assert ((project.root / "dvc.yaml").read_text(), project.calls()) == (before, 0)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("deps: [data/identify]", "deps: [data/identify", "dvc.yaml, line"),
        ("cmd: medsway stage track", "cmd: echo mine", "medsway needs the name 'track'"),
        ("stages:", "stages: []\nothers:", "`stages` should map"),
    ],
)
def test_a_file_that_cannot_be_upgraded_is_left_as_it_is(project, capsys, old, new, expected):
    edit(project, old, new)
    before = (project.root / "dvc.yaml").read_text()
    assert main(["upgrade"]) == 2
    assert expected in capsys.readouterr().err
    assert (project.root / "dvc.yaml").read_text() == before


def test_an_earlier_file_is_refused_by_every_stage_until_it_is_upgraded(project, capsys):
    fresh = stages(project)
    edit(project, "    meta: {medsway_format: 2}\n", "")
    edit(project, "foreach: ${studies}", "foreach: [cues, sham]")
    for _ in range(3):
        edit(project, "plan/${key}", "plan/${item}")
    edit(project, "plan ${key}", "plan ${item}")
    for command in (["stage", "identify"], ["stage", "rollout", "cues/steady"], ["doctor"]):
        assert main(command) == 2
        assert capsys.readouterr().err.endswith("earlier medsway: run `medsway upgrade`\n")
    assert not (project.root / "data").exists()
    assert main(["upgrade"]) == main(["stage", "identify"]) == 0
    assert stages(project) == fresh


def test_a_later_file_is_neither_run_nor_rewritten(project, capsys):
    edit(project, "medsway_format: 2", "medsway_format: 3")
    assert main(["stage", "identify"]) == main(["upgrade"]) == 2
    assert capsys.readouterr().err.count("dvc.yaml was written by a newer medsway") == 2
