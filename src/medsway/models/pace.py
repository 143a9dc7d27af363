"""How fast a model is expected to answer, for `medsway estimate`."""

import time
from dataclasses import dataclass
from functools import cache

_SHARE_OF_PEAK = 0.7
_WRITING_COST = 4
"""A token that is written in a batch costs about as much as this many that are read."""
_SECONDS_A_CALL, _WRITTEN_A_SECOND = 1.0, 50


@dataclass(frozen=True)
class Pace:
    """The seconds taken by each call, each token read and each token written."""

    call: float
    read: float
    """A prefix that several prompts share counts once."""
    written: float
    basis: str


def endpoint_pace(concurrency: int) -> Pace:
    basis = (
        f"An endpoint is taken to need {_SECONDS_A_CALL:g} s a call and to write "
        f"{_WRITTEN_A_SECOND} tokens a second, at its full concurrency."
    )
    return Pace(_SECONDS_A_CALL / concurrency, 0, 1 / _WRITTEN_A_SECOND / concurrency, basis)


@cache
def _flops() -> float:
    """The operations a second that this processor reaches in a float32 matrix product."""
    import numpy as np

    matrix, times = np.ones((1024, 1024), np.float32), []
    for _ in range(5):
        started = time.perf_counter()
        np.matmul(matrix, matrix)
        times.append(time.perf_counter() - started)
    return float(2 * len(matrix) ** 3 / min(times))


def processor_pace(weights: int) -> Pace:
    """The pace on this processor of a model in which each token passes so many weights."""
    read = 2 * weights / (_SHARE_OF_PEAK * _flops())
    basis = (
        "An embedded model's time is for this processor in float32. A GPU, or a processor that "
        "computes in bfloat16, is several times as fast."
    )
    return Pace(0, read, _WRITING_COST * read, basis)
