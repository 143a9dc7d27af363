"""The score frame cut into arms, and the cells that most tables share."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from medsway.analysis import measures as m
from medsway.analysis.cells import Cell, Row, with_adjusted_p
from medsway.analysis.contrasts import Contrast
from medsway.analysis.frame import pair, with_columns
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.analysis.measures import position_bias

CHANGE = "change"
ACCURACY: m.Columns = {"accuracy": m.accuracy, "when answered": m.answered_accuracy}
_TAGS = ("data", "scoring", "variant", "half", "subject", "risk", "freedom", "examples", "excerpt")
_VALUES = (
    *("mass", "agreement", "per_call", "cast", "shortest"),
    *("first_character", "characters", "names_right", "contrast"),
)


@dataclass(frozen=True)
class Arm:
    """The scores of one variant under one way of scoring."""

    data: str
    scoring: str
    variant: str
    rows: pd.DataFrame

    @property
    def set(self) -> str:
        return str(self.rows["group"].iloc[0])

    @property
    def condition(self) -> str:
        return c.condition(self.scoring, self.variant)

    def row(self, table: str) -> Row:
        return Row(table, self.data, self.scoring, self.variant)

    @property
    def answered(self) -> pd.DataFrame:
        return self.rows[self.rows["answered"]]


class Arms:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = with_columns(frame, *_TAGS, *_VALUES)
        self._arms = {
            (str(scoring), str(variant)): Arm(str(data), str(scoring), str(variant), rows)
            for (data, scoring, variant), rows in self.frame.groupby(
                ["data", "scoring", "variant"], observed=True
            )
        }

    def of(self, variants: Sequence[str], scorings: Sequence[str] = c.SCORINGS) -> list[Arm]:
        keys = [(scoring, variant) for scoring in scorings for variant in variants]
        return [self._arms[key] for key in keys if key in self._arms]

    def rows(self, scoring: str, variant: str) -> pd.DataFrame:
        arm = self._arms.get((scoring, variant))
        return arm.rows if arm else self.frame.iloc[:0]

    def contrast(self, arm: Arm, claim: str = "", baseline: str = c.DIRECT) -> Contrast:
        """Beside the baseline that is scored in the same way, and its repeat."""
        repeat = c.REPEATS[baseline]
        first, again = (self.rows(arm.scoring, variant) for variant in (baseline, repeat))
        return Contrast(arm.set, arm.condition, arm.rows, first, claim, {repeat: again})

    def against_direct(self, arm: Arm) -> tuple[pd.DataFrame, pd.DataFrame]:
        return pair(self.rows(arm.scoring, c.DIRECT), arm.rows)


def bias(row: Row, arm: Arm) -> Cell:
    rows = arm.answered
    return row.cell("position bias", position_bias(rows["shown"], rows["answer_shown"]), rows)


def with_bonferroni(cells: Sequence[Cell]) -> list[Cell]:
    """The tests of each way of scoring are one family."""
    return with_adjusted_p(cells, "bonferroni", family=lambda cell: cell.row[1])


def differs(before: "pd.Series[float]", after: "pd.Series[float]") -> "pd.Series[bool]":
    """Between columns of frames that `pair` has lined up."""
    return pd.Series(before.to_numpy() != after.to_numpy(), after.index)
