"""Ctrl-C for work in any thread. Python itself tells only the main one."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

_pressed = threading.Event()
_listeners: set[Callable[[], object]] = set()


def check_interrupt() -> None:
    """Call between pieces of work that may run outside the main thread."""
    if _pressed.is_set():
        raise KeyboardInterrupt


@contextmanager
def _on_interrupt(listener: Callable[[], object]) -> Iterator[None]:
    if threading.current_thread() is threading.main_thread():
        before = signal.signal(signal.SIGINT, lambda *_: listener())
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)
        return
    _listeners.add(listener)
    try:
        check_interrupt()
        yield
    finally:
        _listeners.discard(listener)


@contextmanager
def catching_interrupts(handler: Callable[[], object]) -> Iterator[None]:
    """Each Ctrl-C calls `handler` in the running event loop, and raises nothing."""
    loop = asyncio.get_running_loop()
    with _on_interrupt(lambda: loop.call_soon_threadsafe(handler)):
        yield


def run_until_interrupted(work: Callable[[], Awaitable[None]]) -> None:
    """As `asyncio.run` does in the main thread: Ctrl-C cancels the work, and is then raised."""

    async def cancellable() -> None:
        task = asyncio.ensure_future(work())
        with catching_interrupts(task.cancel):
            await task

    try:
        asyncio.run(cancellable())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


@contextmanager
def relaying_interrupts() -> Iterator[None]:
    """For a main thread that waits for others. Ctrl-C is raised once they have all stopped."""

    def relay() -> None:
        _pressed.set()
        for listener in list(_listeners):
            with suppress(RuntimeError):  # Its event loop has just ended.
                listener()

    try:
        with _on_interrupt(relay):
            yield
        check_interrupt()
    finally:
        _pressed.clear()
