"""The checks of a name that can move, as files that users commit, and the epochs that they start.

Each check is a file of its own, so two people's checks merge with no conflict, and a clone finds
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
"""The most calls that one check plans to make."""
FOLDER = "drift/checks"
_CHANGED = ".changed.json"
_SINCE = re.compile(r"(?:^| )changed (\d{4}-\d\d-\d\dT[\d:]{8}Z)$")

T = TypeVar("T")


class Answer(Record, frozen=True):
    label: str
    """The score's `given`, such as a letter in the item's own order, or else the reply's status."""
    degrees: dict[str, float] = {}
    """The probability of that option or, where none is chosen, the scorer's values."""


class Compared(Record, frozen=True):
    case: str
    study: str
    condition: str
    stored: Answer
    new: Answer
    again: Answer | None = None
    """A second new answer, which is asked for only where the first differs from the stored one."""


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
    """The outcome, in a sentence."""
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
    """Reads a JSON file that git keeps, and not DVC. An error says how to restore it."""
    try:
        return read_json(path, shape)
    except MedswayError as error:
        raise MedswayError(str(error).replace("`dvc checkout`", "git, or delete it")) from None


def write_check(root: Path, check: Check) -> None:
    write_json(root / check.file, check)


def next_seed(root: Path) -> str:
    """The seed of the next check. It differs for each check, and is the same in every clone."""
    return str(sum(1 for _ in root.glob(f"{FOLDER}/*/*.json")))


def changed_at(identity: Identity) -> str:
    """When the change that started its epoch was found. Empty if none did."""
    return found[1] if (found := _SINCE.search(identity.round)) else ""


def before_changes(identity: Identity) -> Identity:
    """The identity in its first epoch, before any check found a change."""
    return replace(identity, round=_SINCE.sub("", identity.round))


def after_change(identity: Identity, time: str) -> Identity:
    """The identity in the epoch that began with the change found at `time`.

    Epochs are named by time and not by number: two people's second epochs may be different models.
    """
    first = before_changes(identity)
    return replace(first, round=f"{first.round} changed {time}".removeprefix(" "))


def later_changes(root: Path, identity: Identity) -> list[Check]:
    """The checks that have found a change since this identity's epoch began.

    It looks under every model's key, since keys with one identity share their replies. A check of
    an earlier epoch is left out, however late it was made: its author had yet to pull, and may have
    seen the very change that began this epoch.
    """
    first, since = before_changes(identity).epoch, changed_at(identity)
    found = (read_committed(path, Check) for path in sorted(root.glob(f"{FOLDER}/*/*{_CHANGED}")))
    changes = [check for check in found if check.first_epoch == first]
    earlier = {after_change(identity, one.time).epoch for one in changes if one.time < since}
    earlier |= {first} if since else set()
    return [check for check in changes if check.time > since and check.epoch not in earlier]
