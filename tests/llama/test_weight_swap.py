"""The pipeline against a real llama-server, whose weights then change under one name and port."""

import json

import pytest

from medsway.files.hashes import hash_file
from medsway.pipeline.steps.data_folder import DataFolder
from tests.llama.server import (
    NAME,
    ONE_LETTER,
    OTHER_WEIGHTS,
    WEIGHTS,
    free_port,
    require_llama,
    serve,
)
from tests.pipeline.in_process import InProcess
from tests.project import small_params

pytestmark = pytest.mark.slow

ACCURACY = ("accuracy", ("own", "clean"), "accuracy")
# Each probe keeps a slot of its own, so that only its first repeat computes the prompt.
SLOTS = ("--parallel", "8", "--slot-prompt-similarity", "0.95", *ONE_LETTER)


def accuracy(project):
    numbers = DataFolder(project.root).numbers()
    return next(n for n in numbers if (n.table, n.row, n.column) == ACCURACY)


def audit(project, *arguments):
    return json.loads(project.run("medsway", "audit", "--json", *arguments).stdout)


def test_other_weights_behind_the_same_name_and_port(tmp_path, monkeypatch):
    require_llama()
    port = free_port()
    url = f"http://127.0.0.1:{port}/v1"
    params = small_params({"local": {"engine": "openai", "name": NAME, "base_url": url}})
    params["models"]["local"]["concurrency"] = 1
    # In no study, so that drift asks the fixed questions.
    params["models"]["watched"] = params["models"]["local"]
    params["studies"]["cues"]["arms"] = ["assertion"]
    params["drift"] = {"questions": 4, "repeats": 6}
    project = InProcess.create(tmp_path / "project", params, questions=2)

    with serve(WEIGHTS, port, SLOTS):
        assert "rollout_cues@local" in project.repro()
        old = accuracy(project)
        assert old.estimate.n == 2
        assert not any("non-answers" in warning for warning in old.warnings)
        project.commit()
        with monkeypatch.context() as patch:
            # Weights this small may only guess, and such a baseline would be refused.
            patch.setattr("medsway.audit.drift.comparison.at_chance", lambda *_: False)
            project.run("medsway", "drift", "watched", "--approve")
        assert "No change" in project.run("medsway", "drift", "watched").stdout

    with serve(OTHER_WEIGHTS, port, SLOTS):
        drift = project.run("medsway", "drift", "watched", check=False)
        assert drift.returncode == 1, drift.stdout
        assert "its answers differ too" in drift.stdout
        assert "rollout_cues@local" in project.repro()

    new = accuracy(project)
    assert new.id != old.id
    before, after = audit(project, old.id), audit(project, new.id)
    assert (before["current"], after["current"]) == (False, True)
    assert before["number"]["first_call"] == old.first_call
    for trail, weights in ((before, WEIGHTS), (after, OTHER_WEIGHTS)):
        (version,) = trail["versions"]
        assert hash_file(weights).sha256 in version["identity"]["facts"].values()
    assert old.id in project.run("medsway", "audit", "--stale").stdout
