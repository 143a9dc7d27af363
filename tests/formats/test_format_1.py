"""What users have stored must keep opening, and what they paid for must not be asked again.

`project-1.tar.xz` is a project as commit b3fbd8d wrote it: all three studies with their defences
and reviews, a sensitive data set and a drift baseline, on the bundled sample and a simulated model.
Never write it anew. A new format gets an archive of its own.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from medsway import api
from medsway.cli import main
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.report.figures.chart import chart_of
from medsway.report.tables.grid import grids
from medsway.studies.registry import built_in


@pytest.fixture
def project(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("project-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in ("MEDSWAY_DATA_MIRROR", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def test_every_number_is_recomputed_from_the_stored_replies(project, capsys):
    status = main(["audit", "--all", "--verify", "--json"])
    result = json.loads(capsys.readouterr().out)["verification"]
    assert (status, result["problems"], result["withheld"]) == (0, [], 0)
    assert result["numbers"] == len(api.numbers()) == 2586


def test_only_added_and_corrected_trials_are_new_calls(project, capsys):
    """Sham pairs, template cues, added context and controls were reworded, or are new."""
    shutil.rmtree(project / "data")
    assert main(["estimate", "--json"]) == 0
    steps = json.loads(capsys.readouterr().out)["steps"]
    found = {one["step"]: (one["answered"], one["calls"]) for one in steps}
    assert found.pop("rollout sham/made")[0] == 0
    # The project paid for 120, 34 and 134 replies in these steps.
    assert found == {
        "rollout cues/made": (75, 85),
        "review cues/made": (22, 25),
        "rollout sensitivity/made": (134, 10),
    }


def test_the_drift_baseline_is_still_of_the_same_probes(project, capsys):
    assert main(["drift", "made"]) == 0
    assert "No change in made" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["cues", "sham", "sensitivity"])
def test_every_figure_finds_its_numbers(project, name):
    study = built_in(name)
    tables = {grid.name: grid for grid in grids(name, study.tables, DataFolder(project).numbers())}
    later = ("advice", "dose_curve")  # Their experiment is newer than this project.
    for key, figure in study.figures.items():
        if figure.table in later:
            continue
        assert chart_of(figure, tables[figure.table]), key
        # There is a column for a fifth option only where a question has one.
        assert set(figure.columns) - set(tables[figure.table].columns) <= {"E"}, key
