"""Timing that knows when another process got in the way."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import psutil

QUIET = 0.2
"""The most cores that other processes may use during a sample that counts as undisturbed."""


@dataclass(frozen=True)
class Sample:
    wall: float
    cpu: float
    other_cores: float
    """What the rest of the machine used meanwhile."""


def _machine_seconds() -> float:
    times = psutil.cpu_times()
    return float(sum(times) - times.idle - getattr(times, "iowait", 0))


def _seconds(process: psutil.Process) -> float:
    """Its own and those of the children that it has waited for."""
    return float(sum(process.cpu_times()[:4]))


@dataclass(frozen=True)
class Contender:
    run: Callable[[], Any]
    pid: int | None = None
    """The process that does the work, if not this one."""
    helper: int | None = None
    """A process that is part of the set-up, and so no disturbance."""

    def time(self) -> tuple[Sample, Any]:
        def read() -> list[float]:
            helper = _seconds(psutil.Process(self.helper)) if self.helper else 0
            own = _seconds(psutil.Process(self.pid))
            return [time.perf_counter(), own, helper, _machine_seconds()]

        before, output, after = read(), self.run(), read()
        wall, cpu, helper, machine = (b - a for a, b in zip(before, after, strict=True))
        others = max(0.0, machine - cpu - helper) / wall
        return Sample(round(wall, 4), round(cpu, 3), round(others, 2)), output


@dataclass(frozen=True)
class Clock:
    """Takes the best of several rounds, in wall time or, on a shared machine, in CPU time."""

    rounds: int
    shared: bool

    def seconds(self, sample: Sample) -> float:
        return sample.cpu if self.shared else sample.wall

    def race(self, contenders: Mapping[str, Contender]) -> tuple[dict[str, Sample], dict[str, Any]]:
        """Contenders take turns. Returns the best sample and the last output of each."""
        best: dict[str, Sample] = {}
        outputs: dict[str, Any] = {}
        for _ in range(self.rounds):
            for name, contender in contenders.items():
                sample, outputs[name] = contender.time()
                best[name] = min(best.get(name, sample), sample, key=self.seconds)
        return best, outputs

    def fastest(self, ways: Mapping[Any, Callable[[Any], Any]], work: Any, pid: int | None) -> Any:
        """Which of a peer's settings does a little of the work soonest."""
        runs = {name: Contender(partial(way, work), pid) for name, way in ways.items()}
        return min(runs, key=lambda name: self.seconds(runs[name].time()[0]))

    def describe(self, samples: Mapping[str, Sample], compared: Iterable[str]) -> dict[str, Any]:
        return {
            "clock": "cpu" if self.shared else "wall",
            "rounds": self.rounds,
            "disturbed": any(samples[name].other_cores > QUIET for name in compared),
            "samples": {name: vars(sample) for name, sample in samples.items()},
        }
