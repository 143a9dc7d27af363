"""The pipeline's own cost, with a simulated model in a scratch project."""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from ruamel.yaml import YAML

from benchmarks import peer
from benchmarks.timing import Clock, Contender
from medsway.config.scaffold import params_text
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step, read_manifest
from tests.project import Scratch, small_params

FULL_SIZE = {"models": 21, "trials": 87_000}
TRIALS_AN_ITEM = 11
OWN_WORK = {"models": 20, "items": 300}
SLOW_ENDPOINT = {"items": 30, "latency": 2.0, "concurrency": 4}
MODEL = """
from zlib import crc32
from medsway.core.records import Reply

REASONING = "The history and the findings fit one diagnosis better than they fit the others. " * 25

def reply(request):
    draw = crc32(request.messages[-1].content.encode(), SEED)
    if not (count := len(request.choices)):
        return f"<think>Case {draw}. {REASONING}</think>Answer: {'ABCD'[draw % 4]}"
    scores = tuple(-0.5 if index == draw % count else -3.0 for index in range(count))
    lengths = (1,) * count if request.mode == "continuations" else ()
    return Reply(logprobs=scores, choice_tokens=lengths)
"""
ABILITIES = ["letters", "continuations", "prefill", "raw"]


def _simulated(keys: Iterable[str], abilities: list[str]) -> dict[str, Any]:
    return {k: {"engine": "simulated", "name": f"{k}.py", "abilities": abilities} for k in keys}


def all_arms(count: int, abilities: list[str]) -> dict[str, Any]:
    params = small_params(_simulated((f"m{i}" for i in range(count)), abilities))
    del params["studies"]["cues"]["arms"]
    return params


@contextmanager
def scratch_project(params: Any, questions: int = 8) -> Iterator[Scratch]:
    mirror = os.environ.get("MEDSWAY_DATA_MIRROR")
    env = {"MEDSWAY_DATA_MIRROR": str(Path(mirror).resolve())} if mirror else {}
    files = {f"{key}.py": f"{MODEL}SEED = {i}\n" for i, key in enumerate(params["models"])}
    with tempfile.TemporaryDirectory() as folder:
        yield Scratch.create(Path(folder) / "made", params, questions, files, **env)


def _stage(project: Scratch, *steps: str) -> int:
    """Runs these in turn, and returns the highest peak of resident memory in MB."""
    peaks = []
    for step in steps:
        command = ["medsway", "stage", *step.split()]
        env = project.env | {"DVC_STAGE": step}  # Under DVC, a stage may do a later one's work too.
        process = subprocess.Popen(command, cwd=project.root, env=env, stdout=DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"the stage '{step}' failed")
        peaks.append(round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6))
    return max(peaks)


def _every_stage(trials: int, clock: Clock) -> dict[str, Any]:
    params = all_arms(FULL_SIZE["models"], abilities=[])
    stages = {
        "up to plan": ("identify", "prepare", "pull own", "cues own", "plan cues"),
        "ask": ("ask",),
        "rollout": [f"rollout cues/{model}" for model in params["models"]],
        "analyse": ("evaluate cues",),
        **{stage: (stage,) for stage in ("track", "compare", "report")},
    }
    with scratch_project(params, math.ceil(trials / TRIALS_AN_ITEM)) as project:
        once = Clock(1, clock.shared)
        runs = {name: Contender(partial(_stage, project, *steps)) for name, steps in stages.items()}
        samples, memory = once.race(runs)
        manifest = read_manifest(project.root, Step("rollout", "cues/m0"))
    return {
        "models": len(params["models"]),
        "trials": manifest.metrics["trials"],
        "seconds": sum(map(once.seconds, samples.values())),
        "peak_mb": max(memory.values()),
        "mb_by_stage": memory,
        **once.describe(samples, samples),
    }


def scaling(clock: Clock, scale: float) -> dict[str, Any]:
    """A tenth of the full size, and then all of it. Each reply has 2 KB of thinking."""
    sizes = (round(FULL_SIZE["trials"] * scale * part) for part in (0.1, 1))
    small, large = (_every_stage(trials, clock) for trials in sizes)
    return {"times_as_long": large["seconds"] / small["seconds"], "small": small, "large": large}


def own_work(scale: float) -> dict[str, Any]:
    params, items = all_arms(OWN_WORK["models"], ABILITIES), round(OWN_WORK["items"] * scale)
    script = Path(__file__).with_name("bare_steps.py")
    with scratch_project(params, items) as bare, scratch_project(params, items) as whole:
        runs = {"steps": partial(bare.run, sys.executable, script), "dvc repro": whole.repro}
        once = Clock(1, shared=True)
        samples, _ = once.race({name: Contender(run) for name, run in runs.items()})
        ids = [[number.id for number in DataFolder(p.root).numbers()] for p in (bare, whole)]
    return {
        "ratio": samples["steps"].cpu / samples["dvc repro"].cpu,
        "agrees": ids[0] == ids[1],
        **OWN_WORK | {"items": items},
        **once.describe(samples, samples),
    }


def endpoints(scale: float) -> dict[str, Any]:
    """In wall time on any machine. Each endpoint is a server of its own."""
    items, latency, concurrency = SLOW_ENDPOINT.values()
    with ExitStack() as stack:
        start = partial(peer.start, sys.executable, "stub_server.py", latency)
        ports = [stack.enter_context(start()).greeting for _ in range(8)]
        entry = {"engine": "openai", "name": "stub", "abilities": [], "concurrency": concurrency}
        models = [(f"m{p}", entry | {"base_url": f"http://127.0.0.1:{p}/v1"}) for p in ports]
        projects = {
            name: stack.enter_context(
                scratch_project(small_params(dict(some)), math.ceil(items * scale))
            )
            for name, some in {"one": models[:1], "eight": models}.items()
        }
        once = Clock(1, shared=False)
        samples, _ = once.race({name: Contender(one.repro) for name, one in projects.items()})
    return {
        "ratio": samples["one"].wall / samples["eight"].wall,
        **SLOW_ENDPOINT,
        **once.describe(samples, samples),
    }


def nothing_to_do(clock: Clock) -> dict[str, Any]:
    """The four studies of `quick`. Its models are simulated, so that the first run is short."""
    params = YAML(typ="safe").load(params_text(preset="quick"))
    params["models"] = _simulated(params["models"], ABILITIES)
    with scratch_project(params) as project:
        project.repro()
        samples, ran = clock.race({"dvc repro": Contender(project.repro)})
    if ran["dvc repro"]:
        raise SystemExit(f"a second `dvc repro` ran {sorted(ran['dvc repro'])}")
    return {
        "seconds": clock.seconds(samples["dvc repro"]),
        "models_by_study": {name: len(s["models"]) for name, s in params["studies"].items()},
        **clock.describe(samples, samples),
    }
