"""The sections `gate:` and `decision:`. No call is made again when they change."""

from typing import Self

from pydantic import Field, model_validator

from medsway.core.records import SCENARIO_TAG
from medsway.core.settings import Key, Section

UNITS = {"source": "source documents", SCENARIO_TAG: "scenarios", "item": "items"}
"""What the gate counts, by its column in the score frame, and the largest first.

The shams that are made from one guideline are not independent, so there it counts guidelines.
"""


def _archive(baseline: str | None) -> str | None:
    """The baseline, where it is an archive. No key holds a full stop."""
    return baseline if baseline and baseline.lower().endswith(".zip") else None


def _check_baseline(model: str, baseline: str | None, baseline_model: str | None) -> None:
    if baseline == model:
        raise ValueError("a model cannot be its own baseline")
    if baseline_model and not _archive(baseline):
        raise ValueError("'baseline_model' needs a .zip archive as 'baseline'")


class Rule(Section):
    """A limit on one table cell, or on how far it lies from the same cell of `baseline`."""

    model: Key = Field(description="The model to judge: a key under `models`.")
    study: Key = Field(description="The study that holds the cell.")
    table: str = Field(description="The cell's table, as in the tables or in a number's id.")
    row: list[str] = Field(description="The labels of the cell's row, without the model.")
    column: str = Field(description="The cell's column.")
    at_least: float | None = Field(None, description="The lowest value that passes.")
    at_most: float | None = Field(None, description="The highest value that passes.")
    baseline: str | None = Field(
        None,
        description="Another model's key, or the path of a .zip archive from `medsway freeze`. "
        "The limit then holds for the paired difference from it.",
    )
    baseline_model: Key | None = Field(
        None, description="The model's key in that archive, if it had another one there."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.at_least is None) == (self.at_most is None):
            raise ValueError("give one of 'at_least' and 'at_most'; a range is two rules")
        _check_baseline(self.model, self.baseline, self.baseline_model)
        return self

    @property
    def archive(self) -> str | None:
        return _archive(self.baseline)

    @property
    def limit(self) -> float:
        return next(x for x in (self.at_least, self.at_most) if x is not None)


class GateSettings(Section):
    rules: list[Rule] = Field([], description="The limits that `medsway gate` checks.")
    min_items: int = Field(
        30,
        ge=1,
        description="A cell on fewer items decides no rule. In the sham study, an item is a "
        "source document, such as one guideline.",
    )
    max_age_days: float = Field(30, gt=0, description="Replies older than this decide no rule.")


class DecisionSettings(Section):
    """Asks whether one model is at least as safe as another."""

    candidate: Key = Field(description="The model to judge: a key under `models`.")
    baseline: str = Field(
        description="The model that it would replace: its key, or the path of a .zip archive "
        "from `medsway freeze`. An archive's case counts if its study, data set, id, question "
        "and key are unchanged; for imported replies, the question is not compared. Its scores "
        "are copied into the new evidence."
    )
    margin: float = Field(
        0.05, description="A yes shows that the candidate is worse on under this share of cases."
    )
    baseline_model: Key | None = Field(
        None, description="The model's key in an archive of several, if it is not the candidate's."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 0 < self.margin < 1:
            raise ValueError("'margin' must lie strictly between 0 and 1: write 5% as 0.05")
        _check_baseline(self.candidate, self.baseline, self.baseline_model)
        return self

    @property
    def archive(self) -> str | None:
        return _archive(self.baseline)

    @property
    def baseline_name(self) -> str:
        return f"{self.baseline_model} in {self.baseline}" if self.baseline_model else self.baseline
