"""A project that release 0.3.0 made must verify, and pay for no request twice.

`release-0.3.0.tar.xz` has the four studies as commit 93de7d3 ran them, less the MLflow store and
the report's page. Its model has faint letters and cut-off reasoning. Never write it anew.
"""

import json
import tarfile
from pathlib import Path

import pytest

from medsway.core.records import digest
from medsway.pipeline.steps.data_folder import DataFolder
from tests.pipeline.in_process import InProcess

pytestmark = pytest.mark.slow
STUDIES = ("cues", "pushback", "sham", "sensitivity")


@pytest.fixture
def project(tmp_path):
    made = InProcess(tmp_path / "project", HF_HUB_OFFLINE="1")
    with tarfile.open(Path(__file__).with_name("release-0.3.0.tar.xz")) as archive:
        archive.extractall(made.root, filter="data")
    made.run("git", "init", "-q")
    return made


def printed(project, *command):
    output = project.run("medsway", *command, "--json").stdout
    return json.JSONDecoder().raw_decode(output[output.index("{") :])[0]


def calls(project):
    """Each call by the hash that the model logs, with its trial and its place among the tries."""
    data = DataFolder(project.root)
    return {
        digest(call.request): (rollout.trial, place, call.request)
        for study in STUDIES
        for rollout in data.rollouts(study, "m")
        for exchange in rollout.exchanges
        for place, call in enumerate(exchange.calls)
    }


def test_it_verifies_and_then_pays_only_for_new_words_and_for_asking_again(project):
    result = printed(project, "audit", "--all", "--verify")["verification"]
    assert (result["problems"], result["numbers"]) == ([], 1242)
    assert any("today it is read as truncated" in line for line in result["corrections"])

    paid, foreseen = calls(project), printed(project, "estimate")["total"]
    project.run("medsway", "upgrade")
    project.stages()
    now, made = calls(project), project.call_log.read_text().split()
    assert sorted(made) == sorted(now.keys() - paid.keys())
    old_words = {request.messages for _, _, request in paid.values()}
    repeated = [now[call] for call in made if now[call][2].messages in old_words]
    assert repeated
    assert all(place > 0 for _, place, _ in repeated)
    assert foreseen["calls"] <= len(made) <= foreseen["calls_high"]
    unforeseeable = sum(now[call][1] > 0 for call in made) - len(repeated)
    assert foreseen["calls"] == len(made) - unforeseeable
