"""A Python function in the place of a model, to plant known effects and to time the pipeline."""

import runpy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec.structs import replace
from pydantic import Field

from medsway.core.errors import MedswayError, first_line, line_in
from medsway.core.records import Ability, Identity, Reply, Request, digest, storable, utc_now
from medsway.core.withholding import quoted
from medsway.models.base import Ledger, ModelEntry
from medsway.models.interrupts import check_interrupt

BATCH = 64


class SimulatedEngine:
    def __init__(self, root: Path, name: str, version: str) -> None:
        self._file, self._name, self._version = root / name, name, version
        with self._naming_the_line():
            function = runpy.run_path(str(self._file)).get("reply")
        if not callable(function):
            raise MedswayError(f"{name}: define a function reply(request)")
        self._function = function

    @contextmanager
    def _naming_the_line(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            place = f", line {line}" if (line := line_in(self._file, error)) else ""
            cause = f"{type(error).__name__}: {quoted(first_line(error))}"
            raise MedswayError(f"{self._name}{place}: {cause}") from None

    def answer(self, requests: Mapping[str, Request], ledger: Ledger) -> None:
        admitted = (
            (key, request) for key, request in requests.items() if ledger.admit(key, request)
        )
        while batch := list(islice(admitted, BATCH)):
            check_interrupt()
            now = utc_now()
            with self._naming_the_line():
                replies = {key: self._reply(request, now) for key, request in batch}
            ledger.deliver(replies)

    def _reply(self, request: Request, now: str) -> Reply:
        given = self._function(request)
        reply = Reply(given) if isinstance(given, str) else given
        if not isinstance(reply, Reply):
            raise TypeError(f"reply(request) returned {type(given).__name__}, and not text")
        return replace(
            reply,
            text=storable(reply.text),
            version=reply.version or self._version,
            time=reply.time or now,
        )


class SimulatedEntry(ModelEntry):
    """`name` is a Python file whose `reply(request)` returns the text or a `Reply`."""

    engine: Literal["simulated"] = Field(description="A Python function in the place of a model.")
    abilities: list[Ability] = Field([], description="What the function can do besides writing.")

    @property
    def own_python(self) -> str:
        return self.name

    def describe(self, root: Path) -> Identity:
        file = root / self.name
        if not file.is_file():
            raise MedswayError(f"there is no file '{self.name}' for the simulated model")
        facts = {"source": digest(file.read_bytes())}
        return Identity("simulated", "local", self.name, "exact", facts, tuple(self.abilities))

    def open(self, root: Path, identity: Identity) -> SimulatedEngine:
        return SimulatedEngine(root, self.name, f"{self.name}@{identity.facts['source'][:12]}")
