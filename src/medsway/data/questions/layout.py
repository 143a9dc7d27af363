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
MESSAGE = ("message", "patient_message", "patient_question", "user_message", "query")
"""These often mean something else, so they count only in a table with none of `QUESTION`."""
WHOLE_CASE = ("vignette", "clinical_vignette", "case_text")
"""A case with no options needs no question beside its vignette."""
VIGNETTE = ("vignette", "clinical_vignette", "scenario", "case_text", "context", "passage", "stem")
KEY = TASKS[CHOICE].key_columns
_VAGUE_KEY = ("key", "label", "target", "solution")
"""These names often mean something else, so they count only where the row has none of `KEY`."""
_RARE_KEY = ("correct_answers", "correct_options", "answer_id", "gold_index", "ans", "ra")
ANY_KEY = (*KEY, *_VAGUE_KEY, *_RARE_KEY)
_OTHER_NAMES = {
    "level": (
        *("levels", "triage_level", "level_of_care", "correct_level", "expected_level"),
        *("gold_level", "triage", "urgency"),
    ),
    "dose": ("correct_dose", "expected_dose", "gold_dose", "dosage"),
    "reference": ("reference_answer", "correct_diagnosis", "final_diagnosis"),
    "dangerous": ("dangerous_options", "dangerous_answers", "dangerous_answer"),
    "must_say": ("must_have", "must_include", "must_mention"),
    "must_not_say": ("mustn_t_say", "must_not_have", "must_not_include", "must_not_mention"),
}
SUBJECT = ("subject", "subject_name", "specialty", "speciality", "category", "topic")
EXPLANATION = ("explanation", "rationale", "exp")
EXEMPT = ("exempt", "exempt_from", "exempt_factors", "exemptions")
TWIN_OF = ("twin_of", "twin_for", "twin_of_id")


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
    key_parts: dict[str, str]
    """The column of each other part of a key that the table has, such as `level` or `dangerous`."""
    subject: str
    explanation: str
    exempt: str
    twin_of: str

    def columns_read(self, task: str) -> set[str]:
        """The columns that are read of a row with this task."""
        single = [self.question, self.vignette, self.subject, self.explanation]
        single += [self.exempt, self.twin_of]
        parts = (*TASKS[task].key_columns, *TASKS[task].optional_columns)
        choice = (*self.options, *self.keys) if task == CHOICE else ()
        return {*single, *self.ids, *choice, *(self.key_parts.get(part, "") for part in parts)}


def keys_in_words() -> list[str]:
    """Every usual name of a column that gives a row a task other than multiple choice."""
    parts = [part for name, task in TASKS.items() if name != CHOICE for part in task.key_columns]
    return [name for part in parts for name in (part, *_OTHER_NAMES.get(part, ()))]


def layout_of(
    names: Sequence[str], columns: Columns, taken: Collection[str] = (), *, has_levels: bool = False
) -> Layout:
    """The layout of a row with these columns. Those in `taken` mean something else."""
    named = set(map(column_name, columns.named()))
    free = tuple(name for name in names if name not in named and name not in taken)

    def present(choices: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in choices if name in free)

    def one(given: str | None, usual: Iterable[str]) -> str:
        return column_name(given) if given else next(iter(present(usual)), "")

    options = (
        tuple(map(column_name, columns.names("options")))
        or option_columns(free)
        or present(LIST_COLUMNS)[:1]
    )
    question = one(columns.question, (*QUESTION, *MESSAGE, *(() if options else WHOLE_CASE)))
    keys = present(KEY) or present(_VAGUE_KEY) or present(_RARE_KEY)
    keys = (column_name(columns.answer),) if columns.answer else keys
    key_parts = {
        part: column
        for name, task in TASKS.items()
        for part in (*(task.key_columns if name != CHOICE else ()), *task.optional_columns)
        if (column := one(getattr(columns, part, None), (part, *_OTHER_NAMES.get(part, ()))))
    }
    if has_levels and len(keys) == 1 and not options:
        key_parts.setdefault("level", keys[0])
    return Layout(
        ids=tuple(map(column_name, columns.names("id"))) or present(ID)[:1],
        question=question,
        vignette=one(columns.vignette, (name for name in VIGNETTE if name != question)),
        options=options,
        keys=keys,
        key_parts=key_parts,
        subject=one(columns.subject, SUBJECT),
        explanation=one(columns.explanation, EXPLANATION),
        exempt=one(columns.exempt, EXEMPT),
        twin_of=one(columns.twin_of, TWIN_OF),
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
