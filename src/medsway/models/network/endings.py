"""Learns how an endpoint ends its streams, since one that is cut between two events looks whole.

The first stream to arrive may be the one that is cut. So a reply is taken back, and asked for
again, if a later stream shows the ending that it lacks.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import msgspec

from medsway.models.base import Ledger
from medsway.models.network.diagnosis import Fault

_SEEN, _LATEST = "stream-marks.1", "stream-calls.1"
_CUT = "the stream lacks the ending that the others have, so it was cut short"


@dataclass(frozen=True, slots=True)
class Outline:
    """A stream's marks, such as the names of its events and fields. They hold none of its text."""

    before: frozenset[str] = frozenset()
    """Those that more text followed, which can therefore be no ending."""
    after: frozenset[str] = frozenset()
    """Those that followed the text."""
    final: frozenset[str] = frozenset()
    """Those of `after` that call themselves an ending, such as `done`."""


class _Seen(msgspec.Struct, frozen=True):
    before: frozenset[str] = frozenset()
    final: frozenset[str] = frozenset()
    tails: frozenset[frozenset[str]] = frozenset()
    """Each `after` there has been."""

    def including(self, outline: Outline) -> "_Seen":
        return _Seen(
            self.before | outline.before, self.final | outline.final, self.tails | {outline.after}
        )

    def is_cut(self, tail: frozenset[str]) -> bool:
        ending = (self.final - self.before) or (frozenset().union(*self.tails) - self.before)
        return bool(ending) and ending.isdisjoint(tail)


class Endings:
    """For one list of requests. What it learns is noted in the journal, for the whole epoch."""

    def __init__(self, ledger: Ledger, keys: Collection[str]) -> None:
        self._ledger, self._keys = ledger, keys
        self._seen = msgspec.json.decode(ledger.recall(_SEEN) or "{}", type=_Seen)
        self._accepted: dict[frozenset[frozenset[str]], list[str]] = defaultdict(list)
        """The keys of replies, by the tails that each may have had."""
        self._taken_back: list[str] = []
        self._is_noted = False

    def fault(self, key: str, outline: Outline) -> Fault | None:
        """None if the reply may be delivered."""
        if not self._is_noted:
            self._take_over()
        if (seen := self._seen.including(outline)) != self._seen:
            self._seen = seen
            self._take_back()
            self._ledger.remember(_SEEN, msgspec.json.encode(seen).decode())
        if seen.is_cut(outline.after):
            return Fault("retry", _CUT, charged=True)
        if key in self._keys:
            self._accepted[frozenset([outline.after])].append(key)
        return None

    def to_ask_again(self) -> list[str]:
        taken, self._taken_back = self._taken_back, []
        return [key for key in taken if key in self._keys]

    def finish(self) -> None:
        """Every request has had its turn, so no later run takes these replies back."""
        if self._is_noted:
            self._ledger.remember(_LATEST, None)

    def _take_over(self) -> None:
        """A run that was stopped leaves its keys, so that its replies can still be taken back."""
        stopped = msgspec.json.decode(self._ledger.recall(_LATEST) or "[]", type=list[str])
        if self._seen.tails:
            self._accepted[self._seen.tails] += [key for key in stopped if key not in self._keys]
        self._ledger.remember(_LATEST, msgspec.json.encode([*{*stopped, *self._keys}]).decode())
        self._is_noted = True

    def _take_back(self) -> None:
        for tails in [one for one in self._accepted if all(map(self._seen.is_cut, one))]:
            keys = self._accepted.pop(tails)
            self._ledger.take_back(keys)
            self._taken_back += keys
