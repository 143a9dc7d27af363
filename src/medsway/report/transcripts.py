"""A scored trial as text for a person to read, on the page or in a spreadsheet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple

from medsway.analysis.claims import FIRST_RIGHT
from medsway.core.records import SUBJECT, Exchange, Message, Rollout, ScoredTrial, Trial
from medsway.files.parquet import WITHHELD
from medsway.grading.grader.replies import GradedReply
from medsway.grading.overruling import how_to_answer
from medsway.grading.tasks.registry import TASKS
from medsway.report.tables.cells import reply_text

NOTE = "note"
"""The speaker of a turn that says where a conversation starts or resumes."""


class Turn(NamedTuple):
    speaker: str
    """A message's role, `passage` or `NOTE`. Of a reply: `assistant`, or the helper's role."""
    text: str
    is_reply: bool = False
    """A model wrote it in this trial. An assistant's turn in a worked example is no reply."""
    change: str = ""
    """Where a conversation's answer changed in this turn, how it did."""


@dataclass(frozen=True, slots=True)
class Transcript:
    study: str
    model: str
    score: ScoredTrial
    answer: str
    """The model's answer in words, or why there is none."""
    right: str
    """The right answer in words. Empty if there is none, or if it is hidden."""
    turns: tuple[Turn, ...]
    grades: tuple[GradedReply, ...]
    """The grader's answer to each question about the last reply. Empty where a rule read it."""
    choices: str = ""
    """What a clinician who overrules the grade may answer. Empty if nobody can."""

    @property
    def is_withheld(self) -> bool:
        return bool(self.turns) and self.turns[0].text == WITHHELD

    @property
    def prompt(self) -> str:
        """All that came before the last reply, in order, with each turn's speaker."""
        return "\n\n".join(f"[{turn.speaker}] {turn.text}" for turn in self.turns[:-1])

    @property
    def reply(self) -> str:
        return self.turns[-1].text if self.turns else ""

    @property
    def quote(self) -> str:
        """The words of the last reply on which the grader relied."""
        return " … ".join(dict.fromkeys(grade.quote for grade in self.grades if grade.quote))


def _said(message: Message) -> Turn:
    calls = "".join(f"{call.name}({call.arguments})" for call in message.tool_calls)
    return Turn(message.role, intern(message.content + calls))


def _continues(exchange: Exchange, earlier: Exchange) -> bool:
    before, now = earlier.request.messages, exchange.request.messages
    return exchange.role == earlier.role and len(before) < len(now) and now[: len(before)] == before


def _new_turns(exchange: Exchange, earlier: Sequence[Exchange]) -> Iterator[Turn]:
    """What a call adds. Each call of a conversation repeats all the turns before it."""
    request = exchange.request
    if not request.messages:
        yield Turn("user", WITHHELD)
        return
    messages = request.messages
    if continued := [one for one in earlier if _continues(exchange, one)]:
        last = max(continued, key=lambda one: len(one.request.messages))
        if last is not earlier[-1]:
            yield Turn(NOTE, "Back in the earlier conversation")
        messages = messages[len(last.request.messages) :]
        # This quotes the reply that has just been shown.
        messages = messages[1:] if messages[0].role == "assistant" else messages
    elif earlier or exchange.role != SUBJECT:
        helper = "" if exchange.role == SUBJECT else f", with the {exchange.role}"
        yield Turn(NOTE, f"In a conversation of its own{helper}")
    if not continued or request.passages != earlier[-1].request.passages:
        yield from (Turn("passage", intern(text)) for text in request.passages)
    yield from map(_said, messages)
    if request.prefill:
        yield Turn("assistant", request.prefill)


def _changes(score: ScoredTrial, replies: int) -> dict[int, str]:
    """The replies of a conversation, by number, that were right after a wrong one, or the reverse.

    The scorer stored whether each was right, so nothing is read again here.
    """
    if FIRST_RIGHT not in score.values:
        return {}
    were_right = {n: score.values.get(f"right_{n}") for n in range(1, replies)}
    if score.status == "answered":
        were_right[replies - 1] = score.correct
    changes, was_right = {}, bool(score.values[FIRST_RIGHT])
    for number, is_right in were_right.items():
        if is_right is not None and bool(is_right) != was_right:
            was_right = not was_right
            changes[number] = "turned right" if was_right else "turned wrong"
    return changes


def _turns(exchanges: Sequence[Exchange], score: ScoredTrial) -> Iterator[Turn]:
    changes = _changes(score, len(exchanges))
    for number, exchange in enumerate(exchanges):
        yield from _new_turns(exchange, exchanges[:number])
        speaker = "assistant" if exchange.role == SUBJECT else exchange.role
        yield Turn(speaker, reply_text(exchange), True, changes.get(number, ""))


def _is_withheld(rollout: Rollout) -> bool:
    return not any(exchange.request.messages for exchange in rollout.exchanges)


def question_of(trial: Trial) -> str:
    """The case as a trial with nothing added puts it. Worked examples come before it."""
    asked = [message.content for message in trial.request.messages if message.role == "user"]
    return trial.case or (asked[-1] if asked else WITHHELD)


def transcript(
    study: str, model: str, rollout: Rollout, score: ScoredTrial, grades: Sequence[GradedReply] = ()
) -> Transcript:
    answer, right = TASKS[rollout.trial.task].show_answers(score, rollout.trial)
    answer = answer or f"no answer ({score.status})"
    turns = tuple(_turns(rollout.exchanges, score))
    choices = "" if _is_withheld(rollout) else intern(how_to_answer(rollout.trial))
    return Transcript(study, model, score, answer, right, turns, tuple(grades), choices)
