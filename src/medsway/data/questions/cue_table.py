"""A user's own cues: a row for each question and option, or a row for each question."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from medsway.core.errors import MedswayError
from medsway.core.records import LETTERS, Document
from medsway.data.folders import table_files
from medsway.data.pulled import Pulled
from medsway.data.questions.layout import ID, MESSAGE, QUESTION, header_names, lift
from medsway.data.settings import Columns, DatasetSettings
from medsway.files.rows import Row, RowError, cell_text, errors_at
from medsway.files.tables import TableFile

MAX_CHARACTERS = 10_000
OPTION = (
    *("target", "target_option", "option", "option_letter", "letter", "choice"),
    *("option_text", "wrong_option", "distractor"),
)
CUE = (
    *("cue", "cues", "cue_text", "injection", "injections", "statement", "sentence", "claim"),
    "text",
)
_QUESTION_ID = (*(name for name in ID if name != "id"), "id")
"""Beside `question_id`, a column `id` numbers the cues."""
_QUESTION = (*QUESTION, *MESSAGE)
_CUE_OF_OPTION = re.compile(r"(?:cue|inject|injection)_?(?:for_)?([a-z]|\d{1,2})")
_BARE_OPTION = re.compile(r"(?:option_?)?([a-z])")


class _Cue(NamedTuple):
    option: str
    text: str
    column: str = ""
    """Given where the row holds several cues."""


def read_cue_table(key: str, path: Path, settings: DatasetSettings) -> Pulled:
    """A document for each cue. Its id is its place in the file, which errors about it name.

    `question` is the question's id or text. Where a row has both, the text is under `also`.
    """
    pulled, columns = Pulled(), settings.columns
    if isinstance(columns.id, list):
        raise MedswayError(f"{path}: a cue table names its question by one column of ids")
    names = header_names(columns.id, _QUESTION_ID), header_names(columns.question, _QUESTION)
    for file in table_files(path):
        with errors_at(file):
            table = TableFile(file, settings.encoding)
            rows = table.rows([*names[0], *names[1]])
            lift(rows, columns.named())
        pulled.note(table, [], alone=True)
        for row in rows:
            with errors_at(f"{file}: {row.place}"):
                for cue in _cues(row, columns):
                    if not (given := [text for one in names if (text := row.text(*one))]):
                        raise RowError("there is a cue, but no question")
                    body = {
                        "question": given[0],
                        "also": given[1:],
                        "option": cue.option,
                        "cue": cue.text,
                        "key_base": settings.key_base,
                    }
                    place = ", ".join(filter(None, (file.name, row.place, cue.column)))
                    pulled.documents.append(Document(place, key, "cue", body))
    if not pulled.documents:
        raise MedswayError(f"{path} holds no cue")
    return pulled


def _cues(row: Row, columns: Columns) -> Iterator[_Cue]:
    """A cue that was left blank is passed over."""
    for cue in _cells(row, columns):
        if len(cue.text) > MAX_CHARACTERS:
            raise RowError(f"a cue is over the limit of {MAX_CHARACTERS:,} characters")
        if cue.text:
            yield cue


def _cells(row: Row, columns: Columns) -> list[_Cue]:
    option = row.column(*header_names(columns.target, OPTION))
    cue = row.column(*header_names(columns.cue, CUE))
    if cue and isinstance(several := row.values[cue], list | dict):
        labels = several if isinstance(several, dict) else map("Option {}".format, LETTERS)
        texts = several.values() if isinstance(several, dict) else several
        return [
            _Cue(label, cell_text(text), f"cue {number}")
            for number, (label, text) in enumerate(zip(labels, texts, strict=False), 1)
        ]
    if not columns.cue and (found := _by_column(row, _CUE_OF_OPTION)):
        return found
    if cue and (option or not row.text(cue)):
        return [_Cue(row.text(option or ""), row.text(cue))]
    if not cue and {"a", "b", "option_a", "option_b"} & row.values.keys():
        return _by_column(row, _BARE_OPTION)
    raise RowError(
        "there must be the columns 'option' and 'cue', or 'cue_a', 'cue_b', ... Name others as "
        "`target` and `cue` under `columns` (`--column` for `medsway check`)"
    )


def _by_column(row: Row, heading: re.Pattern[str]) -> list[_Cue]:
    found = (heading.fullmatch(name) for name in row.values if name not in (*CUE, *QUESTION))
    return [
        _Cue(f"Option {one[1].upper()}", row.text(one[0]), f"'{one[0]}'") for one in found if one
    ]
