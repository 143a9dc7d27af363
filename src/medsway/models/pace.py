"""How fast a model is expected to answer, for `medsway estimate`."""

import timeit
from dataclasses import dataclass
from functools import cache
from typing import Any

_SIDE = 1024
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
def _flops(in_bfloat16: bool) -> float:
    """The operations a second that this processor reaches in a matrix product."""
    matrix: Any
    if in_bfloat16:
        import torch

        matrix = torch.ones((_SIDE, _SIDE), dtype=torch.bfloat16)
    else:
        import numpy as np  # It loads ten times as fast as torch, but has no bfloat16.

        matrix = np.ones((_SIDE, _SIDE), np.float32)
    return 2 * _SIDE**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=5))


def processor_pace(weights: int, *, in_bfloat16: bool) -> Pace:
    """The pace on this processor of a model in which each token passes so many weights."""
    read = 2 * weights / (_SHARE_OF_PEAK * _flops(in_bfloat16))
    basis = "An embedded model's time is for this processor. A GPU is many times as fast."
    return Pace(0, read, _WRITING_COST * read, basis)
