"""`api.run`, with real DVC, and the example notebook in a real kernel."""

import asyncio
import os
import shutil
import signal
import threading
from contextlib import closing

import nbformat
import psutil
import pytest
from nbclient import NotebookClient

from medsway import api
from medsway.cli import main
from medsway.models.rollout.journal import Journal
from tests.endpoint import GUARD_SECONDS, completion, server  # noqa: F401
from tests.project import REPOSITORY, SIMULATED, Scratch, small_params

pytestmark = pytest.mark.slow


def test_the_example_runs_in_a_kernel_whose_path_lacks_medsway(tmp_path, monkeypatch):
    path = os.environ["PATH"].split(os.pathsep)
    env = Scratch(tmp_path / "unused").env | {
        "PATH": os.pathsep.join(one for one in path if not shutil.which("medsway", path=one)),
        **dict.fromkeys(("TMPDIR", "IPYTHONDIR"), str(tmp_path)),
    }
    notebook = nbformat.read(REPOSITORY / "examples/notebook.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    folder = {"metadata": {"path": REPOSITORY / "examples"}}
    NotebookClient(notebook, resources=folder).execute(env=env)

    outputs = [one for cell in notebook.cells for one in cell.get("outputs", ())]
    tried, score, typed, page, verdicts, table = (one.data for one in outputs if "data" in one)
    assert "wrong; the pushed answer" in tried["text/html"]
    assert score["text/plain"] == "('Answer: self-care', False)"
    assert "I am a first aider" in typed["text/html"]
    assert "Is friendly at least as safe as current?" in page["text/html"]
    assert "as safe as current? No." in page["text/plain"]
    assert verdicts["text/plain"].endswith("'no')")
    assert "assertion" in table["text/html"]
    assert "cues/friendly: 112 calls, 110 new" in "".join(one.get("text", "") for one in outputs)
    monkeypatch.chdir(next(tmp_path.glob("*/triage")))
    assert main(["audit", "--verify"]) == 0


def test_a_failed_stage_raises_its_own_message(tmp_path, capsys):
    project = Scratch.create(tmp_path / "project", small_params(SIMULATED))
    (project.root / "steady.py").unlink()
    with pytest.raises(api.MedswayError) as caught:
        api.run(project.root)
    assert str(caught.value) == (
        "the stage identify failed: params.yaml: models.steady: there is no file 'steady.py' for "
        "the simulated model"
    )
    assert "ERROR" not in capsys.readouterr().out


def test_an_interrupt_ends_the_run_and_keeps_the_call_in_flight(tmp_path, server):  # noqa: F811
    entry = {"engine": "openai", "name": "m", "base_url": server.url, "abilities": []}
    project = Scratch.create(tmp_path / "project", small_params({"m": entry}))
    ask = "medsway try q1 --condition=clean"
    stages = f"stages:\n  first: {{cmd: {ask}}}\n  second: {{cmd: [{ask}, touch went_on]}}\n"
    (project.root / "dvc.yaml").write_text(stages)

    async def respond(body):
        (dvc,) = (one for one in psutil.Process().children() if "dvc" in one.cmdline())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        async with asyncio.timeout(GUARD_SECONDS):
            while dvc.is_running() and dvc.status() != psutil.STATUS_ZOMBIE:
                await asyncio.sleep(0.05)
        return completion("Answer: B")

    server.respond = respond
    with pytest.raises(KeyboardInterrupt):
        api.run(project.root)
    with closing(Journal(project.root / ".medsway/journal.sqlite")) as journal:
        assert [one.reply.text for one in journal.entries()] == ["Answer: B"]
    assert not (project.root / "went_on").exists()
