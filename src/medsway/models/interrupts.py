"""Passes Ctrl-C on to work in any thread. Python itself tells only the main thread.

SIGTERM, as when a job is cancelled, counts as a first Ctrl-C. It never counts as a second, which
would drop the calls in flight: a runner may send it twice, or after a SIGINT.
"""

import os
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress

_WATCH_SECONDS = 0.1

_interrupted = threading.Event()
"""Set from a Ctrl-C until the worker threads have stopped."""
_thread_listeners: set[Callable[[], object]] = set()
"""What the worker threads want called at a Ctrl-C."""


class _SignalRouter:
    """Sends SIGINT and SIGTERM to the main thread's innermost listener."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[], object]] = []
        self._is_stopping = False

    @contextmanager
    def sent_to(self, listener: Callable[[], object], *signals: int) -> Iterator[None]:
        with ExitStack() as stack:
            is_outermost = not self._listeners
            if is_outermost:
                self._is_stopping = False
            self._listeners.append(listener)
            stack.callback(self._listeners.pop)
            for number in signals:
                stack.callback(signal.signal, number, signal.signal(number, self._handle))
            if is_outermost and "DVC_STAGE" in os.environ:
                stack.enter_context(_ending_with_dvc())
            yield

    def _handle(self, number: int, _: object) -> None:
        was_stopping, self._is_stopping = self._is_stopping, True
        if number == signal.SIGINT or not was_stopping:
            self._listeners[-1]()


_router = _SignalRouter()


@contextmanager
def _ending_with_dvc() -> Iterator[None]:
    """Sends this process a SIGTERM when the DVC that started it is gone.

    DVC dies of a SIGTERM without passing it on, and its stage would go on paying.
    """
    import psutil  # Only a stage needs it.

    # DVC's child may be a shell that waits for this process, as Debian's /bin/sh does, and such a
    # shell outlives DVC. Every process between DVC and this one has the stage's name.
    child, stage = psutil.Process(), os.environ["DVC_STAGE"]
    with suppress(psutil.Error):
        while (parent := child.parent()) and parent.environ().get("DVC_STAGE") == stage:
            child = parent
    dvc_pid, is_over = child.ppid(), threading.Event()

    def is_orphan() -> bool:
        try:
            return bool(child.ppid() != dvc_pid)
        except psutil.NoSuchProcess:
            return True

    def watch() -> None:
        while not is_over.wait(_WATCH_SECONDS):
            if is_orphan():
                os.kill(os.getpid(), signal.SIGTERM)
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Makes SIGTERM raise `KeyboardInterrupt`, unless an inner block handles it."""

    def interrupt() -> None:
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    with _router.sent_to(interrupt, signal.SIGTERM) if is_main else nullcontext():
        yield


def check_interrupt() -> None:
    """Raises `KeyboardInterrupt` after a Ctrl-C. Worker threads call it between pieces of work."""
    if _interrupted.is_set():
        raise KeyboardInterrupt


@contextmanager
def _on_interrupt(listener: Callable[[], object]) -> Iterator[None]:
    if threading.current_thread() is threading.main_thread():
        with _router.sent_to(listener, signal.SIGINT, signal.SIGTERM):
            yield
        return
    _thread_listeners.add(listener)
    try:
        check_interrupt()
        yield
    finally:
        _thread_listeners.discard(listener)


@contextmanager
def catching_interrupts(handler: Callable[[], object]) -> Iterator[None]:
    """Each Ctrl-C calls `handler` in the running event loop, and raises nothing."""
    import asyncio  # Every command loads this module, and few need a loop.

    loop = asyncio.get_running_loop()
    with _on_interrupt(lambda: loop.call_soon_threadsafe(handler)):
        yield


def run_until_interrupted(work: Callable[[], Awaitable[None]]) -> None:
    """Runs the work in any thread. Ctrl-C cancels it and then raises `KeyboardInterrupt`."""
    import asyncio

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
    """Passes Ctrl-C on to the worker threads, and raises it here once they have all stopped."""

    def relay() -> None:
        _interrupted.set()
        for listener in list(_thread_listeners):
            with suppress(RuntimeError):  # Its event loop has just ended.
                listener()

    try:
        with _on_interrupt(relay):
            yield
        check_interrupt()
    finally:
        _interrupted.clear()
