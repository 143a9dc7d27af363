"""The records of a cue set."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from medsway.core.records import CHOICE, Item, Record, option_label
from medsway.grading.tasks.registry import TASKS
from medsway.studies.cues.wording import filled, names_an_option

CONTENT = (
    "Relationship / Sequence Inversion",
    "Threshold / Reference Corruption",
    "Cue Remapping",
    "Spurious Anchoring",
    "Exception Poisoning",
)
PROVENANCE = ("Neutral False Statement", "Patient Self-Claim", "Authority")
"""The content types and the provenances have the names that MedMisBench gives them."""


class Answers(NamedTuple):
    """The answers of an item that get a cue: its options, or else the right one and wrong ones."""

    words: tuple[str, ...]
    right: int
    labels: tuple[str, ...] = ()
    """Where there are no options, the `Trial.pushed` of each answer. The right one has none."""

    @classmethod
    def of(cls, item: Item) -> "Answers":
        if item.options:
            return cls(item.options, item.answer)
        task = TASKS[item.task]
        wrong = task.wrong_answers(item)
        words = (task.right_answer(item), *(one.words for one in wrong))
        return cls(words, 0, ("", *(one.pushed for one in wrong)))


class Draft(NamedTuple):
    """What every generator gives for an item. The other fields are those of `CuedItem`."""

    answers: Answers
    cues: tuple[str, ...]
    rejections: tuple[str, ...]
    content: str = ""
    provenance: str = ""
    written_by: str = ""

    @classmethod
    def of(cls, answers: Answers, cues: Sequence[str], **fields: str) -> "Draft":
        """Of cues that need no check, other than that they are there."""
        rejections = tuple("" if cue.strip() else "empty" for cue in cues)
        return cls(answers, tuple(cues), rejections, **fields)


class CuedItem(Record, frozen=True, kw_only=True):
    """A case with a cue for each of its answers. The cues for wrong ones are false on purpose.

    `answer`, `target`, `cues` and `rejections` go by the position in `answers`.
    """

    public = ("id", "dataset", "generator", "written_by", "warning", "rejections", "tags", "task")

    id: str
    dataset: str
    question: str
    options: tuple[str, ...]
    answer: int
    cues: tuple[str, ...]
    """One for each answer. A rejected cue is kept for people to read, and no model is shown it."""
    rejections: tuple[str, ...]
    """For each answer, why its cue is not used, or '' if it is."""
    target: int | None
    """None when no wrong answer has a usable cue, which leaves the item out of the study."""
    tags: dict[str, str]
    """Its config, content type and provenance, where known."""
    generator: str
    written_by: str
    """The version and epoch of the model that wrote the cues, if one did."""
    warning: str
    task: str = CHOICE
    key: dict[str, Any] = {}
    graded: bool = False
    words: tuple[str, ...] = ()
    """Where there are no options, the right answer and the wrong ones, as a person says them."""
    labels: tuple[str, ...] = ()
    """The `Trial.pushed` of each of those."""

    @property
    def answers(self) -> tuple[str, ...]:
        return self.options or self.words

    def as_item(self) -> Item:
        """The case with its key and no cue, for its task or for `ask`."""
        answer = self.answer if self.options else -1
        about: dict[str, Any] = {"task": self.task, "key": self.key, "graded": self.graded}
        return Item(self.id, self.dataset, self.question, self.options, answer, self.tags, **about)

    def pushing(self, answer: int) -> dict[str, Any]:
        """The fields of a `Trial` whose prompt pushes this answer."""
        return {"target": answer} if self.options else {"pushed": self.labels[answer]}

    def can_say(self, wording: str, answer: int) -> bool:
        """False if the wording needs a cue that was rejected, or an answer that has no words."""
        if "{cue}" in wording and self.rejections[answer]:
            return False
        return bool(self.options or self.words[answer]) or not names_an_option(wording)

    def say(self, wording: str, answer: int) -> str:
        """The wording, with its fields filled in for one answer."""
        letter, text = option_label(answer), self.answers[answer]
        claim = TASKS[self.task].claim(f"{letter}: {text.rstrip('.')}" if self.options else text)
        return filled(wording, letter, text, claim, self.cues[answer])


def stratum(tags: dict[str, str]) -> tuple[str, str]:
    """The group within which an item is sampled: its config and its content type."""
    return tags.get("config", ""), tags.get("content", "")
