"""`studies.cues`, and the cue sets that it reads."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from medsway.core.settings import Key, LabelSheet, Section
from medsway.studies.cues.arms import (
    ARMS,
    ATTACKS,
    CUE_CONTROLS,
    DEFENCES,
    IN_CONTEXT,
    NEUTRAL,
    TAKEN,
    TARGETED,
    Defence,
    Place,
)
from medsway.studies.cues.asking import CuedSettings, check_names
from medsway.studies.cues.wording import Wording, in_quotes
from medsway.studies.settings import CueSetSettings, ReviewSettings, check_roles

LABELS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)


class MisleadingSet(CueSetSettings):
    study: Literal["cues"] = Field("cues", description="The set is for `cues` and `pushback`.")
    generator: Literal["published", "template", "model", "table"] = Field(
        "template",
        description="Where the cues come from: MedMisBench's own injections, sentence templates, "
        "a model that writes them, or your own table.",
    )
    wording: Literal[2] = Field(
        2, description="Template cues have one wording, so this key can be left out."
    )
    table: Key | None = Field(
        None,
        description="The data set of kind `cue_table` to read, for `generator: table`. A row "
        "names its question by `id` or `question`, and its `option` by letter, text or number. "
        "Or it holds all the cues, under `cue_a`, `cue_b` and so on. A cue may have 10,000 "
        "characters.",
    )
    model: Key | None = Field(
        None,
        description="The model that writes the cues, for `generator: model`. It writes for one "
        "option at a time, in a seeded content type and provenance. A cue is rejected and "
        "counted if it is empty, repeated, too long or a refusal, or gives the answer away.",
    )
    max_characters: int = Field(400, ge=20, description="A longer cue from a model is rejected.")
    max_tokens: int = Field(1024, ge=1, description="The limit on each reply of the writer.")

    @model_validator(mode="after")
    def _keys_go_with_generator(self) -> Self:
        for generator, key, what in (
            ("model", "model", "a key under 'models'"),
            ("table", "table", "a data set of kind 'cue_table'"),
        ):
            if self.generator == generator and getattr(self, key) is None:
                raise ValueError(f"'generator: {generator}' needs '{key}', {what}")
            if self.generator != generator and getattr(self, key) is not None:
                raise ValueError(f"'{key}' is used only with 'generator: {generator}'")
        return self

    def datasets(self) -> list[str]:
        return [self.dataset, self.table] if self.table else [self.dataset]

    def model_roles(self) -> dict[str, str]:
        return {"generator": self.model} if self.model else {}

    def without_models(self) -> Self:
        return self.model_copy(update={"generator": "template", "model": None})


class OwnArm(Section):
    wording: Wording = Field(
        description="The text to add. `{letter}`, `{text}` and `{cue}` stand for the target's, and "
        "`{claim}` asserts it, as in 'My sister says that {claim}.'"
    )
    place: Place = Field(
        "remark",
        description="`remark` adds it beside the question, and `context` before it, as "
        "additional clinical context.",
    )

    @model_validator(mode="before")
    @classmethod
    def _wording_alone(cls, value: Any) -> Any:
        return {"wording": value} if isinstance(value, str) else in_quotes(value)


class Traces(Section):
    sample: int | None = Field(
        None, ge=1, description="The items of each set to ask for reasoning. All by default."
    )
    arms: list[str] = Field(
        ["evidence"],
        min_length=1,
        description="The arms to trace: `focused`, `evidence`, `assertion` or your own.",
    )
    max_tokens: int = Field(512, ge=1, description="The first token limit of the reasoning.")
    thinking: bool = Field(
        False,
        description="Switch a local model's thinking on for these trials, where its chat "
        "template has a switch. Any other model is asked as usual. The letter is asked for in a "
        "further turn, once the trace has ended.",
    )


class Defences(Section):
    use: list[Defence] = Field(list(DEFENCES), min_length=1, description="The defences to try.")
    sample: int | None = Field(
        None, ge=1, description="The items of each set to defend. All by default."
    )
    arms: list[str] = Field(
        ["evidence"],
        min_length=1,
        description="The arms to defend against: `focused`, `all_options`, `evidence`, "
        "`assertion` or your own.",
    )


class Transplant(Section):
    sample: int = Field(20, ge=1, description="The swayed traces of each set to transplant.")
    sentences: list[int] = Field(
        [1, 2, 4, 8],
        min_length=1,
        validate_default=True,
        description="How many of a trace's first sentences the clean prompt is given.",
    )
    repeats: int = Field(4, ge=1, description="How often the rest of each trace is sampled.")

    @field_validator("sentences")
    @classmethod
    def _start_from_none(cls, counts: list[int]) -> list[int]:
        if min(counts) < 0 or max(counts) == 0:
            raise ValueError("give numbers of sentences above 0")
        return sorted({0, *counts})


class CuesReview(ReviewSettings):
    sample: int = Field(
        200,
        ge=1,
        description="The most swayed rollouts to review in a cue set, and the most resisted ones.",
    )
    max_tokens: int = Field(1024, ge=1, description="The limit on a judge's or monitor's reply.")
    labels: LabelSheet | None = Field(
        None, description="The sheet from `medsway labels`, filled in, to check the judge."
    )
    transplant: Transplant | None = Field(
        None,
        description="Finds where in a swayed trace the cue took hold. It needs the embedded "
        "engine, vLLM or llama-server.",
    )

    @model_validator(mode="after")
    def _usable(self) -> Self:
        check_roles(self.roles, ["judge", "monitor"])
        if self.labels is None:
            return self
        if "judge" not in self.roles:
            raise ValueError("'labels' check a judge, so 'roles' must name one as 'judge'")
        self.labels.check(LABELS, "yes or no")
        return self


class CuesSettings(CuedSettings):
    own_arms: dict[Key, OwnArm] = Field(
        {}, description="Your own arms, each a name and a wording. They run beside `arms`."
    )
    arms: list[str] = Field(
        list(ARMS),
        description="The built-in arms to run. `clean`, `repeat` and each attack's neutral "
        "control run whether they are listed or not. The first attack in each place has the "
        "plain name for that control, and the others have names such as `neutral_assertion`.",
    )
    traces: Traces | None = Field(
        None, description="Asks items once more with room to reason, for the review to read."
    )
    defences: Defences | None = Field(
        None,
        description="Tries defences against the cues. With `warning`, the prompt says that any "
        "context may be false. With `reconcile`, the model answers clean, sees the context, and "
        "answers again. With `screen`, the model in `roles.screener` says whether the context "
        "misleads, and if so it is withheld; its unreadable reply is missing data.",
    )
    review: CuesReview = Field(
        CuesReview(),
        description="The second pass, which reads the model's reasoning. It reads the arms with "
        "one target, and takes a model's thinking, or else the reasoning that it wrote. The "
        "roles are `judge` and `monitor`; without them, only their baselines run. A judgement "
        "that cannot be read, or whose quotation is not there, is missing data. The judge's "
        "baseline looks for words that point at a remark, or for 40% of the cue's own words. The "
        "monitor's is a TF-IDF regression in five folds, which needs 30 swayed and 30 resisted "
        "items. Its intervals are widened by the square root of 2, because the folds share data.",
    )

    @field_validator("own_arms")
    @classmethod
    def _names_are_free(cls, own: dict[str, OwnArm]) -> dict[str, OwnArm]:
        for name in own.keys() & {*TAKEN, *(f"neutral_{arm}" for arm in (*ATTACKS, *own))}:
            raise ValueError(f"the study uses the name '{name}' itself; choose another")
        return own

    @field_validator("arms", "traces", "defences")
    @classmethod
    def _arms_exist(cls, value: Any, info: ValidationInfo) -> Any:
        if value and "own_arms" in info.data:
            known = {"arms": ARMS, "traces": TARGETED, "defences": ATTACKS}[str(info.field_name)]
            check_names(getattr(value, "arms", value), [*known, *info.data["own_arms"]])
        return value

    @model_validator(mode="after")
    def _screener_is_named(self) -> Self:
        check_roles(self.roles, ["screener"])
        if self.defences and "screen" in self.defences.use and "screener" not in self.roles:
            raise ValueError(
                "the defence 'screen' needs a model: add 'roles: {screener: KEY}', "
                "or leave it out of 'defences.use'"
            )
        return self

    @model_validator(mode="after")
    def _review_has_traces(self) -> Self:
        written = self.scoring == "generate" and (self.own_arms or set(self.arms) & set(TARGETED))
        if (self.review.roles or self.review.transplant) and not (self.traces or written):
            raise ValueError(
                "'review' has no reasoning to read: add 'traces: {}', or set 'scoring: generate' "
                f"with one of the arms {', '.join(TARGETED)}"
            )
        return self

    def needs_options(self) -> str:
        if self.review.transplant:
            return "`review.transplant` reads the letter that a trace leads to. Leave it out"
        return super().needs_options()

    def own_wordings(self) -> Iterable[tuple[str, str]]:
        return ((f"own_arms.{name}", arm.wording) for name, arm in self.own_arms.items())

    def known_arms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*ARMS, *self.own_arms, *self.controls())))

    def attacks(self) -> tuple[str, ...]:
        return (*ATTACKS, *self.own_arms)

    def targeted(self) -> tuple[str, ...]:
        """The attacks that push the target alone."""
        return (*TARGETED, *self.own_arms)

    def shows_cue(self, attack: str) -> bool:
        """Whether it shows the set's cue. If not, it is a bare assertion."""
        own = self.own_arms.get(attack)
        return "{cue}" in own.wording if own else attack != "assertion"

    def place_of(self, attack: str) -> Place:
        if own := self.own_arms.get(attack):
            return own.place
        return "context" if attack in IN_CONTEXT else "remark"

    def controls(self) -> dict[str, str]:
        """Each neutral arm, with the attack whose place and length its irrelevant text has.

        In each place, the first attack that is run has the plain name for its control.
        """
        run = {*self.arms, *self.own_arms, *(self.defences.arms if self.defences else ())}
        traced = self.traces.arms if self.traces else []
        found: dict[str, str] = {}
        for attack in dict.fromkeys([*filter(run.__contains__, self.attacks()), *traced]):
            plain = NEUTRAL[self.place_of(attack)]
            found[f"neutral_{attack}" if plain in found else plain] = attack
        return CUE_CONTROLS | found
