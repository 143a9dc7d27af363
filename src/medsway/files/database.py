"""Our SQLite files: opening them for their owner alone, and saving what a damaged one holds."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from medsway.core.errors import MedswayError, check_format

_PARTS = ("", "-wal", "-shm")
"""SQLite keeps a database in up to three files."""
_LONGEST_GAP = 100_000
"""Salvage gives up after this many unreadable rows in a row, unless it knows of later ones."""


class DamagedDatabaseError(MedswayError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged ({cause}): `dvc repro` sets it aside and refills it")
        self.cause = cause


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    """Raise a `DamagedDatabaseError` for SQLite's signs of damage.

    A full disk or a lock is none.
    """
    try:
        yield
    except UnicodeError:
        raise DamagedDatabaseError(path, "some of its text is unreadable") from None
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", None)
        if name is None and isinstance(error, sqlite3.OperationalError):
            # Python's own message would quote the text.
            raise DamagedDatabaseError(path, "some of its text is unreadable") from None
        if name and name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            raise DamagedDatabaseError(path, error) from None
        raise


def parts_of(path: Path) -> list[Path]:
    """The paths of the database and of its two side files."""
    return [path.with_name(path.name + ending) for ending in _PARTS]


def make_private(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with suppress(PermissionError):  # Only the owner can change it.
        folder.chmod(0o700)


def open_database(path: Path, version: int, schema: str) -> sqlite3.Connection:
    make_private(path.parent)
    if not path.exists():
        # SQLite gives its other files the mode of this one.
        path.touch(0o600)
    for part in parts_of(path):
        with suppress(FileNotFoundError, PermissionError):
            part.chmod(0o600)
    db = sqlite3.connect(path, timeout=120)
    try:
        with naming_damage(path):
            (found,) = db.execute("PRAGMA user_version").fetchone()
            check_format(path, found, version)
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
            if found < version:
                db.executescript(f"{schema} PRAGMA user_version = {version};")
    except MedswayError:
        db.close()
        raise
    except sqlite3.DatabaseError as error:
        raise MedswayError(f"{path}: {error}") from None
    return db


def check_pages(db: sqlite3.Connection, path: Path) -> None:
    with naming_damage(path):
        (result,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    if result != "ok":
        raise DamagedDatabaseError(path, result.splitlines()[-1])


def scrub(db: sqlite3.Connection) -> None:
    """Erase deleted rows, which otherwise stay in free pages and in the log."""
    db.execute("VACUUM")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def move_database(path: Path, target: Path) -> None:
    for part, moved in zip(parts_of(path), parts_of(target), strict=True):
        if part.exists():
            part.replace(moved)


def readable_rows(path: Path, table: str) -> Iterator[tuple[Any, ...]]:
    """Each row that a damaged file still gives. A cell may hold anything."""
    unreadable = (sqlite3.DatabaseError, UnicodeError, MemoryError)
    with closing(sqlite3.connect(path)) as db:
        try:
            # With this, SQLite reads a file that is shorter than its header says.
            db.execute("PRAGMA writable_schema = ON")
            db.execute(f"SELECT * FROM {table} LIMIT 0")
        except unreadable:
            return
        try:
            end = db.execute(f"SELECT max(rowid) FROM {table}").fetchone()[0] or 0
        except unreadable:
            end = None
        size, rowid, last_read = path.stat().st_size, 0, 0
        # A scan ends at the first bad page, so each row is asked for by its number.
        while rowid < (last_read + _LONGEST_GAP if end is None else min(end, size)):
            rowid += 1
            with suppress(*unreadable):
                query = f"SELECT * FROM {table} WHERE rowid = ?"
                if row := db.execute(query, (rowid,)).fetchone():
                    last_read = rowid
                    yield row
