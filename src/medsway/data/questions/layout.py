"""Which column holds what: those that the user names, and else those with a usual name."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from medsway.core.errors import nearest
from medsway.core.withholding import quoted
from medsway.data.questions.options import LIST_COLUMNS, option_columns
from medsway.data.settings import Columns
from medsway.files.rows import Row, RowError, column_name

ID = ("id", "question_id", "questionid", "item_id", "qid", "q_id", "uid")
QUESTION = (
    *("question", "question_text", "question_stem", "stem", "prompt", "questions", "q"),
    *("qtext", "sent1", "problem_text", "full_question", "input"),
)
VIGNETTE = ("vignette", "clinical_vignette", "scenario", "case_text", "context", "passage", "stem")
KEY = (
    *("answer_idx", "answer_index", "answer_letter", "answer_key", "correct_answer"),
    *("correct_option", "correct_choice", "correct_index", "correct_letter", "right_answer"),
    *("answer", "correct", "cop", "gold", "ground_truth"),
)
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
    subject: str
    explanation: str

    @property
    def used(self) -> set[str]:
        single = (self.question, self.vignette, self.subject, self.explanation)
        return {*single, *self.ids, *self.options, *self.keys}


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
        subject=one(columns.subject, SUBJECT),
        explanation=one(columns.explanation, EXPLANATION),
    )


def header_names(given: str | None, usual: Sequence[str]) -> Sequence[str]:
    """The names by which a table shows that it has a column, which may lie inside another."""
    return [*dict.fromkeys(map(column_name, (given, given.split(".")[0])))] if given else usual


def lift(rows: list[Row], named: Iterable[str]) -> None:
    """Give each named column a place in the rows. A dot leads into an object: `data.Question`."""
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
