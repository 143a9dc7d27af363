"""Turns the rows of one table into items, and says what it dropped or assumed."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import CHOICE, Item, digest
from medsway.core.withholding import quoted
from medsway.data.questions.choice_rows import options_in_question, settle_choices
from medsway.data.questions.drafts import Draft, Parsed
from medsway.data.questions.layout import Layout, layout_of, lift
from medsway.data.questions.multiple_choice.options import Listed, read_options
from medsway.data.questions.row_task import cell_lines, key_cells, task_of
from medsway.data.questions.tags import own_tags
from medsway.data.settings import DatasetSettings
from medsway.files.rows import Row, RowError, cell_text, column_name
from medsway.grading.tasks.dose import DOSE
from medsway.grading.tasks.registry import TASKS

MAX_LABEL = 200
MAX_TEXT = 100_000

_wanted_id: ContextVar[str | None] = ContextVar("wanted_id", default=None)


@contextmanager
def skipping_other_doses(case: str) -> Iterator[None]:
    """Leaves out the dose rows that this case does not need, since their keys are slow to read."""
    token = _wanted_id.set(case)
    try:
        yield
    finally:
        _wanted_id.reset(token)


def _needed(drafts: list[Draft]) -> list[Draft]:
    """The first dose always stays, to show that the table has some."""
    if (case := _wanted_id.get()) is None:
        return drafts
    first = next((draft for draft in drafts if draft.task == DOSE), None)
    return [
        draft
        for draft in drafts
        if draft.task != DOSE
        or draft is first
        or draft.layout.twin_of
        # An id may get a config's name before it, and a row with none gets one from its key.
        or (case.endswith(draft.id) if draft.id else "q-" in case)
    ]


def parse_rows(
    dataset: str, rows: list[Row], settings: DatasetSettings, taken: Collection[str] = ()
) -> Parsed:
    """An item for each sound row. The columns in `taken` are the caller's to read."""
    if not rows:
        raise RowError("there are no questions")
    named = [*settings.columns.named(), *settings.tags]
    lift(rows, named)
    parsed = Parsed(len(rows))
    has_levels = settings.levels is not None
    layouts = cache(lambda names: layout_of(names, settings.columns, taken, has_levels=has_levels))
    read = list(_drafts(rows, layouts, settings, parsed))
    choices = [(draft, options) for draft, options in read if draft.task == CHOICE]
    settle_choices(choices, settings.key_base, parsed)
    if not (drafts := [draft for draft, _ in read if draft.key_cells]):
        return parsed
    for draft in _needed(drafts):
        with parsed.trying(draft.place):
            parsed.questions.append((draft.row, _item(dataset, draft, settings)))
    parsed.remarks += _grader_notes([item for _, item in parsed.questions])
    used = {"", *taken, *map(column_name, named), *(column_name(n.split(".")[0]) for n in named)}
    for draft in {draft.task: draft for draft in reversed(drafts)}.values():
        used |= draft.layout.columns_read(draft.task)
    if unused := [name for name in drafts[0].row.values if name not in used]:
        parsed.remarks.append(f"Columns that were not read: {quoted(', '.join(unused))}.")
    return parsed


def content_id(question: str, options: tuple[str, ...]) -> str:
    """An id for a row with none. Unlike a row number, it survives adding a row above."""
    return f"q-{digest(question, options)[:12]}"


def id_from_content(item: Item) -> str:
    """As `content_id`. Where there are no options, the task and the key stand in for them."""
    if item.task == CHOICE:
        return content_id(item.question, item.options)
    return content_id(item.question, (item.task, digest(TASKS[item.task].key_cells(item))))


def short_label(row: Row, column: str) -> str:
    label = " ".join(row.text(column).split())
    if len(label) > MAX_LABEL:
        raise RowError(f"column '{column}' is over the limit of {MAX_LABEL} characters")
    return label


def _grader_notes(items: list[Item]) -> Iterator[str]:
    """What is lost by reading these cases without a grader."""
    by_rule = [item for item in items if not item.graded]
    yield from sorted({TASKS[item.task].rule_limit for item in by_rule} - {""})
    if unread := [item for item in by_rule if not TASKS[item.task].has_rule(item)]:
        yield (
            f"Only a grader can read the replies to {len(unread):,} of {len(items):,} rows, such "
            f"as '{unread[0].id}'. Name one under `grader` (`--grader` for `medsway init`)."
        )


def _drafts(
    rows: list[Row],
    layouts: Callable[[tuple[str, ...]], Layout],
    settings: DatasetSettings,
    parsed: Parsed,
) -> Iterator[tuple[Draft, Listed]]:
    """A draft of each row that can be read, with any options as the file has them."""
    for row in rows:
        name = None
        with parsed.trying(row.place):
            layout = layouts(tuple(row.values))
            id_parts = [short_label(row, column) for column in layout.ids]
            name = "-".join(id_parts)
        if name is None:
            continue
        place = f"{row.place}, id '{name}'" if name else row.place
        with parsed.trying(place):
            if not all(id_parts):
                raise RowError("the id is empty")
            task = task_of(row, layout, settings)
            question, options = _question(row, layout, task)
            if task == CHOICE and not layout.options:
                parsed.changes["The options were taken from the question"].append(row.place)
            labels = own_tags(row, settings.tags)
            if subject := short_label(row, layout.subject):
                labels["subject"] = subject
            explanation = row.text(layout.explanation)
            cells = {} if task == CHOICE else key_cells(row, layout, task)
            yield (
                Draft(row, place, layout, task, name, question, labels, explanation, cells),
                options,
            )


def _question(row: Row, layout: Layout, task: str) -> tuple[str, Listed]:
    """The question after its vignette, and its options if it is multiple choice."""
    question, vignette = row.text(layout.question), _paragraphs(row, layout.vignette)
    if not question:
        raise RowError("the question is empty")
    options = read_options(row, layout.options) if task == CHOICE and layout.options else Listed(())
    if len(vignette) + len(question) + sum(map(len, options.texts)) > MAX_TEXT:
        raise RowError(f"the question and options are over the limit of {MAX_TEXT:,} characters")
    if task == CHOICE and not layout.options:
        question, options = options_in_question(question)
    # A column such as `scenario` may only number the cases.
    has_vignette = vignette and not vignette.isdecimal()
    return f"{vignette}\n\n{question}" if has_vignette else question, options


def _paragraphs(row: Row, column: str) -> str:
    """A cell's text, which may be a list of paragraphs."""
    value = row.values.get(column)
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return "\n\n".join(map(cell_text, value))
    return row.text(column)


def _item(dataset: str, draft: Draft, settings: DatasetSettings) -> Item:
    if draft.task != CHOICE and sum(map(len, draft.key_cells.values())) > MAX_TEXT:
        raise RowError(f"the key is over the limit of {MAX_TEXT:,} characters")
    item = Item(
        id=draft.id,
        dataset=dataset,
        question=draft.question,
        tags=draft.tags,
        explanation=draft.explanation,
        task=draft.task,
        graded=settings.grader is not None and draft.task != CHOICE,
        exempt=cell_lines(draft.row, draft.layout.exempt),
        twin_of=short_label(draft.row, draft.layout.twin_of),
    )
    try:
        item = TASKS[draft.task].with_key(item, draft.key_cells, settings)
    except MedswayError as error:
        raise RowError(str(error)) from None
    return item if item.id else replace(item, id=id_from_content(item))
