"""A real llama-server on loopback. Import the `llama_server` fixture, or use `serve`."""

import http.client
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.project import lacking

TOOLS = Path(os.environ.get("MEDSWAY_TOOLS") or Path(__file__).resolve().parents[2] / ".tools")
PROGRAM = TOOLS / "llama" / "bin" / "llama-server"
WEIGHTS = TOOLS / "smollm2-135m-Q8_0.gguf"
OTHER_WEIGHTS = TOOLS / "smollm2-135m-Q4_0.gguf"
NAME = "smollm2"
START_SECONDS = 120
ONE_LETTER = ("--grammar", "root ::= [A-D]")
"""Options that keep written answers short. conda-forge's build writes about 30 tokens a second."""


def require_llama():
    if not all(path.is_file() for path in (PROGRAM, WEIGHTS, OTHER_WEIGHTS)):
        lacking("needs llama-server and its weights: run tests/llama/setup.sh")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _healthy(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError):
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        finally:
            connection.close()
    return False


@contextmanager
def serve(weights=WEIGHTS, port=None, options=()):
    """Yields the base URL of a server that offers `weights` as `NAME`. Later options win.

    Given a folder, it is a router, which offers each file under its own name.
    """
    require_llama()
    port = port or free_port()
    offered = (
        ["--models-dir", weights] if weights.is_dir() else ["--model", weights, "--alias", NAME]
    )
    command = [PROGRAM, *offered, "--host", "127.0.0.1"]
    # One thread: ggml's threads spin, so two are slower than one as soon as a core is busy.
    command += ["--port", str(port), "--threads", "1", "--ctx-size", "4096", "--parallel", "1"]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([*command, *options], stdout=log, stderr=log, process_group=0)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _healthy(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    pytest.fail(f"llama-server did not start:\n{log.read()[-2000:]}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # A router has children.
            process.wait()


@pytest.fixture(scope="module")
def llama_server():
    with serve() as base_url:
        yield base_url
