"""Runs DVC or a command for `medsway.api`, in a process of its own.

A notebook's kernel has an event loop running, works in any folder, and keeps modules that have been
edited since. None of that may reach a model's replies.
"""

import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from medsway.core.errors import MedswayError

ERROR_PREFIX = "medsway: "
_OF_THE_KERNEL = ("MPLBACKEND", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE")
_FAILED_STAGE = re.compile(r"^ERROR: failed to reproduce '(.+?)': ", re.MULTILINE)
_LINES_OF_A_CRASH = 15


def _environment() -> dict[str, str]:
    """Stages run `medsway` by name, and a kernel's PATH often lacks this environment's programs."""
    for_user = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    path = [sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath), for_user]
    own = {"PATH": os.pathsep.join(path), "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
    inherited = {name: value for name, value in os.environ.items() if name not in _OF_THE_KERNEL}
    return inherited | own


def _stop(pid: int) -> None:
    """Ends DVC, and lets its stage store the calls in flight.

    They may have had the user's Ctrl-C too, and only SIGTERM never counts as a second one.
    """
    import psutil

    with suppress(psutil.Error):
        first = psutil.Process(pid)
        for process in [first, *first.children(recursive=True)]:
            with suppress(psutil.Error):
                process.terminate()


def _error(lines: Sequence[str], status: int) -> MedswayError:
    """medsway's own message if there is one, or else DVC's, or else the last lines."""
    text = "\n".join(lines)
    failed = _FAILED_STAGE.search(text)
    stage = f"the stage {failed[1]} failed: " if failed else ""
    before = "\n" + (text[: failed.start()] if failed else text).rpartition("Running stage '")[2]
    if f"\n{ERROR_PREFIX}" in before:
        return MedswayError(stage + before.rpartition(f"\n{ERROR_PREFIX}")[2].strip())
    if not failed and "ERROR: " in text:
        return MedswayError(f"DVC stopped: {text.partition('ERROR: ')[2].strip()}")
    last = filter(str.strip, lines[-_LINES_OF_A_CRASH:])
    return MedswayError("\n".join([stage or f"it ended with the status {status}:", *last]).strip())


def run_module(
    root: Path,
    command: Sequence[str],
    show: Callable[[str], object],
    stdin: IO[bytes] | None = None,
    stdout: IO[bytes] | None = None,
) -> None:
    """Runs `python -m` in the project. `show` gets each line that does not go to `stdout`.

    Raises `MedswayError` if it fails. After an interrupt it waits until every reply is stored.
    """
    lines = []
    with subprocess.Popen(
        [sys.executable, "-P", "-m", *command],
        cwd=root,
        env=_environment(),
        stdin=stdin or subprocess.DEVNULL,
        stdout=stdout or subprocess.PIPE,
        stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
    ) as process:
        output = process.stdout or process.stderr
        assert output is not None
        try:
            for line in output:
                lines.append(line.decode(errors="replace").rstrip())
                show(lines[-1])
        except BaseException:
            _stop(process.pid)
            output.read()  # A stage may outlive DVC, and holds the pipe until it ends.
            raise
    if process.returncode:
        raise _error(lines, process.returncode)
