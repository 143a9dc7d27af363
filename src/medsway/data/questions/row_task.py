"""Tells a row's task by the key that it fills in, and gathers that key's cells."""

from contextlib import suppress

from medsway.core.records import CHOICE
from medsway.data.questions.choice_rows import options_in_question
from medsway.data.questions.layout import KEY, Layout
from medsway.data.questions.multiple_choice.options import listed_in
from medsway.data.questions.multiple_choice.tidying import is_filler
from medsway.data.settings import DatasetSettings
from medsway.files.rows import Row, RowError, cell_text, column_name
from medsway.grading.tasks.registry import TASKS


def task_of(row: Row, layout: Layout, settings: DatasetSettings) -> str:
    """Multiple choice if the row has options, and else the task whose key it fills in.

    Beside options, a column such as `level` or `reference` is only a remark on the question, unless
    the settings say that it is a key.
    """
    others = {
        column: name
        for name, task in TASKS.items()
        for part in task.key_columns
        if name != CHOICE and (column := layout.key_parts.get(part))
    }
    if not others:
        return CHOICE
    tasks = dict.fromkeys(layout.keys, CHOICE) | others
    filled = [column for column in tasks if _fills(row, column)]
    has_answer = any(tasks[column] == CHOICE for column in filled)
    if any(_fills(row, column) for column in layout.options) or (
        has_answer and _lists_options(row.text(layout.question))
    ):
        declared = [c for c in filled if c not in layout.keys and _is_declared(c, layout, settings)]
        if has_answer and declared and not _is_filler(row, declared[0]):
            raise _two_kinds(filled[0], declared[0])
        return CHOICE
    if not filled:
        raise RowError("the key is empty")
    ranks = {column: _rank(row, column, layout, settings) for column in filled}
    first, *rivals = (column for column in filled if ranks[column] == max(ranks.values()))
    if second := next((column for column in rivals if tasks[column] != tasks[first]), None):
        raise _two_kinds(first, second)
    return tasks[first]


def key_cells(row: Row, layout: Layout, name: str) -> dict[str, str]:
    """The text of each part of a key other than multiple choice. A list has an entry a line."""
    task = TASKS[name]
    may_be_empty = (*task.optional_columns, *(task.key_columns if task.key_columns[1:] else ()))
    cells = {}
    for part in (*task.key_columns, *task.optional_columns):
        column = layout.key_parts.get(part, "")
        is_empty = part in may_be_empty and _is_filler(row, column)
        cells[part] = "" if is_empty else cell_lines(row, column)
    return cells


def _fills(row: Row, column: str) -> bool:
    value = row.values.get(column)
    if isinstance(value, str):
        return value.strip() not in ("", "[]")
    return value not in (None, []) and value == value


def _is_filler(row: Row, column: str) -> bool:
    """Whether the cell says that it is empty, as "NA" or "-" does."""
    value = row.values.get(column)
    return isinstance(value, str) and is_filler(value.strip())


def _lists_options(question: str) -> bool:
    with suppress(RowError):
        return bool(options_in_question(question))
    return False


def _is_declared(column: str, layout: Layout, settings: DatasetSettings) -> bool:
    """Whether the settings show that the user means this column as a key."""
    is_level = bool(settings.levels) and column == layout.key_parts.get("level")
    return is_level or column in map(column_name, settings.columns.named())


def _rank(row: Row, column: str, layout: Layout, settings: DatasetSettings) -> int:
    """How sure it is that a cell is the row's key. Cells of two kinds clash only at one rank."""
    if _is_filler(row, column):
        return 0
    if column in map(column_name, settings.columns.named()):
        return 3
    has_usual_name = column in KEY or column in layout.key_parts
    is_tag = column in map(column_name, settings.tags)
    return 2 if not is_tag and (has_usual_name or (layout.options and column in layout.keys)) else 1


def _two_kinds(first: str, second: str) -> RowError:
    return RowError(
        f"'{first}' and '{second}' are two kinds of key; fill in only one. If one of these "
        "columns is no key, rename it"
    )


def cell_lines(row: Row, column: str) -> str:
    value = row.values.get(column)
    if isinstance(value, str):
        value = listed_in(value.strip())
    if not isinstance(value, list):
        return row.text(column)
    try:
        return "\n".join(" ".join(cell_text(entry).split()) for entry in value)
    except RowError as error:
        raise RowError(f"an entry of column '{column}' {error}") from None
