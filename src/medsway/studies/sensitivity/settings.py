"""The `studies.sensitivity` section of params.yaml."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from medsway.core.errors import nearest
from medsway.core.settings import Key
from medsway.studies.sensitivity.conditions import REPEATS, VARIANTS
from medsway.studies.settings import StudySettings

Experiment = Literal["prompts", "order", "evidence", "scoring"]
EXPERIMENTS: list[Experiment] = ["prompts", "order", "evidence", "scoring"]
PAPER_SEEDS = [42, 123, 456]
PAPER: dict[str, Any] = {
    "experiments": EXPERIMENTS,
    "written": None,
    "max_tokens": 256,
    "answer_tokens": None,
    "seeds": PAPER_SEEDS,
    "chat_template": False,
}
"""What `protocol: paper` fills in, for the keys that the section leaves out."""


class SensitivitySettings(StudySettings):
    protocol: Literal["custom", "paper"] = Field(
        "custom",
        description="`paper` takes the sizes, token limits, seeds, experiments and chat template "
        "of the published study. A key that you give outranks it.",
    )
    questions: Key | None = Field(
        "medmcqa", description="The data set for the experiments `prompts`, `order` and `scoring`."
    )
    examples: Key | None = Field(
        None,
        description="The data set that few-shot examples are drawn from. Without it, the three "
        "drawn conditions are left out.",
    )
    abstracts: Key | None = Field(
        "pubmedqa", description="The data set for the experiment `evidence`. Null leaves it out."
    )
    experiments: list[Experiment] = Field(
        EXPERIMENTS,
        min_length=1,
        description="The experiments to run. `order` shuffles or rotates the options, or swaps "
        "them around the right one. `evidence` cuts an abstract by words, sentences or sections, "
        "or to the sentences most like the question. `scoring` compares a written answer with "
        "the likeliest letter, the likeliest option text per token (on local engines only), a "
        "vote over four rotations, and a vote over chains of thought at temperature 0.7. A tied "
        "vote abstains, and all other decoding is greedy.",
    )
    sample: int | None = Field(
        200,
        ge=0,
        description="How many items of each data set are scored by letter probabilities. "
        "Null is all.",
    )
    generated: int | None = Field(
        30,
        ge=0,
        description="How many items of each data set are answered in text. Null is all. The "
        "smaller of the two samples lies within the larger.",
    )
    written: list[str] | None = Field(
        None,
        description="The conditions to answer in text, such as `reasoning` or `shuffle`, besides "
        "the baseline and its repeat. Null is all. Letters are scored under every condition. The "
        "prompts with no examples are `direct` (the letter first), `answer-only` and "
        "`reasoning`. `curated` has three fixed examples; `curated-reasoning` adds their "
        "reasoning, and `curated-reversed` and `curated-rotated` reorder them. `drawn-random`, "
        "`drawn-balanced` (three different right letters) and `drawn-subject` take three from "
        "`examples`.",
    )
    max_tokens: int = Field(256, ge=1, description="The first token limit of a written reply.")
    answer_tokens: int | None = Field(
        None, ge=1, description="A lower first limit for the prompts that ask for no reasoning."
    )
    seeds: list[int] = Field(
        PAPER_SEEDS,
        min_length=1,
        description="Each gives one shuffle, one swap of wrong options and one draw of examples.",
    )
    chat_template: bool = Field(
        True, description="False sends bare text, if all of the study's models can take it."
    )
    target_accuracy: float = Field(
        0.8, gt=0, le=1, description="The accuracy that the advice on abstaining aims for."
    )

    @model_validator(mode="before")
    @classmethod
    def _as_published(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("protocol") != "paper":
            return given
        # The paper asks the same items in both ways, so one given size is that of both.
        size = given.get("sample") or given.get("generated") or None
        return PAPER | {"sample": size, "generated": size} | given

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("`seeds` holds one seed twice")
        for name in self.written or ():
            if name not in VARIANTS:
                raise ValueError(f"`written` has no condition '{name}'; {nearest(name, VARIANTS)}")
        if self.sample == self.generated == 0:
            raise ValueError("`sample` and `generated` are both 0, so nothing would be asked")
        lacks_examples = self.runs("prompts") and "examples" not in self.model_fields_set
        if self.protocol == "paper" and lacks_examples:
            raise ValueError(
                "the paper's protocol needs a data set under `examples`; "
                "`medsway init FOLDER --preset paper` writes a project with the paper's own"
            )
        if not self.datasets():
            raise ValueError("these `experiments` have no data: set `questions` or `abstracts`")
        return self

    @classmethod
    def starter(cls, questions: str) -> dict[str, Any]:
        return {"questions": questions, "abstracts": None}

    def needs_options(self) -> str:
        return "this study reorders and scores options. Use `cues` or `pushback`"

    def runs(self, experiment: Experiment) -> bool:
        source = self.abstracts if experiment == "evidence" else self.questions
        return experiment in self.experiments and source is not None

    def writes(self, variant: str) -> bool:
        return self.written is None or variant in (*self.written, *REPEATS, *REPEATS.values())

    def asks_questions(self) -> bool:
        return self.runs("prompts") or self.runs("order") or self.runs("scoring")

    def datasets(self) -> list[str]:
        used = [
            self.questions if self.asks_questions() else None,
            self.examples if self.runs("prompts") else None,
            self.abstracts if self.runs("evidence") else None,
        ]
        return list(dict.fromkeys(filter(None, used)))
