"""Detects a model that changes during an epoch, from its replies or from its identity."""

import json
import logging
import time
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from medsway.core.errors import UnreachableError
from medsway.core.records import Identity, Reply
from medsway.models.base import ModelEntry
from medsway.models.rollout.journal import Journal

RECHECK_SECONDS = 60.0

log = logging.getLogger(__name__)


class VersionWatch:
    """Compares the model name on each reply with the epoch's first. Fingerprints may vary."""

    def __init__(self, key: str, entry: ModelEntry, epoch: str, journal: Journal) -> None:
        self._key, self._journal = key, journal
        self._split = entry.on_version_change == "split"
        self._note = f"{epoch}/versions"
        # Replies that came by `dvc pull` bring no note.
        noted = journal.recall(self._note) or json.dumps([journal.first_version(epoch)])
        self._known: list[str] = [version for version in json.loads(noted) if version]
        self.alarm = ""

    @property
    def first(self) -> str:
        return self._known[0] if self._known else ""

    def accepts(self, version: str) -> bool:
        if not version or version in self._known:
            return True
        if self._known:
            change = f"the endpoint now answers as '{version}', no longer as '{self._known[-1]}'"
            if not self._split:
                self.alarm = (
                    f"{change}. Give the model a new `epoch` to ask everything of the new "
                    "version, or set `on_version_change: split` to go on with both, shown apart"
                )
                return False
            log.warning("%s: %s; going on, and its numbers will say so", self._key, change)
        self._journal.remember(self._note, json.dumps([*self._known, version]))
        self._known.append(version)
        return True


class IdentityWatch:
    """Identifies an endpoint again during a run, since its name may come to mean other weights."""

    def __init__(self, entry: ModelEntry, identity: Identity, root: Path) -> None:
        self._entry, self._root = entry, root
        self._first = self._expected = self._seen = identity
        self._checked: float | None = None
        self._label = ""
        self.unverified: dict[str, Reply] = {}
        """The replies since the endpoint was last found unchanged."""

    @property
    def due(self) -> bool:
        return self._checked is None or time.monotonic() - self._checked > RECHECK_SECONDS

    def label(self, replies: Mapping[str, Reply]) -> Mapping[str, Reply]:
        """Record new replies as unverified, and return them as they are to be stored."""
        self.unverified.update(replies)
        return labelled(replies, self._label) if self._label else replies

    def check(self) -> str:
        """A sentence on what has changed, or "". Only the first check raises if nothing answers."""
        try:
            self._seen = self._entry.describe(self._root)
            if not self._change():
                self.unverified = {}
        except UnreachableError:
            if self._checked is None:
                raise
        self._checked = time.monotonic()
        return self._change()

    def follow(self) -> None:
        """Go on with the changed endpoint, and mark its replies as those of another version."""
        seen = self._expected = self._seen
        grade = seen.hashed_grade or seen.grade
        epoch = replace(self._first, hashed_grade=grade, facts=seen.facts).epoch
        self._label = "" if epoch == self._first.epoch else f"as in epoch {epoch}"
        self.unverified = {}

    def _change(self) -> str:
        old, new = ({"endpoint": i.endpoint, **i.facts} for i in (self._expected, self._seen))
        changed = sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
        return f"the endpoint has changed ({', '.join(changed)})" if changed else ""


def labelled(replies: Mapping[str, Reply], label: str) -> dict[str, Reply]:
    """The replies with the label added to their versions."""
    return {
        key: replace(reply, version=f"{reply.version} ({label})") if reply.version else reply
        for key, reply in replies.items()
    }
