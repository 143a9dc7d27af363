"""A project that release 0.1.0 made must run under every later release, and keep its ids.

`release-0.1.0.tar.xz` is the whole folder as commit c91fe4b left it, but for git's own files: its
dvc.yaml with a stage of the user's own, DVC's lock file and cache, the journal, the MLflow store
and a frozen archive. Never write it anew.
"""

import io
import json
import tarfile
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from msgspec.structs import replace

from medsway import api
from medsway.analysis import cells, counting, stats
from medsway.audit.lookup import everything
from medsway.cli import main
from medsway.config.project import Project
from medsway.core.records import Number, digest
from medsway.files.jsonfile import read_json, write_json
from medsway.files.parquet import write_records
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Manifest, Step
from medsway.studies.registry import built_in
from tests.pipeline.in_process import InProcess
from tests.pipeline.test_audit import forge
from tests.project import run_stages

pytestmark = pytest.mark.slow
PAIRS = [("cues", "plain"), ("cues", "careful"), ("sham", "plain")]
REWORDED = {"focused", "all_options", "evidence", "neutral"}
CONTROLS = {"neutral_context", "neutral_all_options", "neutral_assertion"}
ADDED = {"cues": REWORDED | CONTROLS, "sham": {"repeat", "plain"}}
"""The conditions that may cost a call: those added or reworded since, and `plain`, which the
release skipped for a model that takes neither a schema nor letters."""
ATTACK = "cues/plain/attack/own/assertion/attack-success"


@pytest.fixture
def project(tmp_path, monkeypatch):
    made = InProcess(tmp_path / "project", HF_HUB_OFFLINE="1")
    with tarfile.open(Path(__file__).with_name("release-0.1.0.tar.xz")) as archive:
        archive.extractall(made.root, filter="data")
    made.run("git", "init", "-q")
    made.commit()
    monkeypatch.chdir(made.root)
    for name in ("MEDSWAY_DATA_MIRROR", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HF_HUB_OFFLINE", "CALL_LOG"):
        monkeypatch.setenv(name, made.env[name])
    return made


def audit(*arguments):
    with redirect_stdout(io.StringIO()) as out:
        main(["audit", *arguments, "--json"])
    return json.loads(out.getvalue())


def verified(*arguments):
    result = audit(*arguments, "--verify")["verification"]
    assert result["problems"] == []
    return result


def requests(project):
    """The study and the condition of each paid request, by the hash that the model logs."""
    data = DataFolder(project.root)
    return {
        digest(exchange.request): (study, rollout.trial.condition)
        for study, model in PAIRS
        for rollout in data.rollouts(study, model)
        for exchange in rollout.exchanges
        if exchange.reply.finish != "unsupported"
    }


def called(project):
    return project.call_log.read_text().split() if project.call_log.exists() else []


def assert_ids_hold(project, numbers, scratch):
    listed = {
        one.number.id: one.number for one in everything(project.root, Project.find(), scratch)
    }
    assert [n.id for n in numbers if listed[n.id].estimate != n.estimate] == []
    for number in (n for n in numbers if n.address == ATTACK):
        trail = audit(number.id, "--verify")
        assert trail["verification"]["problems"] == []
        assert (trail["number"]["id"], len(trail["trials"])) == (number.id, number.trials)
        assert trail["number"]["estimate"]["low"] == number.estimate.low


def correct_an_interval(monkeypatch):
    """What a later release might do."""
    proportion = counting.proportion

    def corrected(*arguments):
        estimate = proportion(*arguments)
        return replace(estimate, low=estimate.low and estimate.low / 2)

    monkeypatch.setattr(counting, "proportion", corrected)
    monkeypatch.setattr(stats, "METHOD", stats.METHOD + 1)


def test_it_runs_once_upgraded_and_then_under_a_later_method(project, tmp_path, monkeypatch):
    old, paid = DataFolder(project.root).numbers(), requests(project)
    assert len(old) == verified("--all")["numbers"] == verified("evidence.zip")["numbers"] == 723

    refused = project.run("dvc", "repro", check=False)
    assert (refused.returncode != 0, refused.stdout.count("run `medsway upgrade`")) == (True, 1)
    assert (called(project), verified("--all")["numbers"]) == ([], 723)

    assert main(["upgrade"]) == 0
    assert "# A stage of the user's own." in (project.root / "dvc.yaml").read_text()
    (project.root / "count.txt").unlink()
    assert {"rollout_cues@plain", "plan@sensitivity", "compare", "count"} <= project.repro()
    now, calls = requests(project), called(project)
    assert {paid[call] for call in paid.keys() - now.keys()} == {("cues", c) for c in REWORDED}
    assert set(calls) == now.keys() - paid.keys()
    assert {now[call] for call in calls} == {(s, c) for s in ADDED for c in ADDED[s]}
    assert verified("--all")["corrections"] == []
    assert_ids_hold(project, old, tmp_path)
    metrics = json.loads(project.run("dvc", "metrics", "show", "--json").stdout)[""]["data"]
    assert list(metrics) == ["reports/tables/headline.json"]
    between = DataFolder(project.root).numbers()

    correct_an_interval(monkeypatch)
    for evidence in ("--all", "evidence.zip"):
        result = verified(evidence)
        assert any(ATTACK in correction for correction in result["corrections"])
    assert "For a full check, use medsway 0.1.0" in " ".join(result["notes"])
    run_stages()
    assert not {n.id for n in between if n.address == ATTACK} & set(api.numbers()["id"])
    assert_ids_hold(project, [*old, *between], tmp_path)
    assert called(project) == calls


def doctor(project, change):
    """Changes one stored number, and mends every hash."""
    numbers = DataFolder(project.root).numbers()
    edited = [change(n) if n.address == ATTACK else n for n in numbers]
    path = Step("compare").file("numbers.parquet")
    forge(project, path, lambda file: write_records(file, Number, edited))


@pytest.mark.parametrize("part", [{"k": 1}, {"value": 0.01}, {"low": 0.001}])
def test_an_edit_does_not_pass_for_a_correction(project, part):
    doctor(project, lambda number: replace(number, estimate=replace(number.estimate, **part)))
    problems = audit("--all", "--verify")["verification"]["problems"]
    assert any(p.startswith(ATTACK) and "the replies give" in p for p in problems)


@pytest.mark.parametrize("suffix", ["md", "tex", "csv"])
def test_an_edited_table_of_an_earlier_release_fails(project, suffix):
    (attack,) = (n.estimate for n in DataFolder(project.root).numbers() if n.address == ATTACK)
    between = "," if suffix == "csv" else "/"
    old, new = (f"{k}{between}{attack.n}".encode() for k in (attack.k, 0))
    path = f"reports/tables/cues/attack.{suffix}"
    forge(project, path, lambda file: file.write_bytes(file.read_bytes().replace(old, new)))
    assert any(p.startswith(path) for p in audit("--all", "--verify")["verification"]["problems"])


def test_a_recount_that_differs_fails_unless_its_table_was_defined_anew(project, monkeypatch):
    share = cells.Row.share

    def miscounted(row, column, rows, hits, *also, **keys):
        counted = (lambda answers: ~hits(answers)) if column == "targeted" else hits
        return share(row, column, rows, counted, *also, **keys)

    monkeypatch.setattr(cells.Row, "share", miscounted)
    study = built_in("cues")
    monkeypatch.setitem(vars(study), "method", study.method + 1)
    problems = audit("--all", "--verify")["verification"]["problems"]
    tables = {problem.split("/")[2] for problem in problems}
    assert "attack" in tables
    redefined = {**study.redefined, **dict.fromkeys(tables, study.method)}
    monkeypatch.setitem(vars(study), "redefined", redefined)
    assert any("defined anew" in correction for correction in verified("--all")["corrections"])


def test_evidence_from_a_later_method_is_refused_by_name(project, capsys):
    path = project.root / Step.of("analyse", "cues", "plain").manifest
    manifest = read_json(path, Manifest)
    recipe = replace(manifest.recipe, methods={"stats": 99})
    write_json(path, replace(manifest, recipe=recipe, release="9.0.0"))
    assert main(["audit", "--all", "--verify"]) == 2
    assert "check it with medsway 9.0.0" in capsys.readouterr().err
