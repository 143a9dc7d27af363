import subprocess
import sys

import pytest

from medsway.cli import main

HEAVY = {"datasets", "dvc", "mlflow", "numpy", "openai", "pandas", "pyarrow", "scipy", "torch"}


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_help_imports_nothing_heavy():
    unneeded = {*HEAVY, "pydantic", "msgspec"}
    assert not imported_by("from medsway.cli import parser; parser()") & unneeded


def test_the_stages_that_always_run_import_nothing_heavy():
    assert not imported_by("from medsway.pipeline.stages import identify, prepare, track") & HEAVY


@pytest.mark.parametrize("command", [["audit", "--all"], ["ui"], ["doctor"], ["stage", "track"]])
def test_outside_a_project_there_is_one_clear_error(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    assert main(command) == 2
    assert "no params.yaml" in capsys.readouterr().err
