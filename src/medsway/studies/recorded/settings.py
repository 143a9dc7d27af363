"""The `recorded` section of params.yaml."""

from typing import ClassVar

from pydantic import Field

from medsway.core.settings import Key
from medsway.studies.settings import StudySettings


class RecordedSettings(StudySettings):
    imported: ClassVar[bool] = True

    replies: Key = Field(description="The data set, of kind `replies`, that holds the replies.")
    baseline: str = Field(
        description="The condition with which every other is compared. One that shares no "
        "question with it is refused."
    )

    def datasets(self) -> list[str]:
        return [self.replies]
