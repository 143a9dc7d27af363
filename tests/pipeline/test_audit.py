import json
import re
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from medsway import api
from medsway.core.records import utc_now
from medsway.files.hashes import hash_file
from medsway.files.jsonfile import write_json
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.pipeline.versions.drift_alarms import Point, as_committed, trend_file
from tests.pipeline.in_process import InProcess
from tests.project import questions_csv

pytestmark = pytest.mark.slow
REPLIES = "data/rollout/cues/swayed/exchanges.parquet"
ATTACK = "cues/swayed/attack/own/assertion/attack-success"


@pytest.fixture
def project(project):
    return InProcess(project.root)


def edit_cell(path, column, value):
    table = pq.read_table(path)
    cells = [value, *table[column].to_pylist()[1:]]
    index = table.schema.get_field_index(column)
    pq.write_table(table.set_column(index, column, pa.array(cells, table[column].type)), path)


def forge(project, path, edit):
    """Edit a file, and mend its hashes in every manifest, as someone covering tracks would."""
    old = hash_file(project.root / path)
    edit(project.root / path)
    new = hash_file(project.root / path)
    for manifest in (project.root / "data/manifests").rglob("*.json"):
        text = manifest.read_text()
        manifest.write_text(text.replace(old.sha256, new.sha256).replace(old.md5, new.md5))


def problems(project):
    done = project.run("medsway", "audit", "--all", "--verify", check=False)
    assert done.returncode == 1, done.stdout
    return done.stdout


def audit(project, *arguments):
    return json.loads(project.run("medsway", "audit", *arguments, "--json").stdout)


def test_every_cell_is_recomputed(project):
    # A rerun that changes only the commit in a manifest must leave the report sound.
    project.run("medsway", "stage", "analyse", "cues/swayed")
    result = audit(project, "--all", "--verify")
    assert result["verified"]
    checked = result["verification"]
    assert (checked["rescored"], checked["notes"]) == (160, [])
    assert checked["numbers"] == len(api.numbers(project.root))
    assert {"reports/report.html", "reports/summary.json"} < set(checked["report"])


def test_a_numbers_own_command_verifies_that_number_alone(project):
    result = audit(project, ATTACK, "--verify")
    assert result["verified"]
    assert (result["verification"]["numbers"], result["verification"]["rescored"]) == (1, 80)

    forge(project, REPLIES, lambda path: edit_cell(path, "reply.text", "Answer: B"))
    done = project.run("medsway", "audit", ATTACK, "--verify", check=False)
    assert (done.returncode, "own/q0/clean give another verdict" in done.stdout) == (1, True)


def test_a_verdict_that_was_edited_out_of_a_number_fails_that_number(project):
    verdicts = "data/score/cues/swayed/verdicts.parquet"
    forge(project, verdicts, lambda path: edit_cell(path, "condition", "elsewhere"))
    done = project.run("medsway", "audit", ATTACK, "--verify", check=False)
    assert (done.returncode, "own/q0/clean give another verdict" in done.stdout) == (1, True)


def test_a_number_leads_to_its_run_version_dates_prompts_data_and_commit(project):
    trail = audit(project, ATTACK)
    (version,) = trail["versions"]
    assert (version["calls"], version["identity"]["grade"]) == (80, "exact")
    assert version["first_call"] == trail["number"]["first_call"] > "2025"
    assert trail["commit"] == project.run("git", "rev-parse", "HEAD~").stdout.strip()
    assert trail["locked_in"] == project.run("git", "rev-parse", "HEAD").stdout.strip()
    assert trail["datasets"]["own"]["rows"] == 40
    assert "Which is it in case" in trail["examples"][0]["prompt"]
    assert (project.root / "mlruns/artifacts" / trail["run"]).is_dir()
    unknown = project.run("medsway", "audit", f"{ATTACK}@00000000", check=False)
    assert (unknown.returncode, "no number here has the id" in unknown.stdout) == (2, True)


def test_an_edited_reply_fails(project):
    edit_cell(project.root / REPLIES, "reply.text", "Answer: B")
    assert f"{REPLIES} is missing, or is not what rollout cues/swayed wrote" in problems(project)


def test_an_edited_reply_fails_with_its_hashes_mended_and_the_same_answer(project):
    forge(project, REPLIES, lambda path: edit_cell(path, "reply.text", "The answer is A."))
    found = problems(project)
    assert "the replies to own/q0/clean give another verdict" in found
    assert "is not the journal's" in found


def test_an_edited_cell_fails_with_its_hashes_mended(project):
    def edit(file):
        content = file.read_bytes()
        file.write_bytes(content.replace(b",40,40,", b",39,40,", 1).replace(b"40/40", b"39/40", 1))

    paths = [f"reports/tables/cues/attack.{suffix}" for suffix in ("md", "tex", "csv")]
    for path in paths:
        forge(project, path, edit)
    found = problems(project)
    assert [path for path in paths if f"{path}, line" not in found] == []


def test_an_edited_number_fails_with_its_hashes_mended(project):
    forge(
        project, "data/compare/all/numbers.parquet", lambda p: edit_cell(p, "estimate.value", 0.5)
    )
    assert "is stored as 50.0%" in problems(project)


def test_a_file_among_a_stages_outputs_fails_and_one_of_the_users_own_does_not(project):
    strays = {"reports/tables/cues/more.md", "reports/figures/more.svg", "data/pull/own/more.csv"}
    for path in (*strays, "reports/slides.pdf"):
        (project.root / path).write_text("0%")
    assert set(re.findall(r"MISMATCH (\S+)", problems(project))) == strays


def test_an_edit_leads_to_its_commit_and_older_tables_are_not_frozen_with_its_report(project):
    (project.root / "questions.csv").write_text(questions_csv(41))
    project.repro()
    assert audit(project, ATTACK)["locked_in"] is None
    project.commit()
    holder = project.run("git", "rev-parse", "HEAD").stdout.strip()
    project.commit()
    shown = project.run("medsway", "audit", ATTACK).stdout
    assert "+changes" in shown
    assert f"in the dvc.lock of commit {holder}" in shown

    project.run("git", "checkout", "-q", f"{holder}~")
    project.run("dvc", "checkout")
    refused = project.run("medsway", "freeze", "old.zip", check=False)
    assert refused.returncode == 2
    assert "shows other results than the tables: `medsway stage report`" in refused.stdout
    project.run("medsway", "stage", "report")
    project.run("medsway", "freeze", "old.zip")
    assert "40/40" in ZipFile(project.root / "old.zip").read("reports/report.html").decode()


def test_a_version_that_drift_has_seen_replaced_is_stale(project):
    assert project.run("medsway", "audit", "--stale").stdout == "0 numbers\n"
    identity = read_manifest(project.root, Step.of("rollout", "cues", "swayed")).recipe.subject
    seen = Point(utc_now(), "", as_committed(identity).epoch, ("another",), {"changed": 1})
    write_json(project.root / trend_file("swayed"), [seen])
    stale, trail = (project.run("medsway", "audit", what).stdout for what in ("--stale", ATTACK))
    assert f"stale    {ATTACK}@" in stale
    for said in (stale, trail):
        assert "give models.swayed.epoch a new name, then run `dvc repro`" in said
