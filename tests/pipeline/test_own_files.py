"""What git and DVC are given of the files that params.yaml names."""

import shutil

import pytest

from medsway.config.project import Project
from medsway.pipeline.dvc.own_files import keep_own_files
from medsway.pipeline.journal.team_replies import restore_pins
from tests.pipeline.in_process import InProcess
from tests.project import SIMULATED, questions_csv, small_params

pytestmark = pytest.mark.slow
MARKER = "Mrs-Quillfeather"


@pytest.fixture
def project(tmp_path):
    return InProcess.create(tmp_path / "project", small_params({"m": SIMULATED["steady"]}))


def name(project, path, text=None, **settings):
    """Names the file by hand, runs the first stage, and has git take all that it will."""
    params = small_params({"m": SIMULATED["steady"]})
    params["datasets"]["own"] = {"path": path, **settings}
    project.write_params(params)
    if text:
        (project.root / path).parent.mkdir(parents=True, exist_ok=True)
        (project.root / path).write_text(text)
    done = project.run("medsway", "stage", "identify", check=False)
    project.commit()
    return done


def in_git(project):
    return project.run("git", "ls-files").stdout.splitlines()


@pytest.mark.parametrize(
    ("path", "pointer"), [("in/ward *.txt", "in/ward *.txt.dvc"), ("data/w.csv", "data-w.csv.dvc")]
)
def test_a_file_goes_to_dvc_and_leaves_it_whole_once_it_is_sensitive(project, path, pointer):
    for rows in (3, 4):
        name(project, path, questions_csv(rows, MARKER))
    assert (path in in_git(project), pointer in in_git(project)) == (False, True)
    assert len(project.files_holding(MARKER, ".dvc")) == 2
    assert "What was pushed is still" in name(project, path, sensitive=True).stdout
    assert not {path, pointer} & set(in_git(project))
    assert project.files_holding(MARKER) == [path]


def test_a_review_sheet_is_shared_only_while_no_set_is_hidden(project):
    (project.root / "labels.csv").write_text(f"id,label,reply\nr1,A,{MARKER}\n")
    for is_sensitive in (False, True):
        params = small_params({"m": SIMULATED["steady"]})
        params["datasets"]["own"]["sensitive"] = is_sensitive
        params["studies"]["cues"]["reply_labels"] = "labels.csv"
        project.write_params(params)
        project.run("medsway", "stage", "identify")
        project.commit()
        tracked = [file for file in in_git(project) if "labels" in file]
        assert tracked == ["labels.csv.dvc"] * (not is_sensitive)
    assert project.files_holding(MARKER) == ["labels.csv"]


def test_the_archive_that_is_a_decisions_baseline_reaches_the_team(project):
    (project.root / "old.zip").write_text(MARKER)
    params = small_params({"m": SIMULATED["steady"]})
    project.write_params(params | {"decision": {"candidate": "m", "baseline": "old.zip"}})
    keep_own_files(Project.find(project.root))
    project.commit()
    assert [file for file in in_git(project) if "old" in file] == ["old.zip.dvc"]


def test_a_committed_file_stays_in_git_until_it_is_sensitive(project):
    name(project, "questions.csv")
    assert [file for file in in_git(project) if "questions" in file] == ["questions.csv"]
    assert "its history holds the file" in name(project, "questions.csv", sensitive=True).stdout
    assert "questions.csv" not in in_git(project)
    assert (project.root / "questions.csv").read_text() == questions_csv(8)


def test_after_an_upgrade_git_takes_no_new_data_and_a_committed_file_has_a_way_out(project):
    for file in ("WARD.CSV", "ward.json", "ward.tab", "prompt.txt"):
        (project.root / file).write_text("text")
    before = in_git(project)
    assert "`git rm -r --cached questions.csv`" in project.run("medsway", "upgrade").stdout
    project.run("git", "rm", "-r", "--cached", "questions.csv")
    name(project, "questions.csv")
    moved = {"questions.csv", "questions.csv.dvc", "params.schema.json", "prompt.txt"}
    assert set(in_git(project)) ^ set(before) == moved


def test_one_person_who_has_deleted_their_replies_is_not_stopped(project):
    project.repro("rollout_cues")
    project.commit()
    once = project.calls()
    for folder in ("data", ".medsway", ".dvc/cache"):
        shutil.rmtree(project.root / folder)
    project.run("git", "remote", "add", "origin", project.root)
    assert "stopped before" in project.run("dvc", "repro", "prepare", check=False).stdout
    project.run("git", "remote", "remove", "origin")
    project.repro("rollout_cues")
    assert project.calls() == 2 * once > 0


def test_a_sensitive_file_in_a_folder_that_dvc_tracks_is_refused(project):
    (project.root / "in").mkdir()
    (project.root / "in/w.csv").write_text(questions_csv(3))
    project.run("dvc", "add", "in")
    done = name(project, "in/w.csv", sensitive=True)
    assert (done.returncode, "would send it, because of in.dvc" in done.stdout) == (2, True)


def test_the_file_follows_its_pointer_but_an_edit_is_never_lost(project):
    file = project.root / "w.csv"
    for rows in (3, 4):
        name(project, "w.csv", questions_csv(rows))
    project.run("git", "checkout", "HEAD~", "w.csv.dvc")
    name(project, "w.csv")
    assert file.read_text() == questions_csv(3)
    file.write_text(questions_csv(6))
    (project.root / "w.csv.dvc").touch()
    assert (name(project, "w.csv").returncode, file.read_text()) == (0, questions_csv(6))
    file.write_text(questions_csv(5))
    project.run("git", "checkout", "HEAD~", "w.csv.dvc")
    done = name(project, "w.csv")
    assert (done.returncode, "keep yours with `dvc add w.csv`" in done.stdout) == (2, True)
    assert file.read_text() == questions_csv(5)


def test_purged_text_leaves_the_cache_and_does_not_come_back_from_the_remote(project, tmp_path):
    name(project, "w.csv", questions_csv(3, MARKER))
    project.run("dvc", "remote", "add", "-d", "team", tmp_path / "remote")
    project.repro("rollout_cues")
    project.commit()
    project.run("dvc", "push", "rollout_cues", "w.csv")
    project.run("medsway", "purge", "own", "--yes")
    (project.root / "w.csv").unlink()
    name(project, "questions.csv")
    project.repro("prepare")
    assert project.files_holding(MARKER) == []


def test_a_clone_takes_the_revision_of_a_published_set_from_the_lock(project):
    project.repro("pull")
    file = project.root / "data/manifests/pull/own.json"
    pinned = file.read_bytes()
    shutil.rmtree(project.root / "data")
    params = small_params({"m": SIMULATED["steady"]})
    project.write_params(params | {"datasets": {"own": {"kind": "medqa"}}})
    restore_pins(Project.find(project.root))
    assert file.read_bytes() == pinned
