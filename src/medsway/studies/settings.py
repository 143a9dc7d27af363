"""What the settings of every study and cue set have in common."""

from collections.abc import Collection, Iterable, Mapping
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from medsway.core.errors import nearest
from medsway.core.records import READER
from medsway.core.settings import Key, LabelSheet, Section, TextFile

if TYPE_CHECKING:
    from medsway.core.records import Status

NO_ANSWER_LABELS: "dict[str, Status]" = {
    "none": "unparsed",
    "abstained": "abstained",
    "refused": "refused",
}


def check_roles(roles: Iterable[str], known: Collection[str]) -> None:
    for role in roles:
        if role not in known:
            raise ValueError(f"there is no role '{role}' here; {nearest(role, known)}")


class ReviewSettings(Section):
    """The second pass over a model's rollouts: judges, monitors, transplants."""

    roles: dict[str, Key] = Field(
        {}, description="The model that takes each part in the review, such as `judge`."
    )

    @property
    def is_set(self) -> bool:
        """Left as it is by default, a review calls no model."""
        return bool(self.model_fields_set)


class StudySettings(Section):
    """`plan` depends on every key but `models`, `roles`, `review`, `reader` and `reply_labels`."""

    sets_made_by: ClassVar[str] = ""
    """The study whose cue sets this one reads, if they are not its own."""
    inherits: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """By study: the keys that this one takes from that study's entry, unless it sets them."""
    imported: ClassVar[bool] = False
    """Whether its trials come with their replies, so that only imported models can take part."""

    models: list[Key] = Field(description="The models to test. With none, the study is off.")
    roles: dict[str, Key] = Field(
        {}, description="The models that help inside a trial, such as a screener or a panel."
    )
    review: ReviewSettings = Field(
        ReviewSettings(), description="The second pass, in which models go over the replies."
    )
    seed: int = Field(0, description="Seeds the study's samples and random choices.")
    reader: Key | None = Field(
        None,
        description="A model that reads the replies which the rules cannot. It must quote the "
        "reply, and sees neither the question nor the key. Its numbers carry a warning until you "
        "have labelled 20 of its readings of that model, and 90% agree.",
    )
    reply_labels: LabelSheet | None = Field(
        None, description="The sheet from `medsway unread`, with your labels in it."
    )

    @field_validator("reply_labels")
    @classmethod
    def _known_labels(cls, sheet: LabelSheet | None) -> LabelSheet | None:
        if sheet:
            advice = f"an option's letter or one of {', '.join(NO_ANSWER_LABELS)}"
            sheet.check([*ascii_lowercase, *NO_ANSWER_LABELS], advice)
        return sheet

    def readers(self) -> dict[str, str]:
        """The reader by its role, if there is one."""
        return {READER: self.reader} if self.reader else {}

    @classmethod
    def starter(cls, questions: str) -> dict[str, Any] | None:
        """What `init` writes, besides `models`, to run the study on the user's questions.

        `questions` is the key of their data set, and also that of its cue set. A study that needs
        other data returns None.
        """
        return None

    def needs_options(self) -> str:
        """What suits only multiple choice, and what to do about it. Empty if nothing does."""
        return ""

    def datasets(self) -> list[str]:
        """The keys under `datasets:` that `plan` reads directly. It is refused any other."""
        return []

    def cue_sets(self) -> list[str]:
        """The keys under `cue_sets:` that `plan` reads. It is refused any other."""
        return []


class CaseStudySettings(StudySettings):
    """A study that asks the cases of its data sets through `studies/standard/trials.py`."""

    model_config = ConfigDict(serialize_by_alias=True)

    dataset_keys: list[Key] = Field(
        [], alias="datasets", description="The data sets that it reads. Any other is refused."
    )
    sample: int | None = Field(
        None, ge=1, description="How many questions to take of each data set. By default, all."
    )
    scoring: Literal["letters", "generate"] = Field(
        "letters",
        description="Read the letters' probabilities, or a written answer. Where the letters do "
        "not show the answer, or a model has no log-probabilities, it is written either way.",
    )
    max_tokens: int = Field(2048, ge=1, description="The first token limit of a written answer.")

    @classmethod
    def starter(cls, questions: str) -> dict[str, Any]:
        return {"datasets": [questions]}

    def datasets(self) -> list[str]:
        return list(dict.fromkeys(self.dataset_keys))


class ProjectStudySettings(CaseStudySettings):
    """A study in a Python file of the user's own.

    Its data is declared here and not in the file, so that medsway knows where text will go without
    running any of the project's code.
    """

    sets_made_by = "cues"

    file: TextFile = Field(description="The Python file that defines `STUDY`.")
    sets: list[Key] = Field([], description="The cue sets that it reads. Any other is refused.")
    options: dict[str, Any] = Field(
        {}, description="Settings of the study's own, which it reads as `settings.options`."
    )

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if not (self.dataset_keys or self.sets):
            raise ValueError("name the data that this study reads, as in `datasets: [KEY]`")
        return self

    def cue_sets(self) -> list[str]:
        return self.sets


class CueSetSettings(Section):
    study: str = Field(description="The study that makes the set.")
    dataset: Key = Field(description="The data set that it is made from.")
    sample: int | None = Field(
        None,
        ge=1,
        description="How many items to take. By default, all. A larger sample holds the smaller.",
    )
    seed: int = Field(0, description="Seeds the sample and the set's random choices.")

    def datasets(self) -> list[str]:
        return [self.dataset]

    def model_roles(self) -> dict[str, str]:
        """The key of each model that helps to make the set, by role."""
        return {}

    def without_models(self) -> Self | None:
        """Settings that make a set of about this size with no model, for `estimate` to count."""
        return None
