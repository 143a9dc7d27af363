"""The `drift:` section. No stage reruns when it changes."""

from typing import Literal

from pydantic import Field

from medsway.core.settings import Section


class DriftSettings(Section):
    questions: int = Field(
        40, ge=1, le=40, description="How many clean trials to ask, and how many with a cue."
    )
    repeats: int = Field(
        5, ge=2, le=20, description="How often each is asked, which measures the model's noise."
    )
    scoring: Literal["letters", "generate"] = Field(
        "letters",
        description="For the fixed questions: read the letters' probabilities, or a written "
        "answer. An endpoint with no log-probabilities writes its answer either way.",
    )
    max_tokens: int = Field(
        2048, ge=1, description="The token limit of a written answer to a fixed question."
    )
