"""Paid replies, kept in SQLite outside every DVC output and written as they arrive."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from medsway.core.records import NO_REPLY, Reply, Request, digest
from medsway.files.database import (
    DamagedDatabaseError,
    check_pages,
    naming_damage,
    open_database,
    readable_rows,
    scrub,
)

FORMAT = 1
T = TypeVar("T")

_SCHEMA = """
CREATE TABLE IF NOT EXISTS replies (
    key TEXT PRIMARY KEY, epoch TEXT NOT NULL, dataset TEXT NOT NULL, reply BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS holds (
    key TEXT PRIMARY KEY, tokens INTEGER NOT NULL, cost REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS spent (
    id INTEGER PRIMARY KEY, tokens INTEGER NOT NULL, cost REAL NOT NULL
);
INSERT OR IGNORE INTO spent VALUES (1, 0, 0);
"""
_KEYS_PER_QUERY = 900
_decode = msgspec.json.Decoder(Reply).decode


class Amount(NamedTuple):
    tokens: float = 0
    cost: float = 0.0


class StoredReply(NamedTuple):
    key: str
    epoch: str
    dataset: str
    reply: Reply


class Bill(NamedTuple):
    """What some replies really used, and the keys of the worst-case holds that this replaces."""

    used: Amount
    keys: Sequence[str]


def journal_key(epoch: str, request: Request) -> str:
    return digest(epoch, request)


def short_key(key: str) -> int:
    """60 bits of a key: enough to tell calls apart, in a set of millions that stays small."""
    return int(key[:15], 16)


def _encoded(rows: Iterable[tuple[str, str, str, Reply]]) -> Iterator[tuple[str, str, str, bytes]]:
    for key, epoch, dataset, reply in rows:
        if reply.finish not in NO_REPLY:
            yield key, epoch, dataset, msgspec.json.encode(reply)


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._db: sqlite3.Connection = open_database(path, FORMAT, _SCHEMA)

    def close(self) -> None:
        self._db.close()

    def get(self, keys: Sequence[str]) -> dict[str, Reply]:
        with self._reading():
            rows = self._for_keys("SELECT key, reply FROM replies", keys)
            return {key: _decode(reply) for key, reply in rows}

    def among(self, keys: Sequence[str]) -> set[str]:
        """Those of the keys that have a reply."""
        with self._reading():
            return {key for (key,) in self._for_keys("SELECT key FROM replies", keys)}

    def has_epoch(self, epoch: str) -> bool:
        with self._reading():
            query = "SELECT 1 FROM replies WHERE epoch = ? LIMIT 1"
            return self._db.execute(query, (epoch,)).fetchone() is not None

    def entries(self) -> Iterator[StoredReply]:
        with self._reading():
            for key, epoch, dataset, reply in self._db.execute("SELECT * FROM replies"):
                yield StoredReply(key, epoch, dataset, _decode(reply))

    def size(self) -> int:
        """The number of replies."""
        with self._reading():
            return int(self._db.execute("SELECT count(*) FROM replies").fetchone()[0])

    def datasets(self) -> set[str]:
        with self._reading():
            return {name for (name,) in self._db.execute("SELECT DISTINCT dataset FROM replies")}

    def check(self) -> None:
        """Reads all of it, and raises a `DamagedDatabaseError` if any part is unreadable."""
        check_pages(self._db, self.path)
        with self._reading():
            for (reply,) in self._db.execute("SELECT reply FROM replies"):
                _decode(reply)
            self._db.execute("SELECT * FROM notes").fetchall()
            self._db.execute("SELECT * FROM holds").fetchall()
            self.spent()

    def salvage(self, damaged: Path) -> None:
        """Copy in the replies, notes and spending that can still be read from a damaged journal."""

        def valid_rows(table: str, shape: type[T]) -> Iterator[T]:
            for row in readable_rows(damaged, table):
                with suppress(msgspec.ValidationError):
                    yield msgspec.convert(row, shape)

        def replies() -> Iterator[StoredReply]:
            for key, epoch, dataset, reply in valid_rows("replies", tuple[str, str, str, bytes]):
                with suppress(msgspec.DecodeError, UnicodeError):
                    yield StoredReply(key, epoch, dataset, _decode(reply))

        self.put(replies())
        with self._db:
            notes, holds = (
                valid_rows("notes", tuple[str, str]),
                valid_rows("holds", tuple[str, float, float]),
            )
            self._db.executemany("INSERT OR IGNORE INTO notes VALUES (?, ?)", notes)
            self._db.executemany("INSERT OR IGNORE INTO holds VALUES (?, ?, ?)", holds)
        for _, tokens, cost in valid_rows("spent", tuple[int, float, float]):
            self.spent_at_least(Amount(tokens, cost))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with naming_damage(self.path):
                yield
        except (msgspec.DecodeError, TypeError):
            raise DamagedDatabaseError(self.path, "a row is unreadable") from None

    def put(self, rows: Iterable[tuple[str, str, str, Reply]], bill: Bill | None = None) -> None:
        """Store (key, epoch, dataset, reply) rows. A reply that is there already stays."""
        with naming_damage(self.path), self._db:
            query = "INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?)"
            self._db.executemany(query, _encoded(rows))
            if bill:
                self._settle(bill)

    def overwrite(self, rows: Iterable[StoredReply]) -> int:
        """Store replies even where one is stored already.

        Returns how many different ones it replaced.
        """
        query = (
            "INSERT INTO replies VALUES (?, ?, ?, ?) "
            "ON CONFLICT (key) DO UPDATE SET reply = excluded.reply WHERE reply != excluded.reply"
        )
        with naming_damage(self.path), self._db:
            before = self.size()
            return self._db.executemany(query, _encoded(rows)).rowcount - (self.size() - before)

    def forget(self, keys: Sequence[str]) -> None:
        """Delete replies, so that their requests are sent again."""
        with self._db:
            self._db.executemany("DELETE FROM replies WHERE key = ?", ((key,) for key in keys))

    def relabel(self, replies: Iterable[tuple[str, Reply]]) -> None:
        with self._db:
            self._db.executemany(
                "UPDATE replies SET reply = ? WHERE key = ?",
                ((msgspec.json.encode(reply), key) for key, reply in replies),
            )

    def first_version(self, epoch: str) -> str:
        """The version on the epoch's earliest reply that has one."""
        rows = self._db.execute("SELECT reply FROM replies WHERE epoch = ?", (epoch,))
        with closing(rows):
            return next(filter(None, (_decode(reply).version for (reply,) in rows)), "")

    def spent(self) -> Amount:
        """What all models have spent.

        A call with no reply yet, or ever, counts at its worst case.
        """
        return Amount(*self._db.execute("SELECT tokens, cost FROM spent").fetchone())

    def spent_at_least(self, amount: Amount) -> None:
        with self._db:
            self._db.execute(
                "UPDATE spent SET tokens = max(tokens, ?), cost = max(cost, ?)", amount
            )

    def hold(self, key: str, worst: Amount, cap: Amount) -> Amount | None:
        """Count a call's worst case as spent until its reply comes, unless that passes the cap.

        Returns None if it fits. Otherwise it returns what was spent at that moment, which other
        models' replies may soon lower. An earlier hold on the key stays spent, because that call
        never came back but may be billed.
        """
        with self._db:
            fits = self._db.execute(
                "UPDATE spent SET tokens = tokens + :tokens, cost = cost + :cost "
                "WHERE tokens + :tokens <= :most_tokens "
                "AND (:cost = 0 OR cost + :cost <= :most_cost)",
                {**worst._asdict(), "most_tokens": cap.tokens, "most_cost": cap.cost},
            ).rowcount
            if not fits:
                return self.spent()
            self._db.execute("INSERT OR REPLACE INTO holds VALUES (?, ?, ?)", (key, *worst))
        return None

    def _settle(self, bill: Bill) -> None:
        tokens, cost = bill.used
        for key, held_tokens, held_cost in list(self._for_keys("SELECT * FROM holds", bill.keys)):
            tokens, cost = tokens - held_tokens, cost - held_cost
            self._db.execute("DELETE FROM holds WHERE key = ?", (key,))
        self._db.execute(
            "UPDATE spent SET tokens = tokens + ?, cost = max(cost + ?, 0)", (tokens, cost)
        )

    def _for_keys(self, query: str, keys: Sequence[str]) -> Iterator[Any]:
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            part = keys[start : start + _KEYS_PER_QUERY]
            yield from self._db.execute(f"{query} WHERE key IN ({','.join('?' * len(part))})", part)

    def recall(self, name: str) -> str | None:
        with self._reading():
            row = self._db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else None

    def remember(self, name: str, value: str | None) -> None:
        with self._db:
            if value is None:
                self._db.execute("DELETE FROM notes WHERE name = ?", (name,))
            else:
                self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, value))

    def forget_notes(self, opening: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM notes WHERE instr(name, ?) = 1", (opening,))

    def purge(self, keys: Sequence[str]) -> None:
        """Delete replies, and erase their text from SQLite's free pages and log."""
        self.forget(keys)
        scrub(self._db)
