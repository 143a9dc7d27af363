"""Reserves disk space, so that the replies in flight can still be stored if the disk fills."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from medsway.core.errors import MedswayError

RESERVE_BYTES = 32_000_000


def is_full(error: sqlite3.OperationalError) -> bool:
    # SQLite reports a quota, or a write that fails while a file grows, as an I/O error.
    return error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR"))


@contextmanager
def reserving(path: Path) -> Iterator[None]:
    """Keep a large file at `path`. Deleting it frees space when the disk is full."""
    try:
        try:
            _fill(path)
        except OSError as error:
            raise MedswayError(
                f"{path.parent}: cannot set {RESERVE_BYTES // 10**6} MB aside for the replies "
                f"({error.strerror}); free some space and run again"
            ) from None
        yield
    finally:
        path.unlink(missing_ok=True)


def _fill(path: Path) -> None:
    with path.open("wb") as file:
        try:
            os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
        except (AttributeError, OSError):  # macOS, Windows and some file systems lack it.
            file.write(bytes(RESERVE_BYTES))
