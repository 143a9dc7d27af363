"""From a wheel, in a new environment with no torch, to tables from a real endpoint."""

import json
import os
import subprocess
import sys
import tomllib
from contextlib import suppress
from importlib.metadata import distribution, requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from ruamel.yaml import YAML

from tests.llama.server import NAME, ONE_LETTER, serve
from tests.pipeline.test_own_study import RECOGNISER
from tests.project import REPOSITORY, Scratch, questions_csv

pytestmark = pytest.mark.slow


def needed_by(requirement, found):
    """Adds to `found` each installed package, with each extra, that this requirement brings."""
    for extra in ("", *requirement.extras):
        if (key := (canonicalize_name(requirement.name), extra)) not in found:
            found.add(key)
            for other in map(Requirement, requires(requirement.name) or ()):
                if not other.marker or other.marker.evaluate({"extra": extra}):
                    needed_by(other, found)


def link_dependencies(venv):
    """Gives the environment the packages that pyproject.toml requires, and no others.

    They are links to those of this environment, since installing and compiling them takes a minute.
    """
    found = set()
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    for requirement in map(Requirement, project["dependencies"]):
        if not requirement.marker or requirement.marker.evaluate():
            needed_by(requirement, found)
    (packages,) = venv.glob("lib/python*/site-packages")
    for package in map(distribution, {name for name, _ in found}):
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            with suppress(FileExistsError):  # A namespace such as `google` has several owners.
                (packages / name).symlink_to(package.locate_file(name))
    (venv / "bin/dvc").write_text(f'#!/bin/sh\nexec "{venv}/bin/python" -m dvc "$@"\n')
    (venv / "bin/dvc").chmod(0o755)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    """An empty folder, with only the wheel's environment on the PATH."""
    tools = tmp_path_factory.mktemp("tools")
    venv, wheels = tools / "venv", tools / "wheels"
    path = f"{venv / 'bin'}{os.pathsep}{os.defpath}"
    user = Scratch(tmp_path_factory.mktemp("user"), PATH=path, PYTHONPATH="")
    subprocess.run([sys.executable, "-m", "build", "-w", "-o", wheels, REPOSITORY], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    link_dependencies(venv)
    # With no index, pip fails unless the linked packages meet every requirement of the wheel.
    pip = (sys.executable, "-m", "pip", "--python", venv)
    user.run(*pip, "install", "--no-index", *wheels.glob("*.whl"))
    assert not list(venv.glob("lib/*/site-packages/torch"))
    return user


def test_a_wheel_runs_the_main_job_in_an_empty_folder(user):
    (user.root / "bank.csv").write_text(questions_csv(1))
    project = Scratch(user.root / "study", PATH=user.env["PATH"], PYTHONPATH="")
    with serve(options=ONE_LETTER) as base_url:
        user.run(
            "medsway",
            "init",
            "study",
            "--model",
            NAME,
            "--base-url",
            base_url,
            "--data",
            "bank.csv",
        )
        assert f"model {NAME} at {base_url}: questions" in project.run("medsway", "doctor").stdout
        assert f"rollout_cues@{NAME}" in project.repro()
    assert "/1)" in project.tables()["cues/accuracy.md"]
    assert (project.root / "reports" / "report.html").is_file()
    assert "verified" in project.run("medsway", "audit", "--all", "--verify").stdout

    down = project.run("dvc", "repro", "rollout_cues").stdout
    assert "keeping its stored identity" in down
    assert "Running stage 'rollout" not in down


def test_the_example_study_is_planned_from_the_wheel(user):
    """It imports only what the wheel has. test_own_study.py runs it to the end."""
    (user.root / "four.csv").write_text(questions_csv(4))
    example = REPOSITORY / "examples" / "none_of_the_others.py"
    user.run("medsway", "init", "example", "--data", "four.csv", "--study", example)
    project = Scratch(user.root / "example", PATH=user.env["PATH"], PYTHONPATH="")
    params = YAML(typ="safe").load(project.root / "params.yaml")
    params["models"] = {"planted": {"engine": "simulated", "name": "planted.py"}}
    params["studies"]["none_of_the_others"]["models"] = ["planted"]
    project.write_params(params)
    (project.root / "planted.py").write_text(RECOGNISER)
    estimate = json.loads(project.run("medsway", "estimate", "--json").stdout)
    assert estimate["total"]["calls"] >= 2 * 4
