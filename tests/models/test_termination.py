"""SIGTERM to a real `dvc repro`, as when a job is cancelled."""

import os
import signal
import subprocess
from contextlib import suppress

import pytest

from medsway.cli import main
from tests.endpoint import server, spent  # noqa: F401
from tests.models.rollout.test_interruptions import hold_calls, wait_until
from tests.pipeline.in_process import InProcess
from tests.project import small_params

# DVC runs `$SHELL -c COMMAND`. Bash becomes the command; Debian's /bin/sh starts it and waits.
REPLACED_SHELL = "#!/bin/sh\nexec $2\n"
WAITING_SHELL = "#!/bin/sh\n$2\nexit $?\n"


def test_any_command_takes_it_as_ctrl_c(monkeypatch):
    before = signal.getsignal(signal.SIGTERM)
    monkeypatch.setattr(
        "medsway.commands.doctor.run", lambda _: signal.raise_signal(signal.SIGTERM)
    )
    assert main(["doctor"]) == 130
    assert signal.getsignal(signal.SIGTERM) is before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("send", "shell"),
    [(os.kill, REPLACED_SHELL), (os.kill, WAITING_SHELL), (os.killpg, WAITING_SHELL)],
    ids=["to DVC alone", "to DVC alone, with a shell between", "to its group"],
)
def test_it_keeps_the_calls_in_flight_and_makes_no_more(server, tmp_path, send, shell):  # noqa: F811
    (tmp_path / "shell").write_text(shell)
    (tmp_path / "shell").chmod(0o755)
    # If the stage never hears the signal, its calls time out once and the test fails.
    limits = {"concurrency": 4, "timeout": 60, "retries": 0}
    model = {"engine": "openai", "name": "m", "base_url": server.url, **limits}
    project = InProcess.create(tmp_path / "project", small_params({"m": model}))
    project.repro("plan")
    released = hold_calls(server, after=1)
    with subprocess.Popen(
        ["dvc", "repro", "--single-item", "rollout_cues@m"],
        cwd=project.root,
        env=project.env | {"SHELL": str(tmp_path / "shell")},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as dvc:
        try:
            wait_until(lambda: len(server.bodies) == 5, dvc)
            send(dvc.pid, signal.SIGTERM)
            assert any("Waiting for the 4 calls in flight" in line for line in dvc.stderr)
            os.killpg(dvc.pid, signal.SIGTERM)  # A second one drops nothing.
            released.append(True)
            assert "every reply that arrived is kept" in dvc.stderr.read()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(dvc.pid, signal.SIGKILL)
    assert (len(server.bodies), spent(project.root / ".medsway").tokens) == (5, 5 * 15)
