"""How long people wait for a command, in units of the time it takes to import pandas and MLflow.

A row is a function that sets a project up, which is not timed, and returns the work that is.
"""

import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import peer
from benchmarks.pipeline import all_arms, scratch_project
from benchmarks.timing import Clock, Contender
from medsway.cli import ERROR
from tests.pipeline.test_grader import ASSISTANT, JUDGE, STUDY
from tests.project import REPOSITORY, SIMULATED, Scratch, small_params

UNIT = (sys.executable, "-c", "import pandas, mlflow")
Work = Callable[[], Any]
_STAGES = """
import sys
sys.path.append(sys.argv[1])
from tests.project import run_analyses
run_analyses(*sys.argv[2:])
"""


def _staged(project: Scratch, *afterwards: str) -> Scratch:
    """Runs it up to `track` in one process, which is far quicker than DVC."""
    project.run(sys.executable, "-c", _STAGES, REPOSITORY, *afterwards)
    return project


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

    def file(self, name: str) -> Path:
        """A path that is free, outside every project."""
        return Path(self._stack.enter_context(TemporaryDirectory())) / name

    def copy(self, project: Scratch) -> Scratch:
        return project.copy(self.file("copy"))

    @cached_property
    def crowd(self) -> Scratch:
        """30 models by 12 questions, ready for `compare`."""
        return _staged(self.new(all_arms(30, []), 12))

    @cached_property
    def long(self) -> Scratch:
        """Two models with 2,200 trials each, a decision between them, and the report."""
        decision = {"decision": {"candidate": "m1", "baseline": "m0"}}
        return _staged(self.new(all_arms(2, []) | decision, 200), "compare", "report")


SetUp = Callable[[Projects], Work]
TARGETS: dict[str, float | None] = {}
"""The most units that each row may take. A row with none is only reported."""
_SET_UPS: dict[str, SetUp] = {}


def row(target: float | None = None) -> Callable[[SetUp], SetUp]:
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


@row(target=2)
def freeze(projects: Projects) -> Work:
    return medsway(projects.finished, "freeze", projects.file("evidence.zip"))


@row(target=7)
def compare_30_models(projects: Projects) -> Work:
    return medsway(projects.copy(projects.crowd), "stage", "compare")


@row(target=7)
def freeze_30_models(projects: Projects) -> Work:
    project = projects.copy(projects.crowd)
    for stage in ("compare", "report"):
        project.run("medsway", "stage", stage)
    return medsway(project, "freeze", projects.file("evidence.zip"))


@row()
def analyse(projects: Projects) -> Work:
    return medsway(projects.copy(projects.long), "stage", "analyse", "cues/m0")


@row()
def report(projects: Projects) -> Work:
    return medsway(projects.copy(projects.long), "stage", "report")


@row()
def audit_trail(projects: Projects) -> Work:
    return medsway(projects.long, "audit", "cues/m0/clean/own/clean/accuracy")


@row()
def audit_verify(projects: Projects) -> Work:
    return medsway(projects.long, "audit", "--verify")


@row()
def diff(projects: Projects) -> Work:
    return medsway(projects.long, "diff", projects.copy(projects.long).root)


@row()
def gate(projects: Projects) -> Work:
    def decide() -> None:
        done = project.run("medsway", "gate", check=False)
        assert done.returncode != ERROR, done.stdout

    project = projects.copy(projects.long)
    return decide


@row()
def review(projects: Projects) -> Work:
    return medsway(projects.long, "review", projects.file("review.csv"))


@row()
def drift(projects: Projects) -> Work:
    project = projects.new(small_params({"known": SIMULATED["steady"]}), 200)
    project.run("medsway", "drift", "known", "--approve")
    return medsway(project, "drift", "known")


@row()
def labels(projects: Projects) -> Work:
    """1,500 replies in prose, which a grader has read."""
    levels = ["home", "GP", "emergency"]
    params = {
        "models": {key: {"engine": "simulated", "name": f"{key}.py"} for key in ("m", "judge")},
        "datasets": {"own": {"path": "cases.csv", "levels": levels, "grader": "judge"}},
        "studies": {"triage": {"file": "triage.py", "models": ["m"], "datasets": ["own"]}},
    }
    cases = "question,level\n" + "".join(f"Crushing pain {n},emergency\n" for n in range(500))
    files = {"cases.csv": cases, "triage.py": STUDY, "m.py": ASSISTANT, "judge.py": JUDGE}
    project = _staged(Scratch.create(projects.file("graded"), params, files=files), "compare")
    return medsway(project, "labels", projects.file("labels.csv"))


@row()
def unread(projects: Projects) -> Work:
    return medsway(projects.long, "unread", projects.file("unread.csv"))


@row()
def purge(projects: Projects) -> Work:
    return medsway(projects.copy(projects.long), "purge", "own", "--yes")


@row()
def api_frames(projects: Projects) -> Work:
    calls = "api.numbers(), api.verdicts('cues', 'm0'), api.replies('cues', 'm0')"
    return partial(projects.long.run, sys.executable, "-c", f"from medsway import api; {calls}")


def _estimate(projects: Projects, model: dict[str, Any]) -> Work:
    params = small_params({"m": model})
    params["studies"] = {name: {"models": ["m"], "sets": ["own"]} for name in ("cues", "pushback")}
    return medsway(projects.new(params, 10_000), "estimate", "--margin", 0.05)


@row(target=4)
def estimate_on_an_endpoint(projects: Projects) -> Work:
    return _estimate(projects, projects.endpoint)


@row(target=4)
def estimate_embedded(projects: Projects) -> Work:
    from tests.models.embedded import tiny

    folder = projects.small().root / "weights"
    tiny.save(folder)
    return _estimate(projects, {"engine": "embedded", "name": str(folder)})


@row(target=2)
def estimate_after_a_run(projects: Projects) -> Work:
    return medsway(projects.finished, "estimate")


@row(target=2)
def check_10000_questions(projects: Projects) -> Work:
    project = projects.new(small_params({"stub": projects.endpoint}), 10_000)
    return medsway(project, "check", "questions.csv")
