"""What an engine owes the driver, and what it gets in return."""

from collections.abc import Mapping
from typing import Protocol

from medsway.core.records import Reply, Request


class Ledger(Protocol):
    """The engine's line to the journal and the budget. Call it from the calling thread only."""

    def admit(self, key: str, request: Request) -> bool:
        """Ask before a paid call. False: send no more, deliver what is in flight, and return."""

    def deliver(self, replies: Mapping[str, Reply]) -> None:
        """Hand over replies as soon as they exist. They are on disk when this returns.

        A reply under a key that was not asked for is billed, and not kept.
        """

    def take_back(self, keys: list[str]) -> None:
        """Drop replies that were delivered, also by an earlier run, so that they are asked anew."""

    def first_version(self) -> str:
        """The version on this epoch's first reply, if there has been one."""

    def recall(self, name: str) -> str | None:
        """Read a note that an earlier process left for this epoch, such as a batch id."""

    def remember(self, name: str, value: str | None) -> None:
        """Write such a note durably, or drop it with None."""


class Engine(Protocol):
    def answer(self, requests: Mapping[str, Request], ledger: Ledger) -> None:
        """Answer the requests, by journal key, in any order.

        Every text in a reply has passed `storable`, and `time` and `version` are set. A problem
        with one request is that reply's `finish`; one with all of them is a `MedswayError`.
        """
