"""Runs two passes of the model side by side, each on half of a processor's threads.

Only the large products gain from more threads. Attention and the small steps between the products
take as long on two threads as on one, so it is faster to give each thread a pass of its own.
"""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

_In = TypeVar("_In")
_Out = TypeVar("_Out")
_MOST_THREADS = 8
"""Each pass reads all the weights. With more threads than this, memory may not keep up with two."""


def lane_count(device: torch.device) -> int:
    threads = torch.get_num_threads()
    return 2 if device.type == "cpu" and threads % 2 == 0 and threads <= _MOST_THREADS else 1


def side_by_side(
    work: Callable[[_In], _Out], items: Iterable[_In], lanes: int
) -> Generator[_Out, None, None]:
    """The results in order. The work on an item starts no sooner than that on the one before."""
    if lanes == 1:
        yield from map(work, items)
        return
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(lanes, "lane", torch.set_num_threads, (threads // lanes,)) as pool:
            yield from pool.map(work, items)
    finally:
        # A new thread takes the number that any thread set last.
        torch.set_num_threads(threads)
