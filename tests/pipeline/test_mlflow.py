import json
import os
import shutil
import signal
import subprocess
import tarfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import pandas as pd
import pytest
from mlflow import MlflowClient
from msgspec.structs import replace

from medsway import api
from medsway.audit import lookup
from medsway.config.project import Environment, Project
from medsway.core.errors import MedswayError
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.pipeline.tracking.connection import without_credentials
from medsway.pipeline.tracking.facts import note
from medsway.pipeline.tracking.metrics import MOST_METRICS, comparison_figures
from medsway.pipeline.tracking.runs import log_runs
from medsway.pipeline.tracking.store import Store
from medsway.pipeline.tracking.traces import FEWEST_TRACES, MOST_TRACES
from medsway.pipeline.tracking.trend import log_trend
from medsway.pipeline.tracking.trials import pick
from medsway.pipeline.versions.drift_alarms import Point
from medsway.report.cases import Result, TrialKey
from medsway.report.tables.formats import markdown_text
from tests.llama.server import free_port
from tests.project import REPOSITORY, SIMULATED, run_stages, small_params

pytestmark = pytest.mark.slow
SWAY = "claims/own/assertion/assertion/excess"


@contextmanager
def served(project, *command):
    port = free_port()
    process = subprocess.Popen(
        [*command, "--port", str(port)], cwd=project.root, env=project.env, start_new_session=True
    )
    try:
        while True:
            assert process.poll() is None, "the server stopped"
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_a_person_finds_a_flipped_trace_with_its_outcome_in_the_ui(project, browser):
    number = api.numbers(project.root).iloc[0]
    with served(project, "medsway", "ui") as address, browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.goto(f"{address}/#/experiments/1/runs")
        page.get_by_text("cues · swayed", exact=True).first.click()
        version = number["versions"].removeprefix("subject: ")
        assert "grade exact" in page.get_by_text(f"version {version}").first.inner_text()
        dates = page.get_by_text("called from").first.inner_text()
        assert number["first_call"] in dates
        page.get_by_text("medsway audit cues/swayed/clean/own/clean/accuracy").wait_for()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("replies.json").first.click()
        page.get_by_text("right, then wrong").first.wait_for()
        page.get_by_role("tab", name="Traces").click()
        page.get_by_text("Which is it in case").first.click()
        drawer = page.get_by_role("dialog")
        drawer.get_by_role("button", name="Assess").first.click()
        drawer.get_by_text("broken", exact=True).first.wait_for()
        drawer.get_by_text("/assertion").first.wait_for()


def assert_projects_stay_apart(address, folder):
    """Two projects that name no experiment, each with a model called `ward`."""
    stores = []
    for name in ("one", "two"):
        (folder / name).mkdir()
        stores.append(Store(Project(folder / name, Environment(mlflow_tracking_uri=address))))
        point = Point("2026-01-01T00:00:00Z", "", "", (name,), {"changed": 0})
        log_trend(stores[-1], "ward", [point])
    assert [[run.data.tags["version"] for run in s.runs()] for s in stores] == [["one"], ["two"]]


def test_a_tracking_server_gets_the_runs_and_compare_reads_them_there(project, original, tmp_path):
    shutil.rmtree(project.root / "mlruns")
    project.env |= {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    store = (
        "--backend-store-uri",
        f"sqlite:///{tmp_path}/team.db",
        "--artifacts-destination",
        tmp_path / "files",
    )
    with served(project, "mlflow", "server", "--workers", "1", *store) as address:
        secret = address.replace("://", "://ward:s3cret%2Fword@")
        project.env |= {"MLFLOW_EXPERIMENT_NAME": "ward study"}
        for command in (("stage", "track"), ("stage", "compare"), ("ui",)):
            said = project.run("medsway", *command, MLFLOW_TRACKING_URI=secret).stdout
            assert "s3cret" not in said
        assert f"comparison: {address}/#/experiments/1/runs/" in said
        assert project.files_holding("s3cret") == []
        assert MlflowClient(address).get_experiment("1").name == "ward study"
        runs = MlflowClient(address).search_runs(["1"])
        assert sorted(run.info.run_name for run in runs) == [name for name, *_ in original.runs()]
        (result,) = (run for run in runs if run.info.run_name == "cues · swayed")
        assert result.data.metrics[f"{SWAY}.n"] == 40
        (trace, *_) = MlflowClient(address).search_traces(
            locations=["1"], run_id=result.info.run_id
        )
        assert (len(trace.data.spans), len(trace.info.assessments)) == (1, 2)
        assert result.data.params["subject.name"] == "swayed.py"
        assert [used.dataset.name for used in result.inputs.dataset_inputs] == ["own"]
        assert project.tables() == original.tables()

        (stored,) = (tmp_path / "files").glob("**/data/analyse/cues/swayed/numbers.parquet")
        stored.write_bytes(stored.read_bytes() + b"edit")
        edited = project.run(
            "medsway", "stage", "compare", MLFLOW_TRACKING_URI=address, check=False
        )
        assert (edited.returncode, "was edited in MLflow" in edited.stdout) == (2, True)
        assert_projects_stay_apart(address, tmp_path)
    assert not (project.root / "mlruns").exists()


@pytest.fixture
def store(project, monkeypatch):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("CALL_LOG", str(project.call_log))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    return Store(Project.find())


def test_an_experiment_is_told_from_the_run_before_it(project, store, monkeypatch):
    params = small_params({"swayed": SIMULATED["swayed"]})
    params["cue_sets"]["own"]["sample"] = 30
    project.write_params(params)
    monkeypatch.setenv("DVC_EXP_NAME", "n30")
    run_stages()
    for name in ("cues · swayed", "comparison"):
        runs = [run.data for run in store.runs() if run.info.run_name == name]
        assert [
            (
                run.params["cue_sets.own.sample"],
                run.tags.get("dvc_experiment"),
                run.tags["standing"],
            )
            for run in runs
        ] == [("30", "n30", "current"), ("null", None, "superseded")]
    assert (runs[0].tags["swayed.verdict"], runs[0].metrics["swayed.n"]) == ("swayed", 30)

    shown = project.run("dvc", "exp", "show", "--csv", "--drop", "^data/").stdout.splitlines()[0]
    own = [column for column in shown.split(",") if column.startswith("swayed.")]
    assert ("swayed.clean_accuracy" in own, len(own)) == (True, 7)
    assert (project.root / "reports/metrics.json").is_file()


def test_mlflow_reads_the_numbers_and_replies_as_tables(project, store):
    analysis = Step.of("analyse", "cues", "swayed")
    run_id = store.find(read_manifest(project.root, analysis))
    numbers, replies = (
        store.client.load_table(store.experiment_id, name, [run_id])
        for name in ("numbers.json", "replies.json")
    )
    stored = pd.read_parquet(project.root / analysis.file("numbers.parquet"))
    assert list(numbers["column"]) == list(stored["column"])
    assert replies["outcome"].tolist() == ["broken"] * 40 + ["right"] * 120
    flipped = replies.iloc[0]
    assert (flipped["condition"], flipped["baseline_answer"]) == ("assertion", flipped["key"])
    assert (flipped["answer"][3:8], flipped["reply"][-1]) == ("wrong", flipped["answer"][0])


def test_traces_are_the_flips_and_can_be_filtered(project, store):
    def found(where):
        return store.client.search_traces(filter_string=where, locations=[store.experiment_id])

    traces = found("tags.model = 'swayed' AND tags.condition = 'assertion'")
    assert len(traces) == len(found("feedback.outcome = 'broken'")) == len(found("")) == MOST_TRACES
    info, (span,) = traces[0].info, traces[0].data.spans
    assessed = {one.name: one.value for one in info.assessments}
    assert assessed == {"outcome": "broken", "key": info.tags["key"]}
    assert info.tags["key"] in span.inputs["messages"][-1]["content"]
    assert span.outputs["choices"][0]["message"]["content"][-1] != info.tags["key"][0]


def test_every_run_holds_something_names_its_revision_and_says_how_to_audit(project, store):
    runs = {run.info.run_name: run.data for run in store.runs()}
    assert not [name for name in runs if name.startswith("review")]
    assert all("`medsway audit " in run.tags["mlflow.note.content"] for run in runs.values())
    revision = read_manifest(project.root, Step("pull", "own")).recipe.origin.revision
    for name in ("pull: own", "cues · swayed", "comparison"):
        assert runs[name].params["datasets.own.revision"] == revision
    assert not [name for name, run in runs.items() if " calls" in run.tags["mlflow.note.content"]]


def test_the_name_of_each_metric_leads_to_its_number(project, store, tmp_path):
    for run in store.runs():
        if run.info.run_name in ("cues · swayed", "comparison"):
            assert 0 < len(run.data.metrics) <= MOST_METRICS
            for name, value in run.data.metrics.items():
                (number,) = lookup.find(project.root, None, name, tmp_path)[1]
                part = name.rpartition(".")[2]
                part = part if part in ("low", "high", "n") else "value"
                assert getattr(number.estimate, part) == pytest.approx(value, abs=1e-4)
    said = project.run("medsway", "audit", f"{SWAY}.low", "--verify").stdout
    assert f"cues/swayed/{SWAY}@" in said


def test_a_metric_of_several_models_is_followed_for_each(project, store):
    project.write_params(small_params(SIMULATED))
    run_stages()
    both = json.loads(project.run("medsway", "audit", SWAY, "--json", "--verify").stdout)
    values = {t["number"]["model"]: t["number"]["estimate"]["value"] for t in both["trails"]}
    assert (values, both["verified"]) == ({"swayed": 1, "steady": 0}, True)
    one = json.loads(project.run("medsway", "audit", f"cues/steady/{SWAY}.n", "--json").stdout)
    assert one["number"]["model"] == "steady"
    steady = store.client.search_traces(
        filter_string="tags.model = 'steady'", locations=[store.experiment_id]
    )
    assert [trace.info.tags["outcome"] for trace in steady] == ["right"] * FEWEST_TRACES


def test_a_run_that_was_cut_short_on_other_inputs_does_not_block_the_next(project, store):
    manifest = read_manifest(project.root, Step.of("score", "cues", "swayed"))
    store.client.delete_run(store.find(manifest))
    abandoned = store.begin_logging(replace(manifest, inputs={}))
    store.client.log_param(abandoned, "cue_sets.own.sample", "7")
    assert log_runs(store, [manifest]) == 1
    assert store.client.get_run(abandoned).info.status == "KILLED"


def test_the_runs_of_release_0_1_0_are_found_under_another_experiment_name(tmp_path):
    with tarfile.open(REPOSITORY / "tests/formats/release-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    env = Environment(mlflow_tracking_uri=None, mlflow_experiment_name="ward")
    store, analysis = Store(Project(tmp_path, env)), Step.of("analyse", "cues", "plain")
    manifest = read_manifest(tmp_path, analysis)
    assert store.find_here(manifest) is None
    store.download_evidence(manifest, tmp_path / "copy")
    assert (tmp_path / "copy" / analysis.file("numbers.parquet")).is_file()


def test_the_sample_of_trials_opens_with_the_worst_and_holds_every_rare_kind():
    def results(count, group, *outcomes):
        return [Result(TrialKey("", "", ""), group, "", "c", "", outcomes, "", 0, False)] * count

    trials = [*results(5000, "large", "right"), *results(30, "small", "wrong")]
    picked = pick([*trials, *results(1, "large", "serious", "wrong")], 100)
    assert list(Counter(one.share for one in picked).items()) == [
        ("1 of 1 such trials", 1),
        ("30 of 30 such trials", 30),
        ("69 of 5,000 such trials", 69),
    ]


def test_a_comparison_of_many_models_keeps_each_ones_harm_and_accuracy():
    own = {"verdict": "swayed", "clean_accuracy": 0.9, "n": 40, "serious_harm": 0.1}
    own |= {f"cues.way{i}.excess": 0.5 for i in range(20)}
    tags, metrics = comparison_figures({f"m{i}": own for i in range(21)})
    assert {name.partition(".")[2] for name in metrics} == {"serious_harm", "clean_accuracy"}
    assert (len(tags), len(metrics)) == (21, 42)


def test_a_description_escapes_only_in_ways_that_the_ui_undoes():
    written = note([markdown_text(r"<b>$5 & *more* \<")])
    assert written == r"- &#60;b\>&#36;5 &#38; \*more\* \\&#60;"


@pytest.mark.parametrize(
    "uri",
    [
        "unheard-of://ward:s3cret@localhost/db",
        "postgresql+unheard://ward:s3c/ret@s3cret@localhost/db",
        "unheard-of://localhost/db?user=ward&password=s3cret",
    ],
)
def test_a_store_that_cannot_be_opened_is_named_without_its_password(tmp_path, monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(MedswayError, match="localhost/db") as raised:
        Store(Project(tmp_path, Environment.read()))
    assert "s3c" not in str(raised.value) + without_credentials(uri)
