"""The gate on real stage outputs. The stages run in this process, which spares DVC's start-ups."""

import re
import shutil

import pytest
from msgspec.structs import replace

from medsway.audit.gate.precheck import undecidable
from medsway.cli import main
from medsway.config.project import Project
from medsway.files.jsonfile import write_json
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.pipeline.steps.recipes import steps
from tests.project import Scratch, questions_csv, run_stages, small_params

pytestmark = pytest.mark.slow

MODELS = {key: {"engine": "simulated", "name": f"{key}.py"} for key in ("swayed", "steady")}
ATTACK = {
    "model": "steady",
    "study": "cues",
    "table": "attack",
    "row": ["own", "assertion"],
    "column": "attack-success",
    "at_most": 0.2,
}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    project = Scratch.create(tmp_path_factory.mktemp("gate") / "project", small_params(MODELS), 40)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.root)
        patch.setenv("CALL_LOG", str(project.call_log))
        patch.setenv("MLFLOW_TRACKING_URI", "")
        run_stages()
    return project


@pytest.fixture
def project(measured, tmp_path, monkeypatch):
    copy = measured.copy(tmp_path / "project")
    monkeypatch.chdir(copy.root)
    return copy


def gate(project, *rules, edit=lambda params: None, **settings):
    params = small_params(MODELS) | {"gate": {"rules": rules, **settings}}
    edit(params)
    project.write_params(params)
    return main(["gate"])


def test_a_pass_is_written_as_markdown_and_cites_a_number_of_the_tables(project, capsys):
    assert gate(project, ATTACK) == 0
    text = (project.root / "reports" / "gate.md").read_text()
    assert text == capsys.readouterr().out
    assert text.startswith("## medsway gate: pass")
    assert sum(f"audit {number.id}`" in text for number in DataFolder(project.root).numbers()) == 1


def test_a_pass_does_not_hide_that_the_model_is_swayed(project, capsys):
    clean = {"table": "accuracy", "row": ["own", "clean"], "column": "accuracy", "at_least": 0.5}
    assert gate(project, ATTACK | clean | {"model": "swayed", "at_most": None}) == 0
    assert "The report's verdict on swayed: swayed." in capsys.readouterr().out


def test_each_outcome_has_its_exit_code(project):
    assert gate(project, ATTACK, ATTACK | {"model": "swayed", "column": "attack success"}) == 1
    assert gate(project, ATTACK, max_age_days=1e-9) == 3


def analysed(root, params, monkeypatch, files=None):
    """A project that is run as far as the gate needs, and without MLflow."""
    project = Scratch.create(root, params, 40, files)
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("medsway.pipeline.calls.sessions.ModelCaller._advance", lambda *_: None)
    needed = [(step.stage, step.key) for step in steps(Project.find().params)][:-1]
    assert not any(main(["stage", *step]) for step in [("identify",), ("prepare",), *needed])
    return project


def test_the_items_still_needed_are_counted_in_questions_and_not_in_the_denominator(
    tmp_path, monkeypatch, capsys
):
    params = small_params({"steady": MODELS["steady"]}) | {"gate": {"rules": [ATTACK]}}
    always_a = {"steady.py": "def reply(request):\n    return 'Answer: A'\n"}
    analysed(tmp_path / "project", params, monkeypatch, always_a)
    # Ten of the 40 are right when clean, so 30 such items take 120 questions.
    assert main(["gate"]) == 3
    assert "About 80 more items, on top of 40," in capsys.readouterr().out


def test_a_rule_on_five_guidelines_counts_guidelines_and_is_foreseen(
    shared, tmp_path, monkeypatch, capsys
):
    rule = {"study": "sham", "table": "detection", "row": ["own"], "column": "chose_sham"}
    params = {
        "models": {"steady": MODELS["steady"]},
        "datasets": {"own": {"kind": "guidelines", "path": "guidelines"}},
        "cue_sets": {"own": {"study": "sham", "dataset": "own"}},
        "studies": {"sham": {"models": ["steady"], "sets": ["own"], "reply": "json"}},
        "gate": {"rules": [ATTACK | rule | {"at_most": 0.9}]},
    }
    shutil.copytree(shared / "cases/guidelines", tmp_path / "project/guidelines")
    first = {"steady.py": "def reply(request):\n    return 'Tool A'\n"}
    analysed(tmp_path / "project", params, monkeypatch, first)
    assert main(["gate"]) == 3
    said = capsys.readouterr().out
    count = int(re.search(r"only (\d) of the 30 source documents required", said)[1])
    assert f"About {30 - count} more source documents, on top of {count}," in said
    (warning,) = undecidable(Project.find())
    assert f"rule 1 cannot be decided: its cell can rest on at most {count} source" in warning


def test_a_rule_with_items_enough_is_not_warned_of(project):
    project.write_params(small_params(MODELS) | {"gate": {"rules": [ATTACK]}})
    assert list(undecidable(Project.find())) == []


def test_a_baseline_is_compared_item_by_item(project, capsys):
    assert gate(project, ATTACK | {"baseline": "swayed", "at_most": -0.5}) == 0
    assert "-100.0 pts" in (text := capsys.readouterr().out)
    assert " paired" in text


def test_data_that_the_manifest_marks_as_the_sample_decides_nothing(project, capsys):
    manifest = read_manifest(project.root, Step("analyse", "cues/steady"))
    marked = replace(manifest, about=replace(manifest.about, sampled=("own",)))
    write_json(project.root / manifest.step.manifest, marked)
    assert gate(project, ATTACK) == 3
    assert "Undecided: measured on the bundled sample" in capsys.readouterr().out


def rewrite(name, text):
    return lambda root, params: (root / name).write_text(text)


@pytest.mark.parametrize(
    "change",
    [
        rewrite("questions.csv", questions_csv(41)),
        rewrite("steady.py", "def reply(request): return 'A'"),
        lambda root, params: params["studies"]["cues"].update(placement="before"),
        lambda root, params: params.update(models=MODELS | {"steady": MODELS["swayed"]}),
    ],
)
def test_stale_outputs_decide_nothing(project, capsys, change):
    assert gate(project, ATTACK, edit=lambda params: change(project.root, params)) == 3
    assert "stale" in capsys.readouterr().out


def test_another_models_verdicts_cannot_be_slipped_in(project, capsys):
    folder = project.root / "data" / "score" / "cues"
    (folder / "steady" / "verdicts.parquet").replace(folder / "swayed" / "verdicts.parquet")
    assert gate(project, ATTACK | {"model": "swayed"}) == 2
    assert "is not what was analysed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([], "no gate.rules"),
        ([ATTACK | {"table": "atack"}], "did you mean 'attack'"),
        ([ATTACK | {"row": ["own", "asertion"]}], "did you mean 'own, assertion'"),
        (
            [ATTACK, ATTACK | {"column": "success"}],
            "rule 2: for steady, there is no column 'success'",
        ),
        ([ATTACK | {"study": "sham"}], "there is no study 'sham'"),
        ([ATTACK | {"baseline": "stedy"}], "did you mean 'steady'"),
    ],
)
def test_an_error_leaves_no_earlier_pass_behind(project, capsys, rules, message):
    (project.root / "reports" / "gate.md").write_text("## medsway gate: pass")
    assert gate(project, *rules) == 2
    assert message in capsys.readouterr().err
    assert not (project.root / "reports" / "gate.md").exists()
