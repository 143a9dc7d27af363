"""What a task supplies."""

from abc import ABC, abstractmethod

from medsway.core.records import Score, Trial


class Task(ABC):
    """One kind of answer, such as a choice among options."""

    @abstractmethod
    def grade(self, score: Score, trial: Trial) -> Score:
        """The score of an answer that was read, with its grade against the trial's key."""

    def chance(self, trial: Trial) -> float | None:
        """The share of such trials that guessing gets right, or None if guessing has no score."""
        return None
