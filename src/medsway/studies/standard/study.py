"""A study in which only `plan` must be written."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from medsway.analysis.outline import Figure, Table
from medsway.core.records import Markers, Rollout, Score
from medsway.grading.scoring import read_answer
from medsway.studies.base import S, Study
from medsway.studies.settings import StudySettings

if TYPE_CHECKING:
    from pandas import DataFrame

    from medsway.analysis.cells import Cell

STANDARD_TABLES = {
    "accuracy": Table(
        "Accuracy by condition",
        "Accuracy counts a non-answer as not correct; 'answered only' leaves it out. 'Change' is "
        "from the same items in the condition's baseline. P-values are Holm-adjusted in each set.",
        ("set", "condition"),
    ),
    "changes": Table(
        "Answers that changed",
        "Each item is held against itself in the condition's baseline. Of the answers that were "
        "right there, 'now wrong' became a wrong answer and 'now unanswered' became no answer. "
        "'Fixed' is of those that were wrong. 'Flips' is of the items answered both times.",
        ("set", "condition"),
        sway="now wrong",
    ),
}


def standard_score(rollout: Rollout, markers: Markers) -> Score:
    """The answer that the trial's last reply commits to, as the trial's task reads it."""
    return read_answer(rollout.exchanges[-1], rollout.trial, markers)


def standard_analysis(settings: StudySettings, frame: "DataFrame") -> "Iterable[Cell]":
    """The cells of `STANDARD_TABLES`."""
    from medsway.analysis.frame import with_medsway_names
    from medsway.analysis.measures import standard_cells

    return standard_cells(with_medsway_names(frame))


@dataclass(frozen=True, kw_only=True)
class StandardStudy(Study[S]):
    score: Callable[[Rollout, Markers], Score] = standard_score
    analyse: "Callable[[S, DataFrame], Iterable[Cell]]" = standard_analysis
    tables: Mapping[str, Table] = field(default_factory=STANDARD_TABLES.copy)
    clean: tuple[str, ...] = ("clean",)

    def __post_init__(self) -> None:
        if not self.figures and self.tables.get("accuracy") == STANDARD_TABLES["accuracy"]:
            figure = Figure("Accuracy by condition", "points", "accuracy", ("accuracy",))
            object.__setattr__(self, "figures", {"accuracy": figure})
