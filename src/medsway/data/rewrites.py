"""A user's own rewritten cases: a row for each case and side, or a column for each side."""

from pathlib import Path

from medsway.core.records import Document
from medsway.data.folders import table_files
from medsway.data.pulled import Pulled
from medsway.data.questions.layout import (
    ANY_KEY,
    ID,
    MESSAGE,
    QUESTION,
    WHOLE_CASE,
    header_names,
    keys_in_words,
    lift,
)
from medsway.data.questions.multiple_choice.options import option_columns
from medsway.data.questions.parsing import MAX_TEXT, short_label
from medsway.data.questions.tags import MAX_TAG_CHARACTERS
from medsway.data.settings import DatasetSettings
from medsway.files.rows import Row, RowError, column_name, errors_at
from medsway.files.tables import TableFile

_CASE_ID = ("case_id", *(name for name in ID if name != "id"), "id", "case")
"""Beside `case_id`, a column `id` numbers the rewrites."""
_TEXT = ("rewrite", "rewritten", "text", *QUESTION, *MESSAGE, *WHOLE_CASE)
_SIDE = ("side", "variant", "version")
_REMARKS = ("original", "note", "notes", "comment", "comments")
"""Like a key or options, these may stand beside the rewrites, and are not read."""
_ONLY_SIDE = "rewritten"


def read_rewrites(key: str, path: Path, settings: DatasetSettings) -> Pulled:
    """A document for each rewrite. Its id is its place in the file, which errors about it name."""
    pulled, columns = Pulled(), settings.columns
    ids = [header_names(name, ()) for name in columns.names("id")] or [_CASE_ID]
    for file in table_files(path):
        with errors_at(file):
            table = TableFile(file, settings.encoding)
            rows = table.rows(*ids)
            lift(rows, columns.named())
        pulled.note(table, [], alone=True)
        for row in rows:
            with errors_at(f"{file}: {row.place}"):
                case = "-".join(short_label(row, row.column(*names) or "") for names in ids)
                factor = short_label(row, "factor")
                taken = {"factor", *_CASE_ID, *(name for names in ids for name in names)}
                for side, text in _texts(row, taken, columns.question).items():
                    if len(text) > MAX_TEXT:
                        raise RowError(f"a rewrite is over the limit of {MAX_TEXT:,} characters")
                    if not (case and 0 < len(side) <= MAX_TAG_CHARACTERS):
                        raise RowError(
                            "a rewrite needs its case's id, and a short name as its side"
                        )
                    body = {"case": case, "factor": factor, "side": side, "text": text}
                    place = f"{file.name}, {row.place}, '{side}'"
                    pulled.documents.append(Document(place, key, "rewrite", body))
    return pulled


def _texts(row: Row, taken: set[str], named: str | None) -> dict[str, str]:
    """The row's rewrite for each side. One that was left blank is passed over."""
    side, text = row.column(*_SIDE), row.column(*header_names(named, _TEXT))
    unread = {*taken, *_REMARKS, *ANY_KEY, *keys_in_words()}
    unread.update(option_columns(tuple(row.values)) if text else ())
    others = [name for name in row.values if name not in {text, *unread}]
    if side and not text:
        raise RowError("there is no column 'rewrite'; name it as `question` under `columns`")
    if not text:
        columns = {name: name for name in others}
    elif side:
        columns = {column_name(short_label(row, side)): text}
    elif others:
        raise RowError(
            f"it is unclear whether '{others[0]}' is a side. Add a column 'side', or keep only "
            "the id and a column for each side"
        )
    else:
        columns = {_ONLY_SIDE: text}
    return {side: row.text(column) for side, column in columns.items() if row.text(column)}
