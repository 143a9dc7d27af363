"""Calls an application through a function of the project."""

import asyncio
import inspect
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from medsway.core.errors import MedswayError, line_in, nearest
from medsway.core.records import digest
from medsway.models.engines.python.settings import PythonSettings
from medsway.models.network.application import OUTPUTS, ApplicationEngine, Ask, Outputs
from medsway.models.network.diagnosis import Fault, diagnose
from medsway.models.network.endpoint import Endpoint
from medsway.models.network.responses import Response

_NOT_ORDINARY = (SystemExit, asyncio.CancelledError)
"""If the user's function raised these, they would end an event loop and not just one call."""

_loading = threading.Lock()
_adapter_folders: set[Path] = set()


class PythonEngine(ApplicationEngine):
    def __init__(self, entry: PythonSettings, root: Path) -> None:
        source = entry.source(root)
        super().__init__(Endpoint(entry), entry.input_names(source))
        self._file = (root / entry.own_python).resolve()
        for variable in entry.secrets:
            self.endpoint.secrets.expand(f"${variable}")
        try:
            with _loading:
                _put_first(self._file.parent)
                self._function = getattr(_run_file(self._file, source), entry.function_name)
        except (Exception, SystemExit) as error:
            self.endpoint.secrets.add_environment()
            cause = self.endpoint.secrets.redact_error(self._cause(error))
            raise MedswayError(f"{entry.own_python}: {cause}") from None
        # The file may have added to the environment, as with a .env file.
        self.endpoint.secrets.add_environment()

    @asynccontextmanager
    async def open_application(self) -> AsyncIterator[Ask]:
        yield self._ask

    async def _ask(self, inputs: dict[str, Any]) -> Outputs | Fault:
        inputs = {name: inputs[name] for name in self._input_names}
        try:
            given = await asyncio.wrap_future(_in_a_thread(lambda: self._function(**inputs)))
            if inspect.isawaitable(given):
                running = asyncio.run_coroutine_threadsafe(_awaited(given), _shared_loop())
                given = await asyncio.wrap_future(running)
        except Exception as error:
            return self._fault(error)
        outputs = given if isinstance(given, Mapping) else {"answer": given}
        for name in outputs:
            if name not in OUTPUTS:
                hint = nearest(str(name), OUTPUTS)
                return Fault("stop", f"it returns '{name}', which is no output; {hint}")
        return {"session": None, **outputs} if "session" in inputs else outputs

    def _fault(self, error: Exception) -> Fault:
        """The exception's fault: by its HTTP status if it has one, or else a billed retry."""
        response = getattr(error, "response", None)
        holder = error if response is None else response
        status = getattr(holder, "status_code", None) or getattr(holder, "status", None)
        if not (isinstance(status, int) and 400 <= status < 600):
            return Fault("retry", self._cause(error), charged=True)
        sent = getattr(holder, "headers", None) or {}
        headers = {name.lower(): value for name, value in sent.items()}
        return diagnose(Response(status, self._cause(error), headers), None, "the function's URL")

    def _cause(self, error: BaseException) -> str:
        place = f" in line {line}" if (line := line_in(self._file, error)) else ""
        return f"{type(error).__name__}{place}: {error}"


def _put_first(folder: Path) -> None:
    """Let a file import its neighbours, as Python does for a script.

    Two models' files may each have a `helper.py` beside them. So the other models' modules of the
    same names are unloaded, and their folders go behind this one in `sys.path`.
    """
    names = {path.stem for path in folder.iterdir()}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in names and _lies_in(_adapter_folders - {folder}, module):
            del sys.modules[name]
    _adapter_folders.add(folder)
    others = [str(other) for other in _adapter_folders - {folder}]
    sys.path[:] = [*(place for place in sys.path if place not in others), str(folder), *others]


def _lies_in(folders: set[Path], module: ModuleType) -> bool:
    """Whether the module is from one of the folders, and not from a virtual environment there."""
    file, top = getattr(module, "__file__", None), module.__name__.partition(".")[0]
    places = (place for folder in folders for place in (folder / top, folder / f"{top}.py"))
    return file is not None and any(Path(file).is_relative_to(place) for place in places)


def _run_file(file: Path, source: bytes) -> ModuleType:
    module = ModuleType(f"medsway_application_{digest(str(file))}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec"), module.__dict__)
    return module


def _in_a_thread(function: Callable[[], Any]) -> Future[Any]:
    """Run it in a daemon thread. In a pool, a call that hangs would block a worker and the exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except (*_NOT_ORDINARY, StopIteration) as error:
            future.set_exception(_ordinary(error))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


async def _awaited(given: Awaitable[Any]) -> Any:
    try:
        return await given
    except _NOT_ORDINARY as error:
        raise _ordinary(error) from None


def _ordinary(error: BaseException) -> Exception:
    return RuntimeError(repr(error)).with_traceback(error.__traceback__)


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    """The event loop of all calls, since an async client is bound to the first that it meets."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
