"""The case to try: an id of the project's, or a row that is read as if a data set had it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from medsway.core.errors import MedswayError
from medsway.core.records import Document, Item
from medsway.data.questions.cue_table import MAX_CHARACTERS
from medsway.data.questions.files import check_options
from medsway.data.questions.parsing import parse_rows
from medsway.data.settings import Columns, DatasetSettings
from medsway.files.rows import Row, cell_text, column_name, errors_at
from medsway.grading.tasks.registry import TASKS

TYPED = "the typed-in case"


@dataclass(frozen=True)
class Wanted:
    """What the user asks for. Whatever is empty is left to the project."""

    case: str | Mapping[str, Any]
    """An id, or the cells of a row by their columns."""
    model: str = ""
    conditions: Sequence[str] = ()
    study: str = ""
    dataset: str = ""
    cue: str = ""
    target: str = ""
    """The answer that the cue argues for."""


def cue_row(wanted: Wanted, item: Item, key_base: int | None) -> Document:
    """The user's cue, as a table of cues would give it."""
    if len(wanted.cue) > MAX_CHARACTERS:
        raise MedswayError(f"the cue is over the limit of {MAX_CHARACTERS:,} characters")
    body = {"question": item.id, "also": [], "option": cell_text(wanted.target)}
    body |= {"cue": cell_text(wanted.cue)}
    return Document("your cue", item.dataset, "cue", {**body, "key_base": key_base})


def typed_item(
    cells: Mapping[str, Any], key: str, settings: DatasetSettings
) -> tuple[Item, list[str]]:
    """The row's item in the data set `key`, and what was assumed in reading it.

    A column may have its usual name, or the one that the data set gives it.
    """
    row = Row(TYPED, {column_name(str(name)): value for name, value in cells.items()})

    def has(name: str) -> bool:
        return not row.values.keys().isdisjoint(map(column_name, (name, name.split(".")[0])))

    columns = {p: n for p, n in settings.columns if n and all(map(has, settings.columns.names(p)))}
    present = {"columns": Columns(**columns), "tags": list(filter(has, settings.tags))}
    parsed = parse_rows(key, [row], settings.model_copy(update=present))
    parsed.refuse_problems()
    with errors_at(TYPED):
        ((_, item),) = parsed.questions
        check_options(item.options)
    if TASKS[item.task].needs_grader and not settings.grader:
        raise MedswayError(f"{TYPED} is a {item.task}, which needs datasets.{key}.grader")
    return item, parsed.remarks


def among(item: Item, others: Sequence[Item]) -> list[Item]:
    """A data set's items with this one added. It takes the place of any that has its id."""
    kept = [one for one in others if one.id != item.id]
    alike = [one for one in kept if one.task == item.task]
    return [*kept, TASKS[item.task].in_set([*alike, item])[-1]]
