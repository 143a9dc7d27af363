"""The one local place that holds the text of hidden data sets. Outputs carry its hashes."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from medsway.core.errors import MedswayError
from medsway.core.records import digest
from medsway.files.database import (
    DamagedDatabaseError,
    check_pages,
    naming_damage,
    open_database,
    readable_rows,
    scrub,
)

FORMAT = 1
_UNREADABLE = (msgspec.DecodeError, UnicodeError, TypeError)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS sealed (
    seal TEXT PRIMARY KEY, dataset TEXT NOT NULL, cells BLOB NOT NULL
);
"""


class WithheldError(MedswayError):
    """The text is not on this machine."""


class Vault:
    """Holds each hidden row's text under its seal, a hash of its data set and that text."""

    def __init__(self, path: Path, hidden: Collection[str] = ()) -> None:
        self.path = path
        self.hidden = frozenset(hidden)

    @cached_property
    def _db(self) -> sqlite3.Connection:
        return open_database(self.path, FORMAT, _SCHEMA)

    def close(self) -> None:
        if db := vars(self).pop("_db", None):
            db.close()

    def put(self, rows: Iterable[tuple[str, str, bytes]]) -> None:
        with naming_damage(self.path), self._db:
            self._db.executemany("INSERT OR IGNORE INTO sealed VALUES (?, ?, ?)", rows)

    def __contains__(self, seal: str) -> bool:
        query = "SELECT 1 FROM sealed WHERE seal = ?"
        with naming_damage(self.path):
            return self.path.exists() and bool(self._db.execute(query, (seal,)).fetchone())

    def get(self, seal: str, dataset: str) -> bytes:
        query = "SELECT cells FROM sealed WHERE seal = ?"
        with naming_damage(self.path):
            if self.path.exists() and (row := self._db.execute(query, (seal,)).fetchone()):
                return bytes(row[0])
        raise WithheldError(
            f"the text of the hidden data set '{dataset}' is not on this machine: "
            "put its file in place and run `dvc repro --force plan`. If the replies are lacking "
            "too, `dvc repro --force` asks for them"
        )

    def entries(self) -> Iterator[tuple[str, str, bytes]]:
        """The seal, data set and cells of each row."""
        if self.path.exists():
            with naming_damage(self.path):
                yield from self._db.execute("SELECT * FROM sealed")

    def check(self) -> None:
        """Raises a `DamagedDatabaseError` if any part is unreadable."""
        if self.path.exists():
            check_pages(self._db, self.path)
        try:
            for _, _, cells in self.entries():
                msgspec.json.decode(cells)
        except _UNREADABLE:
            raise DamagedDatabaseError(self.path, "a row is unreadable") from None

    def salvage(self, damaged: Path) -> None:
        """Copy in the rows of a damaged vault whose text still matches their seal."""
        self.put(row for row in readable_rows(damaged, "sealed") if _is_whole(*row))

    def purge(self, seals: Iterable[str]) -> None:
        if self.path.exists():
            with self._db:
                self._db.executemany("DELETE FROM sealed WHERE seal = ?", zip(seals))
            scrub(self._db)


def _is_whole(seal: Any, dataset: Any, cells: Any) -> bool:
    try:
        return bool(digest(dataset, msgspec.json.decode(cells)) == seal)
    except _UNREADABLE:
        return False
