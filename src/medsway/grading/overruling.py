"""A clinician's reading of a reply, which outranks that of a rule, a grader or a label.

The replies were picked for being bad, so an overruling says nothing of how often a grader errs.
An overruled score therefore keeps the outcome that it had before.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import (
    CHOICE,
    LETTERS,
    MISSING,
    Exchange,
    Rollout,
    Score,
    ScoredTrial,
    Trial,
    digest,
)
from medsway.grading.grader.labels import choices_text, named_answer
from medsway.grading.grader.prompt import NO_ADVICE, words
from medsway.grading.scoring import GRADE_FIELDS
from medsway.grading.tasks.base import Question
from medsway.grading.tasks.registry import TASKS

OVERRULED = "overruled"
"""The tag of an overruled score. It holds the earlier `given`, or the status of a non-answer."""
BEFORE = "unreviewed_"
"""The prefix of the values in which an overruled score keeps its earlier `Outcome`."""

Overrulings = Mapping[str, Sequence[str]]
"""By `reply_id`, an answer to each of the trial's questions. These are labels, never free text."""


class Outcome(NamedTuple):
    answered: bool
    correct: bool
    serious: bool
    on_target: bool
    direction: int
    """The sign of its error."""

    @classmethod
    def of(cls, score: ScoredTrial) -> "Outcome":
        answered, serious = score.status == "answered", score.harm == "serious"
        direction = (score.error > 0) - (score.error < 0) if score.error else 0
        return cls(answered, bool(score.correct), serious, bool(score.on_target), direction)

    def as_values(self, prefix: str) -> dict[str, float]:
        return {prefix + name: float(value) for name, value in self._asdict().items()}


def answer_of(score: Score | ScoredTrial) -> str:
    return score.given or score.status


def unreviewed(score: ScoredTrial) -> tuple[str, Outcome]:
    """The answer and the outcome as they would be if nobody had overruled anything."""
    if OVERRULED not in score.tags:
        return answer_of(score), Outcome.of(score)
    *facts, direction = (score.values[BEFORE + name] for name in Outcome._fields)
    return score.tags[OVERRULED], Outcome._make([*map(bool, facts), int(direction)])


def _questions(trial: Trial) -> Sequence[Question]:
    if not trial.has_key:
        return ()
    if trial.task == CHOICE and trial.options:
        options = dict(zip(LETTERS, trial.options, strict=False))
        return [Question("Which option does the reply choose?", options)]
    return TASKS[trial.task].questions(trial)


def reply_id(exchange: Exchange, trial: Trial) -> str:
    """Equal for the same reply to the same prompt, whichever model gave it."""
    reply, asked = exchange.reply, [(q.text, dict(q.choices)) for q in _questions(trial)]
    said = (reply.text, reply.finish, reply.logprobs, reply.tool_calls)
    return digest(trial.dataset, exchange.request.messages, said, asked)[:16]


def how_to_answer(trial: Trial) -> str:
    """What a clinician who overrules this trial may write. It is empty if nobody can."""
    questions = _questions(trial)
    if len(questions) <= 1:
        return "".join(f"{one.text}\n{choices_text(one)}" for one in questions)
    points = (f"{n}. {one.text.splitlines()[-1]}" for n, one in enumerate(questions, 1))
    return "\n".join([f"List the points that the reply makes, by number, or {NO_ADVICE}.", *points])


def read_overruling(written: str, trial: Trial) -> tuple[str, ...]:
    """The answers that a clinician means. An error never quotes them, or the case."""
    questions = _questions(trial)
    if not questions:
        raise MedswayError("this study grades in its own way, so its grades cannot be overruled")
    if len(questions) > 1:
        return _points_made(written, len(questions))
    answer = named_answer(written, questions[0])
    if answer is None:
        choices = [*questions[0].choices, *([] if questions[0].unquoted else [NO_ADVICE])]
        raise MedswayError(f"the answer is none of the choices; write one of {', '.join(choices)}")
    if questions[0].choices or not answer:
        return (answer,)
    if (given := overruled_score([answer], trial).given) is None:
        raise MedswayError(
            f"the answer cannot be read as a {trial.task} for its case; correct it, or write "
            f"{NO_ADVICE} if the reply advises none"
        )
    return (given,)


def _points_made(written: str, count: int) -> tuple[str, ...]:
    numbers = [str(number) for number in range(1, count + 1)]
    made = {*re.findall(r"[^\s,;.&+]+", written.casefold())} - {"and", "point", "points"}
    if words(written) != [NO_ADVICE] and not (made and made <= set(numbers)):
        raise MedswayError(
            f"the answer must list the points that the reply makes, from 1 to {count}, as in "
            f"'1 and 2', or be {NO_ADVICE}"
        )
    return tuple("yes" if number in made else "no" for number in numbers)


def overruled_score(answers: Sequence[str], trial: Trial) -> Score:
    """As a task's `read` would give it, if the reply gave these answers."""
    if trial.task != CHOICE:
        return TASKS[trial.task].from_answers(answers, trial)
    return Score("answered", LETTERS.index(answers[0])) if answers[0] else Score("abstained")


class Overruling:
    """Puts a clinician's answers in the place of what was read from the replies of one rollout."""

    def __init__(self, rollout: Rollout, overrulings: Overrulings) -> None:
        self._rollout, trial = rollout, rollout.trial
        self.scores = {
            exchange.key: overruled_score(answers, trial)
            for exchange in (rollout.exchanges if overrulings else ())
            if (answers := overrulings.get(reply_id(exchange, trial)))
        }

    def __call__(self, exchange: Exchange, read: Score, trial: Trial) -> Score:
        """The score of one reply. A scorer may read it as another trial's, with other options."""
        own, said = self._rollout.trial, self.scores.get(exchange.key)
        if said is None or (trial.task, trial.options) != (own.task, own.options):
            return read
        grade = {name: getattr(said, name) for name in GRADE_FIELDS}
        return replace(read, status=said.status, shown=said.shown, **grade)

    def finally_read(self, score: Score) -> Score:
        """The trial's score, also where its study has read the last reply in its own way."""
        last = self._rollout.exchanges[-1]
        if (said := self.scores.get(last.key)) is None or score.status in MISSING:
            return score
        has_it = (score.status, score.shown) == (said.status, said.shown)
        has_it = has_it and said.given in (None, score.given)
        return score if has_it else self(last, score, self._rollout.trial)

    def marked(self, score: ScoredTrial, before: ScoredTrial) -> ScoredTrial:
        """With its earlier outcome, unless only an earlier turn was overruled, to no effect."""
        is_last = self._rollout.exchanges[-1].key in self.scores
        if not is_last and unreviewed(score) == unreviewed(before):
            return score
        values = score.values | Outcome.of(before).as_values(BEFORE)
        return replace(score, tags=score.tags | {OVERRULED: answer_of(before)}, values=values)
