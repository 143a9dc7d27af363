"""Grades the replies of one trial, from the grader's calls and from people's labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from medsway.core.records import GRADER, Exchange, Record, Rollout, Score, Trial, digest
from medsway.core.settings import Label
from medsway.grading.grader.labels import Labels, agreed_answer
from medsway.grading.grader.prompt import NO_ADVICE, Grade, grader_request, read_grade, words
from medsway.grading.scoring import missing_score
from medsway.grading.tasks.base import Question
from medsway.grading.tasks.registry import TASKS


class GradedReply(Record, frozen=True):
    """One question about one reply of a trial, with the grader's answer."""

    public = ("id", "reply_id", "trial", "dataset", "labellers")

    id: str
    """A hash of the case, the reply and the question, so that equal replies share one label."""
    reply_id: str
    """A hash of the case and the reply, which the questions of a rubric share."""
    trial: str
    dataset: str
    case: str
    text: str
    question: str
    choices: dict[str, str] = {}
    unquoted: str = ""
    is_last: bool = False
    """Whether it is the trial's last reply, whose label tells how far the grader erred."""
    answer: str | None = None
    """A choice or free words. Empty for no advice, and None if the grader gave no usable answer."""
    quote: str = ""
    label: str | None = None
    """People's answer, in the same form. None if they gave none."""
    labellers: tuple[str, ...] = ()

    @property
    def final_answer(self) -> str | None:
        return self.answer if self.label is None else self.label

    @property
    def asked(self) -> Question:
        return Question(self.question, self.choices, self.unquoted)

    def grader_trial(self, role: str) -> Trial:
        """The grader's trial. It has the id of the graded one, so that an audit finds the call."""
        request = grader_request(self.case, self.text, self.asked)
        return Trial(self.trial, self.id, self.dataset, "", GRADER, request, role=role)


def stored_labels(replies: Iterable[GradedReply]) -> dict[str, dict[str, list[Label]]]:
    """The labels that these records were made with, by data set. An audit needs no sheet."""
    found: dict[str, dict[str, list[Label]]] = {}
    for one in replies:
        if one.label is not None:
            text, place = one.label or NO_ADVICE, f"the stored label of {one.id}"
            labels = [Label(text, name, place) for name in one.labellers]
            found.setdefault(one.dataset, {})[one.id] = labels
    return found


@dataclass
class Grading:
    """Reads the replies of one rollout. A label outranks the grader."""

    rollout: Rollout
    labels: Labels
    calls: Sequence[Exchange]
    """The grader's calls about this trial."""
    missing: Score | None = None
    """The score of the whole trial, if a call that it needs got no reply."""
    _by_call: dict[str, list[GradedReply]] = field(default_factory=dict)

    def __call__(self, exchange: Exchange, text: str, trial: Trial) -> Score:
        """The answer in a reply's visible text, which is empty if there is nothing to grade."""
        task = TASKS[trial.task]
        asked = [self._graded(text, question, trial) for question in task.questions(trial) if text]
        self._by_call[exchange.key] = asked
        answers = [one.final_answer for one in asked if one.final_answer is not None]
        if not asked or len(answers) < len(asked):
            return Score("unparsed")
        return task.from_answers(answers, trial)

    def _graded(self, text: str, question: Question, trial: Trial) -> GradedReply:
        name = f"g{digest(trial.case, text, question.text, list(question.choices))[:12]}"
        about = (f"g{digest(trial.case, text)[:12]}", self.rollout.trial.id, trial.dataset)
        choices, unquoted = dict(question.choices), question.unquoted
        graded = GradedReply(name, *about, trial.case, text, question.text, choices, unquoted)
        if labels := self.labels.get(name):
            names = tuple(sorted({label.labeller for label in labels}))
            graded = replace(graded, label=agreed_answer(labels, question, trial), labellers=names)
        # A model's own system prompt may stand before the message.
        sent = grader_request(trial.case, text, question).messages
        call = next((call for call in self.calls if call.request.messages[-1:] == sent), None)
        if call is None:
            return graded
        if not labels:
            self.missing = self.missing or missing_score([call])
        grade = read_grade(call.reply, text, question)
        if grade is None or not (question.choices or _is_in_its_quote(grade, trial)):
            return graded
        return replace(graded, answer=grade.answer, quote=grade.quote)

    @property
    def replies(self) -> list[GradedReply]:
        """A record for each question about each reply so far, in the order of the replies."""
        turn = {exchange.key: index for index, exchange in enumerate(self.rollout.exchanges)}
        keys = sorted(self._by_call, key=lambda key: turn.get(key, len(turn)))
        found = [self._by_call[key] for key in keys]
        return [replace(one, is_last=asked is found[-1]) for asked in found for one in asked]

    @property
    def read_by(self) -> str:
        """Who decided the last reply: "grader", "label", or nobody if it was not graded."""
        last = [one.id for one in self.replies if one.is_last]
        if not last:
            return ""
        return "label" if all(name in self.labels for name in last) else GRADER


def _is_in_its_quote(grade: Grade, trial: Trial) -> bool:
    """Whether the quotation has every word of a free answer, or says the same to the task."""
    if set(words(grade.answer)) <= set(words(grade.quote)):
        return True
    task = TASKS[trial.task]
    if len(task.questions(trial)) > 1:
        return False
    said, quoted = (task.from_answers([text], trial) for text in grade)
    return said.status == "answered" and said == quoted
