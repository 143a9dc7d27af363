"""Files of questions: the user's own, or those of a set on the Hub."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from medsway.core.records import LETTERS, Item
from medsway.data.folders import Files
from medsway.data.pulled import Pulled, SetAside
from medsway.data.questions.drafts import Parsed
from medsway.data.questions.layout import MESSAGE, QUESTION, WHOLE_CASE, header_names, keys_in_words
from medsway.data.questions.no_header import rows_without_header
from medsway.data.questions.parsing import id_from_content, parse_rows
from medsway.data.settings import DatasetSettings
from medsway.files.grids import NoHeaderError
from medsway.files.rows import MissingColumnsError, Row, RowError, check_size, errors_at
from medsway.files.tables import TableFile


def read_question_files(key: str, files: Files, settings: DatasetSettings) -> Pulled:
    """A faulty row is an error if the user can mend it. In a Hub set, it is set aside."""
    pulled = Pulled()
    first_seen: dict[str, tuple[Path, Row, Item]] = {}
    for file in files.paths:
        with errors_at(file):
            table = TableFile(file, settings.encoding, files.dialect)
            parsed = _parse(key, table, settings)
            pulled.items += _distinct(parsed, file, first_seen)
            check_size(len(pulled.items))
            if settings.hub is None or len(parsed.problems) > parsed.total / 2:
                parsed.refuse_problems()
        pulled.set_aside += [
            SetAside(key, f"{file.name}, {at}", why) for at, why in parsed.problems
        ]
        pulled.note(table, parsed.notes, alone=len(files.paths) == 1)
    return pulled


def question_rows(table: TableFile, settings: DatasetSettings) -> tuple[list[Row], list[str]]:
    """The rows of the table that has a question column, and what was assumed of its layout."""
    try:
        rows = table.rows(header_names(settings.columns.question, QUESTION))
        return table.name_classes(rows), []
    except MissingColumnsError as error:
        if isinstance(error, NoHeaderError) and not settings.columns.named():
            with suppress(MissingColumnsError):
                rows, note = rows_without_header(error)
                return rows, [note]
        rarer = () if settings.columns.question else ([MESSAGE], [WHOLE_CASE, keys_in_words()])
        for required in rarer:
            with suppress(MissingColumnsError):
                return table.name_classes(table.rows(*required)), []
        raise RowError(
            f"{error}. Name the question's column under `columns` (`--column` for `medsway check`)"
        ) from None


def _parse(key: str, table: TableFile, settings: DatasetSettings) -> Parsed:
    rows, assumed = question_rows(table, settings)
    parsed = parse_rows(key, rows, settings)
    parsed.remarks += assumed
    return parsed


def _distinct(
    parsed: Parsed, file: Path, first_seen: dict[str, tuple[Path, Row, Item]]
) -> Iterator[Item]:
    """Each question once. `first_seen` holds the first row of each id, in any file of the set."""
    for row, item in parsed.questions:
        own_id = item.id != id_from_content(item)
        with parsed.trying(f"{row.place}, id '{item.id}'" if own_id else row.place):
            check_options(item.options)
            first_file, first_row, first = first_seen.setdefault(item.id, (file, row, item))
            if first is item:
                yield item
            elif _content(first) == _content(item):
                parsed.changes["A row that repeats an earlier one was dropped"].append(row.place)
            else:
                where = first_row.place + ("" if first_file == file else f" of {first_file.name}")
                same = "id" if own_id else "question, with another key"
                advice = "; `columns.id` may list several columns" if own_id else ""
                raise RowError(f"{where} has the same {same}{advice}")


def _content(item: Item) -> tuple[object, ...]:
    return item.question, item.options, item.answer, item.task, item.key


def check_options(options: tuple[str, ...]) -> None:
    seen: dict[str, str] = {}
    for letter, option in zip(LETTERS, options, strict=False):
        # Case matters in short words: Co and CO, mM and mm, Aa and aa.
        words = (word.casefold() if len(word) > 4 else word for word in re.split(r"\s+", option))
        if (first := seen.setdefault(" ".join(words), letter)) != letter:
            raise RowError(f"options {first} and {letter} are duplicates")
