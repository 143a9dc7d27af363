import io
import os
import subprocess

import pytest

from medsway.cli import main
from medsway.config.loading import load_params
from medsway.data.origin import locate
from medsway.data.pull import pull
from tests.project import questions_csv


@pytest.fixture
def bank(tmp_path):
    (tmp_path / "bank.csv").write_text(questions_csv(3))
    return str(tmp_path / "bank.csv")


@pytest.fixture
def unversioned(monkeypatch):
    """Starting DVC takes most of init's time, so one test does it for all."""
    monkeypatch.setattr("medsway.commands.init._start_versioning", lambda *_: None)


@pytest.mark.usefixtures("unversioned")
@pytest.mark.parametrize(
    ("model", "key", "engine"),
    [("gpt-4.1", "gpt-4-1", "openai"), ("org/7B: #chat", "model-7b-chat", "embedded")],
)
def test_the_model_takes_every_part_in_the_shipped_studies(tmp_path, model, key, engine):
    assert main(["init", str(tmp_path / "new"), "--model", model]) == 0
    params = load_params(tmp_path / "new" / "params.yaml")
    assert params.models_in_use() == [key]
    assert (params.models[key].name, params.models[key].engine) == (model, engine)
    assert {"cues", "sham", "sensitivity"} <= set(params.active_studies())


@pytest.mark.usefixtures("unversioned")
@pytest.mark.parametrize(
    ("preset", "sample", "scoring"),
    [("quick", 100, "letters"), ("standard", 150, "letters"), ("paper", None, "generate")],
)
def test_a_preset_is_chosen_in_init_or_by_one_line(tmp_path, preset, sample, scoring):
    models = ["--model", "a/small", "--model", "b/small"]
    assert main(["init", str(tmp_path / "chosen"), "--preset", preset, *models]) == 0
    assert main(["init", str(tmp_path / "edited"), "--study", "cues", *models]) == 0
    file = tmp_path / "edited" / "params.yaml"
    file.write_text(file.read_text().replace("preset: quick", f"preset: {preset}"))
    for params in map(load_params, (file, tmp_path / "chosen" / "params.yaml")):
        cues = params.active_studies()["cues"]
        assert (cues.models, cues.scoring) == (["small", "small-2"], scoring)
        assert params.cue_sets[cues.sets[0]].sample == sample
    assert list(load_params(file).datasets) == ["medmisbench", "medmcqa"]
    file.write_text(file.read_text().replace("template", "template, sample: 7"))
    assert load_params(file).cue_sets["medmcqa"].sample == 7


def test_with_data_it_is_the_cues_study_on_those_questions(tmp_path, bank, unversioned):
    assert main(["init", str(tmp_path / "new"), "--data", bank]) == 0
    params = load_params(tmp_path / "new" / "params.yaml")
    assert list(params.active_studies()) == ["cues"]
    assert (tmp_path / "new" / params.datasets["questions"].path).read_text() == questions_csv(3)
    file = tmp_path / "new" / "params.yaml"
    assert "    sample: null " in file.read_text()


def test_a_folder_goes_to_dvc_and_git_needs_no_author(tmp_path, monkeypatch, capsys):
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "EMAIL"]:
        monkeypatch.delenv(name)
    (tmp_path / "gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (tmp_path / "bank").mkdir()
    (tmp_path / "bank/a.csv").write_text(questions_csv(3).replace("question", "Frage"))
    new = tmp_path / "new"
    assert main(["init", str(new), f"--data={tmp_path / 'bank'}", "--column=question=Frage"]) == 0
    assert load_params(new / "params.yaml").datasets["questions"].columns.question == "Frage"
    assert (new / "questions/bank/a.csv").is_file()
    committed = subprocess.check_output(["git", "ls-files", "questions*"], cwd=new)
    assert committed == b"questions.dvc\n"
    assert subprocess.check_output(["git", "log", "--format=%an"], cwd=new) == b"medsway\n"
    assert "`dvc push` will send it" in capsys.readouterr().err
    assert "analytics = false" in (new / ".dvc" / "config").read_text()
    # An experiment of DVC is a commit, which needs the author too.
    subprocess.run(["git", "commit", "-qm", "Next", "--allow-empty"], cwd=new, check=True)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--data", "absent.csv"], "absent.csv"),
        (["--model", "absent.py"], "--model: there is no file"),
        (["--study", "shame"], "did you mean 'sham'"),
        (["--baseline", "plain"], "needs --replies"),
        (["--base-url", "http://127.0.0.1:1/v1"], "needs --model"),
        (["--model", "m", "--base-url", "http://me:hunter2@127.0.0.1:1/v1"], "base_url"),
    ],
)
def test_bad_arguments_leave_nothing_behind(tmp_path, capsys, arguments, expected):
    assert main(["init", str(tmp_path / "new"), *arguments]) == 2
    error = capsys.readouterr().err
    assert expected in error
    assert "hunter2" not in error
    assert not (tmp_path / "new").exists()


@pytest.mark.usefixtures("unversioned")
@pytest.mark.parametrize(
    ("typed", "flags", "expected"),
    [("no", [], False), ("", [], True), (None, [], False), (None, ["--sensitive"], True)],
)
def test_a_terminal_is_asked_about_patients(tmp_path, bank, monkeypatch, typed, flags, expected):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{typed}\n"))
    monkeypatch.setattr("sys.stdin.isatty", lambda: typed is not None)
    assert main(["init", str(tmp_path / "new"), "--data", bank, "--model", "m", *flags]) == 0
    questions = load_params(tmp_path / "new" / "params.yaml").datasets["questions"]
    assert (questions.sensitive, questions.allow) == (expected, ["m"] * expected)


def test_a_project_is_never_overwritten(tmp_path, capsys):
    (tmp_path / "params.yaml").write_text("mine")
    assert main(["init", str(tmp_path)]) == 2
    assert "exists already" in capsys.readouterr().err
    assert (tmp_path / "params.yaml").read_text() == "mine"


@pytest.mark.usefixtures("unversioned")
def test_a_grader_is_allowed_the_text_and_is_not_tested(tmp_path):
    (tmp_path / "cases.csv").write_text("message,level\nIt hurts.,2\n")
    flags = ["--data", str(tmp_path / "cases.csv"), "--levels", "3=Wait,2,1=Go now", "--sensitive"]
    models = ["--model", "a/big", "--grader", "b/big", "--base-url", "http://localhost:1/v1"]
    assert main(["init", str(tmp_path / "new"), *flags, *models]) == 0
    params = load_params(tmp_path / "new" / "params.yaml")
    cases = params.datasets["questions"]
    assert list(cases.level_meanings.items()) == [("3", "Wait"), ("2", ""), ("1", "Go now")]
    assert (params.models[cases.grader].name, cases.allow) == ("b/big", ["big", "big-2"])
    assert params.active_studies()["cues"].models == ["big"]


@pytest.mark.usefixtures("unversioned")
@pytest.mark.parametrize(
    ("sample", "task"),
    [("triage", "level"), ("doses", "dose"), ("diagnoses", "reference"), ("advice", "rubric")],
)
def test_a_sample_stays_known_as_one_until_it_is_edited(tmp_path, sample, task, capsys):
    assert main(["init", str(tmp_path), "--sample", sample]) == 0
    assert ("Only a grader can read" in capsys.readouterr().out) == (task == "rubric")
    cases = load_params(tmp_path / "params.yaml").datasets["questions"]
    origin = locate(cases, tmp_path, None, None)
    assert origin.source == "sample"
    assert {item.task for item in pull("cases", cases, origin, tmp_path, None).items} == {task}
    (tmp_path / cases.path).write_text(questions_csv(3))
    assert locate(cases, tmp_path, None, None).source == "file"
