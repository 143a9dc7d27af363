"""A marker in a sensitive question stays in the user's file, the vault and the journal."""

import json
import zipfile

import pytest

from medsway.audit.purging.search import Search
from medsway.core.errors import MedswayError
from medsway.core.withholding import withholding
from tests.pipeline.in_process import InProcess
from tests.project import SIMULATED, questions_csv, small_params

pytestmark = pytest.mark.slow
MARKER = "Mrs-Quillfeather"
ECHO = """
import os
def reply(request):
    open(os.environ["CALL_LOG"], "a").write("call\\n")
    return request.messages[-1].content[:60] + "\\nAnswer: B"
"""
LOUD = """
import logging, sys, warnings
def reply(request):
    prompt = request.messages[-1].content
    print(prompt)
    sys.stderr.write(prompt)
    logging.getLogger("medsway_application").error("asked %s", prompt)
    warnings.warn(prompt)
    raise KeyError(prompt)
"""
LOCAL = {"questions.csv", ".medsway/vault.sqlite", ".medsway/journal.sqlite"}
LOCAL.add(".medsway/reports/report.html")  # The private copy shows every case.


def params_for(**datasets):
    """One model on these data sets, each with a cue set."""
    params = small_params({"echo": SIMULATED["swayed"] | {"name": "echo.py"}})
    params["datasets"] = datasets
    params["cue_sets"] = {key: {"dataset": key, "generator": "template"} for key in datasets}
    params["studies"]["cues"]["sets"] = list(datasets)
    return params


def create(tmp_path, params, model=ECHO):
    files = {
        "questions.csv": questions_csv(4, f" of {MARKER}"),
        "public.csv": questions_csv(4, " of a textbook"),
        "echo.py": model,
    }
    return InProcess.create(tmp_path / "project", params, files=files)


def test_purge_finds_a_renamed_set_and_hidden_text_then_reaches_no_shared_store(tmp_path):
    public, ward = {"path": "public.csv"}, {"path": "questions.csv", "sensitive": True}
    project = create(tmp_path, params_for(questions={"path": "questions.csv"}, public=public))
    project.repro()
    exposed = {path.split("/")[0] for path in project.files_holding(MARKER)}
    assert {"mlruns", "data", ".dvc", ".medsway"} <= exposed, "the search must find the marker"
    project.run("medsway", "freeze", "early.zip")

    project.write_params(params_for(ward=ward, public=public))
    asked = project.run("medsway", "purge", "ward", check=False)
    assert (asked.returncode, "runs of questions, ward" in asked.stdout) == (2, True)
    said = project.run("medsway", "purge", "ward", "--yes").stdout
    assert "could not reach early.zip: your own file\n" in said
    assert "could not reach questions.csv: your own file, and git's history" in said
    (project.root / "early.zip").unlink()
    assert project.files_holding(MARKER) == ["questions.csv"]

    before = project.calls()
    assert MARKER not in project.run("dvc", "repro").stdout
    assert project.calls() - before == 16, "the public set's replies must be kept"
    project.run("dvc", "remote", "add", "-d", "shared", project.root / "remote")
    project.run("dvc", "push")
    reviewer = InProcess(tmp_path / "reviewer")
    project.run("medsway", "freeze", reviewer.root / "evidence.zip")
    zipfile.ZipFile(reviewer.root / "evidence.zip").extractall(project.root / "unpacked")
    assert {path.removesuffix("-wal") for path in project.files_holding(MARKER)} == LOCAL
    number = project.run("medsway", "audit", "cues/echo/accuracy/ward/clean/accuracy", "--verify")
    assert ("4 trials scored again" in number.stdout, MARKER in number.stdout) == (True, False)
    verified = reviewer.run("medsway", "audit", "--verify", "evidence.zip")
    assert "16 trials have hidden text that is not here" in verified.stdout

    project.write_params(params_for(ward=ward, public=public | {"hide_text": True}))
    late = project.run("medsway", "freeze", "late.zip", check=False)
    assert (late.returncode, "'public' was hidden after" in late.stdout) == (2, True)
    (project.root / "questions.csv").unlink()
    project.run("medsway", "purge", "ward", "--yes")
    assert project.files_holding(MARKER) == []


def test_purge_goes_by_the_text_where_the_old_name_now_means_other_data(tmp_path):
    project = create(tmp_path, params_for(questions={"path": "questions.csv"}))
    project.repro("rollout_cues")
    project.write_params(params_for(questions={"path": "public.csv"}))
    project.repro("rollout_cues")
    ward = {"path": "questions.csv", "sensitive": True}
    project.write_params(params_for(questions={"path": "public.csv"}, ward=ward))
    (project.root / "mlruns").mkdir(exist_ok=True)
    (project.root / "mlruns/note.txt").write_text(questions_csv(1, f" of {MARKER}"))
    unfinished = project.root / "data/rollout/cues/killed.parquet"
    unfinished.write_bytes(b"PAR1 and compressed rows")
    done = project.run("medsway", "purge", "ward", "--yes", check=False)
    assert not unfinished.exists()
    assert "erased from the journal: 16 replies" in done.stdout
    assert (done.returncode, "NOT ERASED: mlruns/note.txt" in done.stdout) == (1, True)
    assert project.files_holding(MARKER) == ["mlruns/note.txt", "questions.csv"]


def test_purge_does_not_pass_while_another_data_set_has_the_same_rows(tmp_path):
    same = {"path": "questions.csv"}
    project = create(tmp_path, params_for(ward=same, copy=same))
    done = project.run("medsway", "purge", "ward", "--yes", check=False)
    assert (done.returncode, "'copy' has 4 of the same rows" in done.stdout) == (1, True)


@pytest.mark.parametrize("part", ["key", "outputs"])
def test_a_manifest_cannot_lead_purge_out_of_the_project(project, tmp_path, part):
    (tmp_path / "x").mkdir()
    (tmp_path / "x/about.json").write_text("kept")
    file = project.root / "data/manifests/pull/own.json"
    manifest = json.loads(file.read_text())
    content = manifest["content"]
    if part == "key":
        content["step"]["key"] = "../../../x"
    else:
        hashes = content["outputs"]["data/pull/own/about.json"]
        content["outputs"]["data/pull/own/../../../../x/about.json"] = hashes
    file.write_text(json.dumps(manifest))
    done = InProcess(project.root).run("medsway", "purge", "own", "--yes", check=False)
    assert (done.returncode, "pull/own.json is damaged" in done.stdout) == (2, True)
    assert (tmp_path / "x/about.json").exists()
    assert (project.root / "data/pull/own").exists()


@pytest.mark.parametrize("is_sensitive", [True, False])
def test_what_other_code_prints_logs_or_raises_is_withheld(tmp_path, caplog, is_sensitive):
    ward = {"path": "questions.csv", "sensitive": is_sensitive}
    project = create(tmp_path, params_for(ward=ward), LOUD)
    for step in ("identify", "prepare", "pull ward", "cues ward", "plan cues"):
        project.run("medsway", "stage", *step.split())
    if is_sensitive:
        done = project.run("medsway", "stage", "rollout", "cues/echo", check=False)
        assert "echo.py, line 9: KeyError: [withheld" in done.stdout
        assert "What other code prints is [withheld" in done.stdout
        assert MARKER not in done.stdout + caplog.text
    else:
        with pytest.warns(UserWarning, match=MARKER):
            done = project.run("medsway", "stage", "rollout", "cues/echo", check=False)
        assert MARKER in done.stdout.partition("echo.py, line 9: KeyError: ")[2]


def test_an_exception_that_no_engine_catches_is_withheld_too():
    with pytest.raises(MedswayError, match=r"KeyError: \[withheld"), withholding(True):
        raise KeyError(MARKER)


def test_the_search_sees_through_escapes_and_compression(tmp_path):
    text = 'Frau Müller & "son",\n患者は45歳の男性で胸痛を訴える <C:\\new>'
    search = Search([text, "Too short"])
    forms = [json.dumps(json.dumps(text)), text.replace("&", "&amp;").replace('"', '""')]
    assert all(search.in_text(f"Question: {form} A.") for form in forms)
    assert not search.in_text("Too short")
    with zipfile.ZipFile(tmp_path / "nameless", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", forms[0] * 9)
    assert search.in_file(tmp_path / "nameless")
