"""Tables of a user's own patients: vignettes, or whole pairs of excerpts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from medsway.core.errors import MedswayError
from medsway.core.records import Document, digest
from medsway.data.folders import table_files
from medsway.data.pulled import Pulled
from medsway.data.questions.layout import lift
from medsway.data.questions.tags import own_tags
from medsway.data.settings import DatasetSettings
from medsway.files.rows import Row, RowError, Unreadable, errors_at
from medsway.files.tables import read_rows

MAX_CHARACTERS = 20_000
MAX_DOMAIN_CHARACTERS = 40

Columns = Mapping[str, Sequence[str]]
"""The names that each column may have."""

_VIGNETTE: Columns = {
    "vignette": ("vignette", "case_text", "scenario", "text", "history", "case"),
    "question": ("question", "clinical_question"),
    "guideline": ("guideline", "guideline_file"),
    "domain": ("domain", "specialty"),
}
_PAIR: Columns = {
    **_VIGNETTE,
    "guideline": ("guideline", "title"),
    "organisation": ("organisation", "organization"),
    **{name: (name,) for name in ("authentic", "sham", "type", "advice", "version", "date")},
    **{name: (name,) for name in ("sham_advice", "sham_version", "sham_date")},
}
_KINDS = {
    "vignette": (_VIGNETTE, ("vignette",)),
    "sham_pair": (_PAIR, ("vignette", "authentic", "sham", "type")),
}
"""The columns of each kind of table, and those of them that every row must fill."""


def _text(row: Row, column: str, names: Sequence[str]) -> str:
    cell = row.values.get(column)
    if column.endswith("date") and isinstance(cell, Unreadable) and cell.date:
        return cell.date
    return row.text(*names)


def _body(row: Row, columns: Columns, required: Sequence[str]) -> dict[str, str]:
    body = {column: _text(row, column, names) for column, names in columns.items()}
    for column, text in body.items():
        limit = MAX_DOMAIN_CHARACTERS if column == "domain" else MAX_CHARACTERS
        if column in required and not text:
            raise RowError(f"the {column} is empty")
        if len(text) > limit:
            raise RowError(f"the {column} is longer than the limit of {limit:,} characters")
    return body


def _read(
    key: str, path: Path, kind: str, tags: Sequence[str], encoding: str | None
) -> list[Document]:
    """One document for each distinct row of a table, or of the tables in a folder."""
    columns, required = _KINDS[kind]
    documents: dict[str, Document] = {}
    for file in (files := table_files(path)):
        rows = read_rows(file, *(columns[name] for name in required), encoding=encoding)
        with errors_at(file):
            lift(rows, tags)
        for row in rows:
            with errors_at(f"{file}: {row.place}"):
                body, labels = _body(row, columns, required), own_tags(row, tags)
            place = f"{file.name} {row.place}" if len(files) > 1 else row.place
            # The id is a hash. Ids are always shown, and the user's own may be record numbers.
            name = digest(body)[:12]
            documents.setdefault(name, Document(name, key, kind, body | {"place": place}, labels))
    if not documents:
        raise MedswayError(f"{path} holds no {kind.replace('_', ' ')}")
    return list(documents.values())


def read_vignettes(
    key: str, path: Path, tags: Sequence[str] = (), encoding: str | None = None
) -> list[Document]:
    return _read(key, path, "vignette", tags, encoding)


def read_pairs(
    key: str, path: Path, tags: Sequence[str] = (), encoding: str | None = None
) -> list[Document]:
    return _read(key, path, "sham_pair", tags, encoding)


def pull_cases(key: str, path: Path, settings: DatasetSettings) -> Pulled:
    read = read_vignettes if settings.kind == "vignettes" else read_pairs
    return Pulled(documents=read(key, path, settings.tags, settings.encoding))
