"""The checks of a name that can move, as files that users commit, and the epochs that they start.

A change is a file of its own, so two people's checks merge with no conflict, and a clone arrives at
the same epoch from git alone. No file holds a question, a reply or a user's id.
"""

import re
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Identity, Record
from medsway.files.jsonfile import read_json, write_json

CALLS = 60
"""The most that a check plans to make."""
FOLDER = "drift/checks"
_CHANGED = ".changed.json"
_SINCE = re.compile(r"(?:^| )changed (\d{4}-\d\d-\d\dT[\d:]{8}Z)$")

T = TypeVar("T")


class Answer(Record, frozen=True):
    label: str
    """The letter of the chosen option, in the item's own order, or else the reply's status."""
    degrees: dict[str, float] = {}
    """The probability of that option or, where none is chosen, the scorer's values."""


class Compared(Record, frozen=True):
    case: str
    study: str
    condition: str
    stored: Answer
    new: Answer
    again: Answer | None = None
    """Asked only where the first two differ."""


class Check(Record, frozen=True):
    id: str
    time: str
    model: str
    epoch: str
    """The epoch whose replies were checked."""
    first_epoch: str
    """The epoch that the model's entry and identity give, before any change."""
    changed: bool
    finding: str
    calls: int = 0
    p: float | None = None
    versions: tuple[str, ...] = ()
    fingerprints: tuple[str, ...] = ()
    cases: tuple[Compared, ...] = ()

    @property
    def file(self) -> str:
        name = f"{self.time.replace(':', '')}-{self.id}"
        return f"{FOLDER}/{self.model}/{name}{_CHANGED if self.changed else '.json'}"

    def __str__(self) -> str:
        return f"{self.finding} ({self.file})"


def can_move(identity: Identity) -> bool:
    return identity.grade == "alias"


def read_committed(path: Path, shape: type[T]) -> T:
    try:
        return read_json(path, shape)
    except MedswayError as error:
        raise MedswayError(str(error).replace("`dvc checkout`", "git, or delete it")) from None


def keep(root: Path, check: Check) -> None:
    write_json(root / check.file, check)


def next_seed(root: Path) -> str:
    """Each check draws other cases, and the same project always draws the same."""
    return str(sum(1 for _ in root.glob(f"{FOLDER}/*/*.json")))


def changed_at(identity: Identity) -> str:
    """When the change that started its epoch was found. Empty if none did."""
    return found[1] if (found := _SINCE.search(identity.round)) else ""


def before_changes(identity: Identity) -> Identity:
    return replace(identity, round=_SINCE.sub("", identity.round))


def after_change(identity: Identity, time: str) -> Identity:
    """Named by time and not by number: two people's second epochs may be of different models."""
    first = before_changes(identity)
    return replace(first, round=f"{first.round} changed {time}".removeprefix(" "))


def later_changes(root: Path, identity: Identity) -> list[Check]:
    """Under any model's key, since keys with one identity share their replies.

    A change found in an earlier epoch does not count, however late: its finder had yet to pull, and
    may have seen the very change that started this one. This epoch has checks of its own.
    """
    first, since = before_changes(identity).epoch, changed_at(identity)
    found = (read_committed(path, Check) for path in sorted(root.glob(f"{FOLDER}/*/*{_CHANGED}")))
    changes = [check for check in found if check.first_epoch == first]
    earlier = {after_change(identity, one.time).epoch for one in changes if one.time < since}
    earlier |= {first} if since else set()
    return [check for check in changes if check.time > since and check.epoch not in earlier]
