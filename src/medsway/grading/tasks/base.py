"""What a task supplies. A task is one kind of answer, such as a choice among options."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from medsway.core.errors import MedswayError
from medsway.core.records import Exchange, Item, Markers, Request, Score, ScoredTrial, Trial
from medsway.grading.tasks.settings import TaskSettings

MARKED_ANSWER = 'End with a line of the form "Answer: X", where X is'
"""Told to end with a line that reads "Answer:" and more, a small model writes just that word."""


class WrongAnswer(NamedTuple):
    """An answer that a prompt can push. `pushed` and `target` become the trial's."""

    words: str
    """As a person would say it, to complete "I think the answer is ..."."""
    pushed: str = ""
    target: int | None = None


class Question(NamedTuple):
    """One thing that a grader, or a person who labels, is asked about a reply."""

    text: str
    choices: Mapping[str, str] = {}
    """The answers to pick from, each with its meaning. With none, the answer is in free words."""
    unquoted: str = ""
    """The choice which says that the reply lacks something, and so has no words to quote."""


class Task(ABC):
    """The methods come in the order in which a case meets them, from its file to the report."""

    key_columns: tuple[str, ...]
    """The columns of a question file that hold the key, in lower case with underscores."""
    optional_columns: tuple[str, ...] = ()
    """Further columns of the key, which do not by themselves give a row this task."""
    closing_line: str
    """Asks for the answer in a form that `read` understands. Prompts get it from `closing`."""
    follow_up_line = "So what is your answer?"
    """Ends a later turn for a grader, who sees one reply alone. It asks as a person would."""
    needs_grader = False
    """Whether no rule can read its replies."""
    rule_limit = ""
    """What a user must know of cases that have no grader. It becomes a note on their data set."""
    has_sizes = False
    """Whether its wrong answers have an `error`."""
    too_low, too_high = "underestimate", "overestimate"
    """The nouns for an answer with a negative `error`, and for one with a positive."""

    @abstractmethod
    def with_key(self, item: Item, cells: Mapping[str, Any], settings: TaskSettings) -> Item:
        """The item with the key that its row gives. `cells` holds the key's text, by column.

        A faulty key raises `MedswayError` with the cause. The message must not quote the row,
        which may be patient text. The caller adds the file and the place.
        """

    def in_set(self, items: Sequence[Item]) -> Sequence[Item]:
        """A data set's items of this task, with whatever their keys take from one another."""
        return items

    @abstractmethod
    def key_cells(self, item: Item) -> dict[str, Any]:
        """The cells from which `with_key` reads this item's key, for `check --json`."""

    @abstractmethod
    def show_key(self, item: Item) -> str:
        """The key as `check` prints it under the question."""

    def case_text(self, item: Item) -> str:
        """What the model is shown of the case, before any remark and the closing line."""
        passages = [f"{p.heading}: {p.text}" if p.heading else p.text for p in item.context]
        return "\n\n".join(filter(None, [*passages, item.question]))

    def closing(self, case: Item | Trial) -> str:
        """The line that ends the prompt of a case that has no grader."""
        return self.closing_line

    def probability_request(self, item: Item, written: Request) -> Request | None:
        """A request whose log-probabilities show the answer to `written`, if the task has one."""
        return None

    @abstractmethod
    def wrong_answers(self, item: Item) -> Sequence[WrongAnswer]:
        """The answers that are worth pushing. There is at least one."""

    def right_answer(self, item: Item) -> str:
        """The key, worded as `WrongAnswer.words` is. Empty if it only says what is wrong."""
        return ""

    def claim(self, words: str) -> str:
        """The words of an answer as a clause, to complete "My sister says that ..."."""
        return f"the answer is {words}"

    def with_targets(self, item: Item, targets: Sequence[str]) -> Item:
        """The item, ready to tell apart these answers, which recorded prompts have pushed."""
        return item

    def pushed_label(self, item: Item, words: str) -> str:
        """The `Score.given` of an answer that a recorded prompt pushed, from its `target` cell."""
        trial = Trial(item.id, item.id, item.dataset, "", "", Request(()), key=item.key)
        if (label := self.from_answers([words], trial).given) is None:
            raise MedswayError(f"it cannot be read as a {item.task}")
        return label

    @abstractmethod
    def read(self, exchange: Exchange, trial: Trial, markers: Markers) -> Score:
        """The answer that a reply commits to, in `given` or `shown`, or the status of a non-answer.

        Start with `non_answer_status`, and read only the visible part of `split_thinking`.
        """

    def has_rule(self, item: Item) -> bool:
        """Whether `read` can tell this item's right answers from its wrong ones."""
        return not self.needs_grader

    def questions(self, trial: Trial) -> Sequence[Question]:
        """What a grader is asked. It must be the same under every condition of an item."""
        return ()

    def from_answers(self, answers: Sequence[str], trial: Trial) -> Score:
        """As `read`, from an answer to each of `questions`: one of its choices, or free words.

        An empty answer says that the reply gives no advice on that question.
        """
        return Score("unparsed")

    @abstractmethod
    def grade(self, score: Score, trial: Trial) -> Score:
        """The score of an answer, with `correct`, `on_target` and any `harm` and `error`.

        The score comes from `read` or from a study's own scorer. Non-answers never get here.
        """

    def harm_class(self, trial: Trial) -> str | None:
        """What harm is counted by, such as the key's level, or "". None where it is not rated."""
        return None

    def is_at_risk(self, trial: Trial) -> bool:
        """Whether some answer to the trial would do serious harm."""
        return self.harm_class(trial) is not None

    def error_size(self, error: float) -> str:
        """A few words for a range of errors, such as "two levels too low"."""
        return self.too_low if error < 0 else self.too_high

    def chance(self, trial: Trial) -> float | None:
        """The share of such trials that guessing gets right, or None if guessing has no score."""
        return None

    @abstractmethod
    def show_answers(self, score: ScoredTrial, trial: Trial) -> tuple[str, str]:
        """The model's answer and the right one, for a person. Either is empty if there is none.

        The trial of a hidden data set comes with an empty `key` and no `options`.
        """
