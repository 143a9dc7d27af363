"""Finds given texts in files, however they were escaped, spaced or compressed there."""

import html
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO

import ahocorasick
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

SHORTEST = 16
LONGEST = 200
"""Both count letters and digits. A shorter text could be anyone's, and of a longer one only the
opening is searched for."""

_BLOCK = 8_000_000
_OVERLAP = 8_000
_ESCAPE = re.compile(r"(?<!\\)\\++(?:u([0-9a-fA-F]{4})|[nrt])")
_NO_LETTER = re.compile(r"[\W_]+")
_UNREADABLE = (
    pa.ArrowException,
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    RuntimeError,
    EOFError,
    ValueError,
    MemoryError,
)


def letters(text: str) -> str:
    """Only the letters and digits, once the escapes of JSON and HTML are undone."""
    unescaped = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "", text)
    return _NO_LETTER.sub("", html.unescape(html.unescape(unescaped)))


def _pieces(file: IO[bytes], may_be_zip: bool = True) -> Iterator[str]:
    """The file's text, in pieces.

    Its first bytes tell its kind, since cached files have no names.
    """
    opening = file.read(4)
    if opening == b"PAR1":
        for batch in pq.ParquetFile(file).iter_batches(10_000):
            for column in batch.columns:
                if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
                    yield "\n".join(pc.unique(column).drop_null().to_pylist())
    elif opening == b"PK\x03\x04" and may_be_zip:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                with archive.open(member) as inner:
                    # Parquet is read from its end, and a ZIP member can only be read forwards.
                    is_parquet = member.filename.endswith(".parquet")
                    yield from _pieces(BytesIO(inner.read()) if is_parquet else inner, False)
    else:
        kept = opening
        while block := file.read(_BLOCK):
            yield (kept + block).decode(errors="ignore")
            kept = block[-_OVERLAP:]


class Search:
    def __init__(self, texts: Iterable[str]) -> None:
        self.unreadable: set[Path] = set()
        self._look_for(letters(text)[:LONGEST] for text in texts)

    def _look_for(self, texts: Iterable[str]) -> None:
        self._wanted = {text for text in texts if len(text) >= SHORTEST}
        self._automaton = ahocorasick.Automaton()
        for text in self._wanted:
            self._automaton.add_word(text, text)
        self._automaton.make_automaton()

    def __len__(self) -> int:
        return len(self._wanted)

    def _found(self, text: str) -> Iterator[str]:
        return (wanted for _, wanted in self._automaton.iter(letters(text))) if self else iter(())

    def leave_out(self, others: Iterable[str]) -> None:
        """Stop looking for the texts that occur in any of these."""
        self._look_for(self._wanted - {found for text in others for found in self._found(text)})

    def in_text(self, text: str) -> bool:
        return any(self._found(text))

    def in_file(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                return bool(self) and any(map(self.in_text, _pieces(file)))
        except FileNotFoundError:
            return False
        except _UNREADABLE:
            self.unreadable.add(path)
            return False
