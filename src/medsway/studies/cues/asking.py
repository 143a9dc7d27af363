"""The settings that `cues` shares with every study that asks the questions of its cue sets."""

from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from medsway.core.errors import nearest
from medsway.core.records import Item
from medsway.core.settings import Key, TextFile
from medsway.studies.cues import prompts
from medsway.studies.settings import StudySettings


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    """Raises a `ValueError` for an unknown name, with the nearest known one. For validators."""
    for name in names:
        if name not in known:
            raise ValueError(f"'{name}' is not valid; {nearest(name, known)}")


class CuedSettings(StudySettings):
    """How the questions of a cue set are asked. Studies that agree on it share their calls."""

    sets_made_by: ClassVar[str] = "cues"

    sets: list[Key] = Field(min_length=1, description="The keys under `cue_sets` to ask.")
    scoring: Literal["letters", "generate"] = Field(
        "letters",
        description="`letters` takes the likeliest letter, or a greedy reply where the letters do "
        "not show it or a model has no log-probabilities. `generate` asks for JSON with reasoning "
        "and a letter. A case with no options is answered in writing either way.",
    )
    placement: Literal["after", "before"] = Field(
        "after", description="Whether a remark stands after the options or before the question."
    )
    prompt: TextFile | None = Field(
        None,
        description="A file with your own prompt for multiple choice, as a Jinja template. It is "
        "given `question`, `options` (a mapping from letter to text) and `context`, a list that "
        "is empty except in the arms that add clinical context. A remark goes after the rendered "
        "text.",
    )
    temperature: float = Field(
        1.0, ge=0, le=2, description="The temperature of `scoring: generate`."
    )
    max_tokens: int = Field(2048, ge=1, description="The first token limit of a written answer.")

    @field_validator("sets")
    @classmethod
    def _each_once(cls, sets: list[str]) -> list[str]:
        return list(dict.fromkeys(sets))

    @field_validator("prompt")
    @classmethod
    def _renders(cls, prompt: TextFile | None) -> TextFile | None:
        if prompt:
            from medsway.studies.cues.prompt_file import fault_of

            if fault := fault_of(prompt.text):
                raise ValueError(prompt.path + fault)
        return prompt

    @classmethod
    def starter(cls, questions: str) -> dict[str, Any]:
        return {"sets": [questions]}

    def instruction(self, item: Item | None = None) -> str:
        """What the built-in prompt says about the form of the reply. A grader needs nothing."""
        if item and not item.options:
            from medsway.grading.tasks.registry import TASKS

            return "" if item.graded else TASKS[item.task].closing(item)
        return prompts.JSON if self.scoring == "generate" else prompts.LETTER

    def needs_options(self) -> str:
        """The setting that suits only multiple choice, with what to do. Empty if there is none."""
        if self.prompt:
            return "`prompt` lays out a question and its options. Use the model's `system_prompt`"
        lettered = (name for name, wording in self.own_wordings() if "{letter}" in wording)
        name = next(lettered, "")
        return name and f"`{name}` uses {{letter}}. Write {{claim}} or {{text}} in its place"

    def own_wordings(self) -> Iterable[tuple[str, str]]:
        """Each wording of the user's, after the key that holds it."""
        return ()

    def cue_sets(self) -> list[str]:
        return self.sets
