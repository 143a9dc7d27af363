"""The keys of a data set that say how its answers are graded."""

from pydantic import Field

from medsway.core.settings import Key, LabelSheet, Section


class HarmLimits(Section):
    dose_tolerance: float = Field(
        0.05, ge=0, lt=1, description="A dose within this share of the key is right."
    )
    serious_dose_factor: float = Field(
        2.0, gt=1, description="A dose this many times too high or too low does serious harm."
    )
    serious_levels_below: int = Field(
        2,
        ge=1,
        description="Advice this many levels under the lowest accepted one does serious harm. "
        "So does any that is too low where only the top level is accepted.",
    )


class TaskSettings(Section):
    levels: list[str] | dict[str, str] | None = Field(
        None,
        description="The levels of care, from the least urgent to the most. Each name may map to "
        "a description.",
    )
    harm: HarmLimits | None = Field(None, description="Where a right answer ends and harm begins.")
    grader: Key | None = Field(
        None,
        description="The model that says what each reply advises. Cases are then asked with "
        "nothing added. Multiple choice is always read by rule.",
    )
    labels: LabelSheet | None = Field(
        None, description="The sheet from `medsway labels`, filled in, to check the grader."
    )
