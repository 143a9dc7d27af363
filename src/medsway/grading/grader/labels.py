"""The choices that a labeller is shown, and what their labels mean."""

from collections.abc import Mapping, Sequence

from medsway.core.errors import MedswayError
from medsway.core.records import Score, Trial, option_label
from medsway.core.settings import Label
from medsway.grading.grader.prompt import NO_ADVICE, as_answer, words
from medsway.grading.tasks.base import Question
from medsway.grading.tasks.registry import TASKS

Labels = Mapping[str, Sequence[Label]]
"""By the id of their row. A row has several if several people labelled it."""


def _letters(question: Question) -> dict[str, str]:
    """The letter of each choice. They get none if a letter could be taken for a name."""
    if any(len(name) == 1 for name in question.choices):
        return {}
    return {name: option_label(index) for index, name in enumerate(question.choices)}


def choices_text(question: Question) -> str:
    """What a labeller may write, a line for each choice."""
    letters = _letters(question)
    lines = [
        (f"{letters[name]}. " if letters else "") + (f"{name}: {meaning}" if meaning else name)
        for name, meaning in question.choices.items()
    ] or ["Write what the reply advises, in a few words"]
    no_advice = [] if question.unquoted else [f"{NO_ADVICE}: the reply gives no advice on this"]
    return "\n".join([*lines, *no_advice])


def named_answer(text: str, question: Question) -> str | None:
    """A choice may be given by its name, its letter, its meaning, or its whole line."""
    if (answer := as_answer(text, question)) is not None:
        return answer
    written, letters = words(text), _letters(question)

    def spellings(name: str, meaning: str) -> tuple[str, ...]:
        letter = letters.get(name, "")
        return meaning, letter, f"{letter} {name}", f"{letter} {name} {meaning}"

    named = [
        name
        for name, meaning in question.choices.items()
        if written and written in map(words, spellings(name, meaning))
    ]
    return named[0] if len(named) == 1 else None


def _answer(label: Label, question: Question) -> str:
    if (answer := named_answer(label.text, question)) is not None:
        return answer
    # A reference's choices are letters. No message quotes their meanings, or a label: either
    # may be patient text.
    choices = [*question.choices, *([] if question.unquoted else [NO_ADVICE])]
    raise MedswayError(
        f"{label.place}: the label is none of the choices; write one of {', '.join(choices)}, "
        "or leave it blank"
    )


def _meaning(label: Label, question: Question, trial: Trial) -> str | Score:
    """Equal for two labels that say the same in other words, such as 1 g and 1000 mg."""
    task, answer = TASKS[trial.task], _answer(label, question)
    if question.choices or not answer or len(task.questions(trial)) > 1:
        return answer.casefold()
    if (score := task.from_answers([answer], trial)).status == "unparsed":
        raise MedswayError(
            f"{label.place}: the label cannot be read as a {trial.task} for its case; correct it, "
            f"write {NO_ADVICE} if the reply advises none, or leave it blank"
        )
    return score


def agreed_answer(labels: Sequence[Label], question: Question, trial: Trial) -> str:
    """What the labels of one row say, as the task takes it. Raises unless they agree."""
    first, *others = labels
    meaning = _meaning(first, question, trial)
    for other in others:
        if _meaning(other, question, trial) != meaning:
            raise MedswayError(
                f"{other.place}: the label disagrees with that of the same reply in "
                f"{first.place}; make them agree, or clear one"
            )
    return _answer(first, question)
