"""Detects streams that were cut between two events, by learning how an endpoint ends them.

The first stream to arrive may be the one that is cut. So if a later stream shows an ending that an
earlier one lacked, the earlier reply is taken back and asked for again.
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
    """The marks that more text followed. None of them can be an ending."""
    after: frozenset[str] = frozenset()
    """The marks that came after the last text."""
    final: frozenset[str] = frozenset()
    """The marks of `after` whose names mean an ending, such as `done`."""


class _Seen(msgspec.Struct, frozen=True):
    before: frozenset[str] = frozenset()
    final: frozenset[str] = frozenset()
    tails: frozenset[frozenset[str]] = frozenset()
    """Every different `Outline.after` so far."""

    def including(self, outline: Outline) -> "_Seen":
        return _Seen(
            self.before | outline.before, self.final | outline.final, self.tails | {outline.after}
        )

    def is_cut(self, tail: frozenset[str]) -> bool:
        ending = (self.final - self.before) or (frozenset().union(*self.tails) - self.before)
        return bool(ending) and ending.isdisjoint(tail)


class StreamEndings:
    """Checks the streams of one list of requests.

    The journal keeps what it learns for the epoch.
    """

    def __init__(self, ledger: Ledger, keys: Collection[str]) -> None:
        self._ledger, self._keys = ledger, keys
        self._seen = msgspec.json.decode(ledger.recall(_SEEN) or "{}", type=_Seen)
        self._accepted: dict[frozenset[frozenset[str]], list[str]] = defaultdict(list)
        """The keys of replies, by the tails that each may have had."""
        self._taken_back: list[str] = []
        self._is_noted = False

    def fault(self, key: str, outline: Outline) -> Fault | None:
        """A fault if the stream was cut, or None if its reply may be delivered."""
        if not self._is_noted:
            self._resume()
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
        """Call once every request has been tried. No later run then takes these replies back."""
        if self._is_noted:
            self._ledger.remember(_LATEST, None)

    def _resume(self) -> None:
        """Adopt the keys that a stopped run noted, so that its replies can still be taken back."""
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
