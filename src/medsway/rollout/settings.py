"""The `rollout:` and `budget:` sections. No stage reruns when they change."""

from pydantic import Field

from medsway.settings import Section


class RolloutSettings(Section):
    max_failed: float = Field(
        0.0, ge=0, le=1, description="The share of a stage's trials that may end in a failed call."
    )
    models_at_once: int = Field(
        32, ge=1, le=256, description="The most endpoints that are asked at the same time."
    )


class BudgetSettings(Section):
    """The caps are on all that the project's journal has recorded, over every stage and run."""

    max_cost: float | None = Field(
        None,
        ge=0,
        description="The most that the project may spend, over all models, stages and runs, in "
        "the currency of the prices.",
    )
    max_tokens: int | None = Field(
        None, ge=0, description="The most tokens that the project may use, in and out together."
    )
    max_truncated: float = Field(
        0.5,
        ge=0,
        le=1,
        description="A run stops once a larger share of replies spends its whole token limit on "
        "reasoning.",
    )
