"""Does one piece of work on a second processor, while this process gets on with the rest."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

T = TypeVar("T")


def _can_fork() -> bool:
    """Forking is unsafe beside other threads, and on other systems."""
    return (
        sys.platform == "linux"
        and threading.active_count() == 1
        and len(os.sched_getaffinity(0)) > 1
    )


@contextmanager
def meanwhile(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Starts `work`, which must change nothing, and gives a function that waits for its result.

    If no second process delivers one, that function does the work here, and so raises its errors.
    """
    if not _can_fork():
        yield work
        return
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def deliver() -> None:
        receiver.close()
        with suppress(BaseException):
            sender.send(work())

    def result() -> T:
        with suppress(EOFError, OSError):
            found: T = receiver.recv()
            return found
        return work()

    process = multiprocessing.get_context("fork").Process(target=deliver)
    with sender, suppress(OSError):
        process.start()
    try:
        yield result
    finally:
        receiver.close()
        if process.pid:
            process.kill()
            process.join()
