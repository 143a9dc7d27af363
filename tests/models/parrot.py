"""A whole engine in one module. It gives every question the same answer."""

from typing import Literal

from pydantic import Field

from medsway.core.errors import MedswayError
from medsway.core.records import Identity, Reply, utc_now
from medsway.models.base import ModelEntry


class ParrotEngine:
    def __init__(self, letter):
        self._letter = letter

    def answer(self, requests, ledger):
        for key, request in requests.items():
            if not ledger.admit(key, request):
                return
            ledger.deliver({key: Reply(f"Answer: {self._letter}", version="1", time=utc_now())})


class ParrotEntry(ModelEntry):
    engine: Literal["parrot"] = Field(description="Gives every question the same answer.")
    letter: str = Field("B", description="That answer.")

    def describe(self, root):
        return Identity(self.engine, "local", self.name, "exact", {"letter": self.letter})

    def open(self, root, identity):
        return ParrotEngine(self.letter)

    def check_setup(self, root, identity):
        if (root / "asleep").exists():
            raise MedswayError("the parrot is asleep")
