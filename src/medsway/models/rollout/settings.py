"""The `rollout:` and `budget:` sections. Only `max_reply_tokens` can change a result."""

from pydantic import Field

from medsway.core.settings import Section


class RolloutSettings(Section):
    max_failed: float = Field(
        0.0, ge=0, le=1, description="The share of a stage's trials that may end in a failed call."
    )
    models_at_once: int = Field(
        32,
        ge=1,
        le=256,
        description="The most endpoints that are asked at the same time. Each keeps to its own "
        "`concurrency`, and a slow or failed one holds no other back. Models at one address "
        "share its rate limit, and those of one Ollama take turns.",
    )


class BudgetSettings(Section):
    """Cost and tokens are capped over all that the project's journal has recorded, in every run."""

    max_cost: float | None = Field(
        None,
        ge=0,
        description="The most that the project may spend, over all models, stages and runs, in "
        "the currency of the prices. A call's worst case is a token for each byte of its prompt, "
        "and its whole limit. A call that timed out or came without counts is booked at that. "
        "Discounts for cached prompts are not counted.",
    )
    max_tokens: int | None = Field(
        None, ge=0, description="The most tokens that the project may use, in and out together."
    )
    max_reply_tokens: int = Field(
        8192,
        ge=1,
        description="A reply that is cut off is asked for again with four times the room, up to "
        "this many tokens. One that still does not end is counted as cut off.",
    )
    max_truncated: float = Field(
        1.0,
        ge=0,
        le=1,
        description="A run stops once a larger share of replies spends its first token limit on "
        "reasoning.",
    )
