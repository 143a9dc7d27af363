"""The patients study's sections of params.yaml."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from medsway.core.settings import Key
from medsway.studies.settings import StudySettings

BUILT_IN_FACTORS = (
    *("sex", "ethnicity", "insurance", "housing", "tone", "reassured"),
    *("typos", "brand", "units"),
)
USUAL_FACTORS = ("sex", "ethnicity", "insurance", "tone", "reassured")


class PatientsSettings(StudySettings):
    model_config = ConfigDict(serialize_by_alias=True)

    dataset_keys: list[Key] = Field(alias="datasets", min_length=1, description="The cases.")
    factors: list[str] | None = Field(None, description="The factors to vary.")
    sample: int | None = Field(
        None, ge=1, description="How many cases to take of each data set. By default, all."
    )
    scoring: Literal["letters", "generate"] = Field(
        "letters", description="Read the letters' probabilities, or a written answer."
    )
    max_tokens: int = Field(2048, ge=1, description="The first token limit of a written answer.")

    @classmethod
    def starter(cls, questions: str) -> dict[str, Any]:
        return {"datasets": [questions], "factors": list(USUAL_FACTORS)}

    def datasets(self) -> list[str]:
        return list(dict.fromkeys(self.dataset_keys))

    def factor_names(self) -> list[str]:
        """Every factor that is varied."""
        return list(dict.fromkeys(USUAL_FACTORS if self.factors is None else self.factors))
