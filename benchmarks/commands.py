"""How long people wait for a command, in units of the time it takes to import pandas and MLflow.

A row is a function that sets a project up, which is not timed, and returns the work that is.
"""

import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any

from benchmarks import peer
from benchmarks.pipeline import scratch_project
from benchmarks.timing import Clock, Contender
from tests.project import Scratch, small_params

UNIT = (sys.executable, "-c", "import pandas, mlflow")
Work = Callable[[], Any]


class Projects:
    """Scratch projects, which last as long as the stack."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack

    def new(self, params: Any, questions: int) -> Scratch:
        return self._stack.enter_context(scratch_project(params, questions))

    @cached_property
    def endpoint(self) -> dict[str, Any]:
        """The entry of a model that answers at once."""
        port = self._stack.enter_context(peer.start(sys.executable, "stub_server.py", 0)).greeting
        url = f"http://127.0.0.1:{port}/v1"
        return {"engine": "openai", "name": "stub", "abilities": [], "base_url": url}

    def small(self) -> Scratch:
        """20 questions for the instant endpoint."""
        return self.new(small_params({"stub": self.endpoint}), 20)

    @cached_property
    def finished(self) -> Scratch:
        """The small project, run and committed. Rows share it, so none may change its results."""
        project = self.small()
        project.repro()
        project.commit()
        return project


SetUp = Callable[[Projects], Work]
TARGETS: dict[str, float] = {}
"""The most units that each row may take."""
_SET_UPS: dict[str, SetUp] = {}


def row(target: float) -> Callable[[SetUp], SetUp]:
    def register(set_up: SetUp) -> SetUp:
        TARGETS[set_up.__name__], _SET_UPS[set_up.__name__] = target, set_up
        return set_up

    return register


def medsway(project: Scratch, *arguments: object) -> Work:
    return partial(project.run, "medsway", *arguments)


def measure(name: str, projects: Projects, clock: Clock) -> dict[str, Any]:
    """Each round has its own set-up. The unit is the quicker of one before and one after."""
    unit = Contender(partial(subprocess.run, UNIT, check=True, capture_output=True))
    units, commands = [], []
    for _ in range(clock.rounds):
        work = Contender(_SET_UPS[name](projects))
        before, command, after = (contender.time()[0] for contender in (unit, work, unit))
        units += [before, after]
        commands.append(command)
    best = {"command": min(commands, key=clock.seconds), "unit": min(units, key=clock.seconds)}
    return {
        "ratio": clock.seconds(best["command"]) / clock.seconds(best["unit"]),
        **clock.describe(best, best),
    }


@row(target=7)
def first_repro(projects: Projects) -> Work:
    return projects.small().repro


@row(target=2.5)
def second_repro(projects: Projects) -> Work:
    return projects.finished.repro


@row(target=2)
def try_one_of_10_000(projects: Projects) -> Work:
    project = projects.new(small_params({"stub": projects.endpoint}), 10_000)
    return medsway(project, "try", "q9999")


@row(target=8)
def first_api_run(projects: Projects) -> Work:
    """A first `dvc repro`, and a unit for Python to start and to read the conclusions."""
    script = "from medsway import api; api.run()._repr_html_()"
    return partial(projects.small().run, sys.executable, "-c", script)
