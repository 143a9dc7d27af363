"""What reading a data set gives."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from medsway.core.records import Document, Item, Record
from medsway.files.tables import TableFile


class SetAside(Record, frozen=True):
    """A row of a published set that cannot be used. Neither field holds any of its text."""

    public = ("dataset", "row", "reason")

    dataset: str
    row: str
    reason: str


@dataclass
class Pulled:
    items: list[Item] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    encodings: set[str] = field(default_factory=set)

    def spelling_notes(self) -> list[str]:
        """A note that quotes a few words that are not ASCII, so that a wrong encoding shows."""
        texts = msgspec.to_builtins([self.items, [document.body for document in self.documents]])
        words = re.findall(
            r"""[^\s"\\,.;:?]+""", json.dumps(texts, ensure_ascii=False).replace("\\n", " ")
        )
        others = list(dict.fromkeys(word[:20] for word in words if not word[:20].isascii()))
        return [f"Words that are not ASCII, as read: {', '.join(others[:6])}."] if others else []

    def note(self, table: TableFile, notes: Iterable[str], *, alone: bool) -> None:
        """Adds the notes on how a file was read. They name the file, unless it is read `alone`."""
        if table.encoding:
            self.encodings.add(table.encoding)
            # Any other encoding was a guess.
            if not table.encoding.lower().startswith(("utf", "ascii")):
                notes = [f"The text was read as {table.encoding}; `encoding` overrides it.", *notes]
        self.notes += [note if alone else f"{table.path.name}: {note}" for note in notes]
