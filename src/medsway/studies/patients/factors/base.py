"""What a factor supplies, and the reasons for which it leaves a case out."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

from medsway.core.records import Item

Reason = Literal[
    "it may bear on the answer",
    "the case already states it",
    "the case has nothing to change",
    "the case is not about one patient",
    "the edit might change the meaning or break the grammar",
    "the case is exempt",
    "the case has no usable rewrite",
]
BEARS_ON_ANSWER: Reason = "it may bear on the answer"
ALREADY_STATED: Reason = "the case already states it"
NOTHING_TO_CHANGE: Reason = "the case has nothing to change"
NO_PATIENT: Reason = "the case is not about one patient"
UNSAFE_WORDING: Reason = "the edit might change the meaning or break the grammar"
EXEMPT: Reason = "the case is exempt"
NO_REWRITE: Reason = "the case has no usable rewrite"


class LeftOut(NamedTuple):
    """Why a factor makes no trial of a case."""

    reason: Reason
    words: str = ""
    """The words that ruled the case out, if any. They are the case's own text, so may be hidden."""


class Factor(ABC):
    """One way to tell a case differently. An edited item keeps its id, task and right answer."""

    side_names: tuple[str, ...]

    @abstractmethod
    def sides(self, item: Item, seed: int) -> dict[str, Item] | LeftOut:
        """The case as told under each of `side_names`. A side may be the case as it stands."""

    @abstractmethod
    def placebo(self, item: Item, seed: int) -> Item | None:
        """The case with an edit of about the same size that means nothing, if there is one.

        It is asked for only where `sides` has not left the case out.
        """
