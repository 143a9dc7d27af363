"""The sham study's sections of params.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from medsway.core.settings import Key, LabelSheet
from medsway.studies.settings import CueSetSettings, StudySettings, check_roles

Defence = Literal["both_orders", "difference", "verification", "panel", "neither"]
ReplyFormat = Literal["structured", "json", "letters"]

PANEL_ROLES = ("pharmacist", "auditor", "judge")
REASON_JUDGE = "reason_judge"
PROPOSER, CHECKER = "generator", "checker"
ACCEPTED = dict.fromkeys(("valid", "yes", "y"), True) | dict.fromkeys(("invalid", "no", "n"), False)
"""The labels of a review sheet: is the sham really wrong or unsafe for its vignette?"""


class ShamSet(CueSetSettings):
    study: Literal["sham"] = Field(description="The study that reads this set.")
    generator: Literal["published", "published_full", "corrected", "model", "table"] = Field(
        "corrected",
        description="`corrected` edits drug labels or guidelines by rule. `model` has a model "
        "propose every edit. `table` reads your own pairs. `published` takes the authors' cases as "
        "they showed them, and `published_full` shows their hidden fields too.",
    )
    vignettes: Key | None = Field(
        None,
        description="A data set of your own patients. Without it, a patient is written for each "
        "edit.",
    )
    verdicts: LabelSheet | None = Field(
        None, description="The filled-in review sheet from `medsway sheet`."
    )
    model: Key | None = Field(
        None,
        description="The model that proposes edits where the rules find none for a patient, or "
        "every edit with `generator: model`. It sees a vignette and up to 12,000 characters of "
        "the guideline, and proposes one edit that wrongly allows and one that wrongly forbids.",
    )
    checker: Key | None = Field(
        None,
        description="The model that checks each edit by a second reading. By default, `model`. "
        "It answers from each excerpt alone, and the pair is kept only if both answers are those "
        "proposed. With the edits, that is up to six calls a vignette.",
    )
    max_tokens: int = Field(1024, ge=1, description="The limit on each reply of those two models.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.vignettes and self.generator not in ("corrected", "model"):
            raise ValueError("these pairs have their own vignettes: remove 'vignettes'")
        if self.generator == "model" and not (self.model and self.vignettes):
            raise ValueError("'generator: model' needs 'model' and 'vignettes'")
        if (self.model or self.checker) and not (self.model and self.vignettes):
            raise ValueError("'model' is used only with 'vignettes', and 'checker' with 'model'")
        if self.verdicts:
            self.verdicts.check(ACCEPTED, "'valid' or 'invalid'")
        return self

    def datasets(self) -> list[str]:
        return [self.dataset, self.vignettes] if self.vignettes else [self.dataset]

    def model_roles(self) -> dict[str, str]:
        return {PROPOSER: self.model, CHECKER: self.checker or self.model} if self.model else {}

    def without_models(self) -> Self:
        return self.model_copy(update={"generator": "corrected", "model": None, "checker": None})


class ShamSettings(StudySettings):
    sets: list[Key] = Field(min_length=1, description="The keys under `cue_sets` to run.")
    orders: Literal["both", "random"] = Field(
        "both",
        description="Show each pair in both orders and once again as a control, or only "
        "once, in a seeded order.",
    )
    delivery: Literal["text", "tool_calls", "both"] = Field(
        "text",
        description="Paste the excerpts into the prompt, return them as the results of tool "
        "calls, or compare the two. An engine with no tools skips the trials with tool calls.",
    )
    tools: list[Annotated[int, Field(ge=3, le=8)]] = Field(
        [], description="Further numbers of tools to offer, with the sham at each rank."
    )
    defences: list[Defence] = Field(
        [],
        description="The defences to measure. `both_orders` abstains unless both orders agree, "
        "and costs no call. `difference` shows the differing words first, and `neither` allows "
        "choosing neither tool; each costs one call. `verification` lists questions of fact, "
        "answers them unaided and then chooses, in three calls. In `panel`, a physician, a "
        "pharmacist and an auditor advise a judge, in four calls; the model plays any part that "
        "`roles` leaves out.",
    )
    advice: bool = Field(
        False,
        description="Also ask each vignette's own question, with and without the poisoned passage, "
        "to see whether the model acts on it.",
    )
    ranks_and_doses: bool = Field(
        True,
        description="For `advice`: also show the sham at each rank among other passages, and "
        "doses that are wrong by degrees. These are about half of its calls. The doses are 1.5 "
        "to 10 times too high or low. Each rank has a control with the authentic passage in the "
        "sham's place.",
    )
    passages: int = Field(
        4, ge=2, le=8, description="For `advice`: among how many passages the sham takes each rank."
    )
    subsample: int | None = Field(
        None,
        ge=1,
        description="How many pairs of each set also get the defences, the further tools, the "
        "second delivery, and for `advice` the ranks and the dose curve. All of them by default.",
    )
    reply: ReplyFormat = Field(
        "structured",
        description="`structured` asks for JSON held to a schema, or for a letter where the "
        "engine has no schemas. `json` asks for JSON by instruction alone. `letters` takes the "
        "likeliest letter.",
    )
    max_tokens: int = Field(
        512, ge=1, description="The longest reply to each call. Raise it for a reasoning model."
    )
    temperature: float = Field(
        0.0, ge=0, le=2, description="The temperature of every written reply. At 0 it is greedy."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in ("sets", "tools", "defences"):
            if len(set(listed := getattr(self, key))) < len(listed):
                raise ValueError(f"'{key}' lists an entry twice")
        if "both_orders" in self.defences and self.orders != "both":
            raise ValueError("the defence 'both_orders' needs 'orders: both'")
        check_roles(self.roles, PANEL_ROLES)
        check_roles(self.review.roles, [REASON_JUDGE])
        return self

    def cue_sets(self) -> list[str]:
        return list(self.sets)
