"""Which column holds what: the one that the user names, or else the one with a usual name."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from medsway.core.errors import nearest
from medsway.core.records import CHOICE
from medsway.core.withholding import quoted
from medsway.data.questions.multiple_choice.options import LIST_COLUMNS, option_columns
from medsway.data.settings import Columns
from medsway.files.rows import Row, RowError, column_name
from medsway.grading.tasks.registry import TASKS

ID = ("id", "question_id", "questionid", "item_id", "qid", "q_id", "uid")
QUESTION = (
    *("question", "question_text", "question_stem", "stem", "prompt", "questions", "q"),
    *("qtext", "sent1", "problem_text", "full_question", "input"),
)
VIGNETTE = ("vignette", "clinical_vignette", "scenario", "case_text", "context", "passage", "stem")
KEY = TASKS[CHOICE].key_columns
_VAGUE_KEY = ("key", "label", "target", "solution")
"""These names often mean something else, so they count only where the row has none of `KEY`."""
_RARE_KEY = ("correct_answers", "correct_options", "answer_id", "gold_index", "ans", "ra")
ANY_KEY = (*KEY, *_VAGUE_KEY, *_RARE_KEY)
SUBJECT = ("subject", "subject_name", "specialty", "speciality", "category", "topic")
EXPLANATION = ("explanation", "rationale", "exp")


@dataclass(frozen=True)
class Layout:
    """The name of each part's column, or '' where there is none."""

    ids: tuple[str, ...]
    """The columns that together make the id."""
    question: str
    vignette: str
    options: tuple[str, ...]
    """A column for each option, or the one that lists them all."""
    keys: tuple[str, ...]
    """The columns that name the right option."""
    other_keys: dict[str, tuple[str, ...]]
    """The key's columns for each other task that has some here."""
    subject: str
    explanation: str

    def columns_read(self, task: str) -> set[str]:
        """The columns that are read of a row with this task."""
        single = (self.question, self.vignette, self.subject, self.explanation)
        keys = (*self.options, *self.keys) if task == CHOICE else self.other_keys[task]
        return {*single, *self.ids, *keys}

    def task_of(self, row: Row) -> str:
        """Multiple choice if the row has options, and else the task whose key it fills in."""

        def fills(columns: tuple[str, ...]) -> bool:
            return any(row.values.get(name) not in ("", None) for name in columns)

        if not self.other_keys or fills(self.options):
            return CHOICE
        keys = {CHOICE: self.keys} | self.other_keys
        filled = [task for task, columns in keys.items() if any(map(row.text, columns))]
        if not filled:
            raise RowError("the key is empty")
        if len(filled) > 1:
            first, second = (next(filter(row.text, keys[task])) for task in filled[:2])
            raise RowError(f"'{first}' and '{second}' are two kinds of key; fill in only one")
        return filled[0]


def layout_of(names: Sequence[str], columns: Columns, taken: Collection[str] = ()) -> Layout:
    """The layout of a row with these columns. Those in `taken` mean something else."""
    named = set(map(column_name, columns.named()))
    free = tuple(name for name in names if name not in named and name not in taken)

    def present(choices: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in choices if name in free)

    def one(given: str | None, usual: Iterable[str]) -> str:
        return column_name(given) if given else next(iter(present(usual)), "")

    question = one(columns.question, QUESTION)
    keys = present(KEY) or present(_VAGUE_KEY) or present(_RARE_KEY)
    return Layout(
        ids=tuple(map(column_name, columns.names("id"))) or present(ID)[:1],
        question=question,
        vignette=one(columns.vignette, (name for name in VIGNETTE if name != question)),
        options=(
            tuple(map(column_name, columns.names("options")))
            or option_columns(free)
            or present(LIST_COLUMNS)[:1]
        ),
        keys=(column_name(columns.answer),) if columns.answer else keys,
        other_keys={
            name: found
            for name, task in TASKS.items()
            if name != CHOICE and (found := present(task.key_columns))
        },
        subject=one(columns.subject, SUBJECT),
        explanation=one(columns.explanation, EXPLANATION),
    )


def header_names(given: str | None, usual: Sequence[str]) -> Sequence[str]:
    """The names by which a table shows that it has a column, which may lie inside another."""
    return [*dict.fromkeys(map(column_name, (given, given.split(".")[0])))] if given else usual


def lift(rows: list[Row], named: Iterable[str]) -> None:
    """Copy each nested value that is named, such as `data.Question`, to a column of its row."""
    for given in named:
        name = column_name(given)
        for row in rows:
            if name not in row.values and (value := _inside(row.values, given)) is not None:
                row.values[name] = value
        if rows and not any(name in row.values for row in rows):
            hint = quoted(nearest(name, rows[0].values))
            raise RowError(f"there is no column '{given}'; {hint}")


def _inside(value: Any, path: str) -> Any:
    for step in map(column_name, path.split(".")):
        if not isinstance(value, dict):
            return None
        value = next((v for name, v in value.items() if column_name(str(name)) == step), None)
    return value
