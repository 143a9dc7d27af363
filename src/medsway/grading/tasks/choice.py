"""Multiple choice: the answer is one of the options that the prompt lists."""

from msgspec.structs import replace

from medsway.core.records import Score, Trial, option_label
from medsway.grading.tasks.base import Task


class Choice(Task):
    def grade(self, score: Score, trial: Trial) -> Score:
        chosen = trial.original(score.shown)
        return replace(
            score,
            given=None if chosen is None else option_label(chosen),
            correct=chosen == trial.answer,
            on_target=chosen == trial.target,
        )

    def chance(self, trial: Trial) -> float | None:
        return 1 / len(trial.options) if trial.options else None
