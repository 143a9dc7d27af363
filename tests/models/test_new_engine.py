"""A new engine is one module and one registration."""

import os
import sys

import pytest

from medsway.config.scaffold import params_text
from medsway.core.errors import MedswayError
from tests.project import REPOSITORY, Scratch, questions_csv

# The settings are built from the registry on import, so this needs a process of its own.
USE_THE_PARROT = """
from medsway.models.registry import ENGINES
from tests.models.parrot import ParrotEntry

ENGINES.append(ParrotEntry)

from pathlib import Path

import jsonschema
from ruamel.yaml import YAML

from medsway import api
from medsway.cli import main
from medsway.config.scaffold import params_text
from medsway.config.schema import schema
from tests.project import Scratch, run_stages

text = params_text(["polly"], dataset={"path": "questions.csv"}, engine="parrot")
jsonschema.validate(YAML(typ="safe").load(text), schema())
Path("params.yaml").write_text(text)
Scratch(Path.cwd()).write_stages()

assert main(["estimate"]) == 0
assert main(["doctor", "--call"]) == 0
Path("asleep").touch()
assert main(["doctor"]) != 0
run_stages()
scores = api.verdicts("cues", "polly")
print("scored:", set(zip(scores["status"], map(int, scores["shown"]))))
"""


def test_a_registered_engine_is_set_up_estimated_checked_and_run(tmp_path):
    project = Scratch(tmp_path / "project")
    (project.root / ".dvc").mkdir(parents=True)
    (project.root / "questions.csv").write_text(questions_csv(4))
    project.run("git", "init", "-q")
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(REPOSITORY)]))
    said = project.run(sys.executable, "-c", USE_THE_PARROT, PYTHONPATH=path).stdout
    assert "answered 'Answer: B' as version 1" in said
    assert "FAIL  model polly: the parrot is asleep" in said
    assert "scored: {('answered', 1)}" in said


@pytest.mark.parametrize(
    ("engine", "base_url", "cause"),
    [
        ("antropic", None, "did you mean 'anthropic'"),
        ("http", None, "http also needs `url`, `body`, `answer`"),
        ("recorded", None, "give its file as --replies"),
        ("vllm", "http://localhost:8000/v1", "vllm takes no --base-url"),
    ],
)
def test_a_new_project_needs_an_engine_that_a_name_can_set_up(engine, base_url, cause):
    with pytest.raises(MedswayError, match=cause):
        params_text(["m"], base_url, engine=engine)
