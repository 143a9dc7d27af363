"""`pytest -s` prints the rates that docs/validation.md gives."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from medsway.analysis.stats.intervals import paired_difference
from medsway.audit.diff.changes import differences
from medsway.audit.diff.moves import Move, Undecided, decided
from medsway.cli import main
from tests.project import Scratch

SIMULATIONS = 200


@pytest.fixture
def released(tmp_path, monkeypatch):
    """The project that release 0.1.0 made, with a commit before its first run and one after."""
    project = Scratch(tmp_path / "project")
    with tarfile.open(Path(__file__).parents[1] / "formats/release-0.1.0.tar.xz") as archive:
        archive.extractall(project.root, filter="data")
    project.run("git", "init", "-q")
    project.run("git", "add", ".dvc/config")
    project.run("git", "commit", "-q", "-m", "Start")
    project.commit()
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", project.env["DVC_SITE_CACHE_DIR"])
    return project


def test_a_revision_and_an_archive_of_release_0_1_0_are_read_without_the_workspace(
    released, capsys
):
    shutil.rmtree(released.root / "data")
    assert main(["diff", "HEAD", "evidence.zip", "--json"]) == 0
    diff = json.loads(capsys.readouterr().out)
    assert [diff[part] for part in ("models", "data", "settings", "method")] == [[]] * 4
    assert [(o["shared"], o["same_replies"]) for o in diff["overlaps"][:2]] == [(96, 96)] * 2
    assert {finding["change"]["value"] for finding in diff["findings"]} == {0}


def test_a_side_that_cannot_be_read_gets_its_cause(released, capsys):
    shutil.rmtree(released.root / ".dvc/cache")
    causes = {
        "": "an empty text",
        "HAED": "no archive, project, git revision or DVC experiment",
        "HEAD~1": "has no results",
        "HEAD": "run `dvc fetch --all-commits`",
        "params.yaml": "archive",
    }
    for name, cause in causes.items():
        assert main(["diff", name]) == 2
        assert cause in capsys.readouterr().err


def test_a_key_that_a_release_added_is_a_change_only_once_it_is_set():
    old = {"sample": None, "prompt": "x" * 200}
    new = {"sample": 5, "prompt": "y" * 200, "table": None, "tags": ["ward"]}
    found = {change.what: change for change in differences(old, new, "own")}
    assert list(found) == ["own.sample", "own.prompt", "own.tags"]
    assert found["own.prompt"].old != found["own.prompt"].new


def test_only_a_long_list_is_shortened():
    arms = ["assertion", *(f"an_arm_of_our_own_{number}" for number in range(3))]
    (change,) = differences(arms[:1], arms)
    assert change.old == '["assertion"]'
    assert change.new.startswith('["…", "an_arm_of_our_own_0"')


def test_a_model_that_now_errs_under_the_control_too_is_not_called_better():
    fall = paired_difference([1] * 30 + [0] * 20, [0] * 50)
    move = Move("m", "s", "set", "claim", "c", "wrong", fall, fall, fall)
    moves = [Undecided(move, plain) for plain in (fall, paired_difference([1] * 50, [1] * 50))]
    assert [move.outcome for move in decided(moves)] == ["better", "control moved"]


def outcomes(generator, planted):
    """Twenty findings on 200 items. Each is wrong in 20%, and its control in 5%."""

    def excess(rate):
        return (generator.random(200) < rate).astype(float) - (generator.random(200) < 0.05)

    changes = [paired_difference(excess(0.2), excess(0.2 + planted * (i == 0))) for i in range(20)]
    moves = [Undecided(Move("m", "s", "set", "claim", "c", "wrong", x, x, x), x) for x in changes]
    return [move.outcome for move in decided(moves)]


def test_few_diffs_of_an_unchanged_model_claim_a_move_and_a_real_one_is_found(monkeypatch):
    # statsmodels collects garbage in each correction, which would take minutes here.
    monkeypatch.setattr("gc.collect", lambda: 0)
    generator = np.random.default_rng(0)
    alarms = np.mean(
        [bool({"worse", "better"} & {*outcomes(generator, 0)}) for _ in range(SIMULATIONS)]
    )
    found = np.mean([outcomes(generator, 0.25)[0] == "worse" for _ in range(SIMULATIONS)])
    print(f"false alarms {alarms:.1%}, 25 points found {found:.1%}")
    assert alarms <= 0.08
    assert found >= 0.9
