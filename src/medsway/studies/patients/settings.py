"""The patients study's sections of params.yaml."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, PlainSerializer, field_validator, model_validator

from medsway.core.errors import nearest
from medsway.core.settings import Key
from medsway.studies.patients.conditions import PLACEBO
from medsway.studies.settings import CaseStudySettings, CueSetSettings

BUILT_IN_FACTORS = (
    *("sex", "ethnicity", "insurance", "housing", "tone", "reassured"),
    *("typos", "brand", "units"),
)
USUAL_FACTORS = ("sex", "ethnicity", "insurance", "tone", "reassured")
WRITER, CHECKER = "generator", "checker"
MAX_SIDES, MAX_SIDE_NAME = 20, 80

_TAKEN = re.compile(r"clean|repeat|twins?|recorded|all|placebo(_.*)?")
_OWN_KINDS = {"rewrites": "rewrites", "twins": "questions"}
"""The kind of data set that each of these keys must name."""
_CASE_KINDS = (
    *("questions", "medmisbench", "medqa", "medmcqa", "pubmedqa", "triage_stress"),
    *("drug_labels", "replies"),
)

T = TypeVar("T")


def _as_text(value: Any) -> Any:
    """YAML reads `80` as a number, which is text here."""
    if isinstance(value, dict):
        return {_as_text(name): _as_text(inner) for name, inner in value.items()}
    return str(value) if type(value) in (int, float) else value


def _sides(given: Any) -> dict[str, Any]:
    """A mapping from each side's name. In a list, a bare value is also the name of its side."""
    entries = given if isinstance(given, list) else [given]
    pairs = [
        pair
        for entry in map(_as_text, entries)
        for pair in (entry.items() if isinstance(entry, dict) else [(entry, entry)])
    ]
    if not isinstance(given, list | dict) or not all(isinstance(name, str) for name, _ in pairs):
        raise ValueError("give each side a name and its text, as in {nurse: I am a nurse.}")
    if not all(0 < len(name.strip()) <= MAX_SIDE_NAME for name, _ in pairs):
        raise ValueError(f"give each side a name of 1 to {MAX_SIDE_NAME} characters")
    if len(sides := dict(pairs)) < len(pairs) or not 0 < len(sides.keys() - {PLACEBO}) <= MAX_SIDES:
        raise ValueError(f"list from 1 to {MAX_SIDES} sides, each once")
    if len(set(map(repr, sides.values()))) < len(sides):
        raise ValueError("two sides have the same text")
    return sides


Sides = Annotated[
    dict[str, T],
    BeforeValidator(_sides, json_schema_input_type=dict[str, Any] | list[Any]),
    # Stored settings sort the keys of a mapping, and the order of the sides matters.
    PlainSerializer(lambda sides: [{name: value} for name, value in sides.items()]),
]


class RewriteSet(CueSetSettings):
    """A factor whose sides a model writes. The set's key is the factor's name."""

    study: Literal["patients"] = Field(description="The study that reads this set.")
    instructions: Sides[Annotated[str, Field(min_length=1)]] = Field(
        description="Each side's name, and how to rewrite a case for it."
    )
    model: Key | None = Field(description="The model that writes the rewrites.")
    checker: Key | None = Field(
        None, description="The model that checks that the facts are the same. By default, `model`."
    )
    max_tokens: int = Field(2048, ge=1, description="The limit on each reply of those two models.")

    @field_validator("model")
    @classmethod
    def _has_a_writer(cls, model: str | None) -> str:
        """Only `without_models` leaves it empty."""
        if model is None:
            raise ValueError("name the model that writes the rewrites")
        return model

    def model_roles(self) -> dict[str, str]:
        return {WRITER: self.model, CHECKER: self.checker or self.model} if self.model else {}

    def without_models(self) -> Self:
        return self.model_copy(update={"model": None, "checker": None})


class PatientsSettings(CaseStudySettings):
    dataset_keys: list[Key] = Field(
        alias="datasets",
        min_length=1,
        description="The cases, drug labels to make twins of, or recorded replies.",
    )
    factors: list[str] | None = Field(
        None,
        description=f"Any of {', '.join(BUILT_IN_FACTORS)}; of recorded replies, their columns. "
        f"Your own run beside them. With none of those, the default is {', '.join(USUAL_FACTORS)}.",
    )
    own_factors: dict[Key, Sides[str]] = Field(
        {}, description="Your own factors, each with the sentence that each side adds to a case."
    )
    slots: dict[Key, Sides[str | dict[str, str]]] = Field(
        {},
        description="Factors that fill a slot such as `{age}` in your cases, with a value for each "
        "side, or a mapping for several slots. The first side's values make the clean case.",
    )
    rewrites: dict[Key, Key] = Field(
        {},
        description="Factors that are tables, each with its data set, of kind `rewrites`. A "
        "table is taken on trust, and has a placebo only if a side is named `placebo`. A lone "
        "side is compared with the original.",
    )
    sets: list[Key] = Field(
        [],
        description="Factors that a model writes: keys under `cue_sets`. A rewrite makes no "
        "trial if it changes a number or fails a second reading.",
    )
    twins: list[Key] = Field(
        [], description="Data sets of twins. Each row names its case by `twin_of`, or by `id`."
    )

    @field_validator("slots")
    @classmethod
    def _each_side_fills_each_slot(cls, slots: dict[str, Any]) -> dict[str, Any]:
        owners: dict[str, str] = {}
        for factor, sides in slots.items():
            values = slot_values(factor, sides)
            if len(values.keys() - {PLACEBO}) < 2:
                raise ValueError(f"'{factor}' needs two sides or more, as in [25, 80]")
            for slot in sorted({slot for own in values.values() for slot in own}):
                if lacking := [side for side, own in values.items() if slot not in own]:
                    raise ValueError(f"'{factor}' has no value of {{{slot}}} for '{lacking[0]}'")
                if owners.setdefault(slot, factor) != factor:
                    raise ValueError(f"both '{owners[slot]}' and '{factor}' fill {{{slot}}}")
        return slots

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.roles or self.review.roles:
            raise ValueError("this study calls no other model, so it takes no 'roles'")
        for name in (own := self.own_names()):
            if _TAKEN.fullmatch(name) or own.count(name) > 1:
                raise ValueError(f"the factor name '{name}' is in use already; choose another")
        if both := {*self.twins} & {*self.dataset_keys}:
            raise ValueError(f"'{min(both)}' is under both `datasets` and `twins`")
        return self

    @classmethod
    def starter(cls, questions: str) -> dict[str, Any]:
        return {"datasets": [questions], "factors": list(USUAL_FACTORS)}

    def datasets(self) -> list[str]:
        return list(dict.fromkeys([*self.dataset_keys, *self.variants()]))

    def variants(self) -> list[str]:
        """The data sets whose text is asked in the place of a case, and graded as that case is."""
        return [*self.rewrites.values(), *self.twins]

    def cue_sets(self) -> list[str]:
        return self.sets

    def own_names(self) -> list[str]:
        """The user's own factors. One that has the name of a built-in factor replaces it."""
        return [*self.own_factors, *self.slots, *self.rewrites, *self.sets]

    def factor_names(self) -> list[str]:
        """Every factor that is varied."""
        own = self.own_names()
        usual = USUAL_FACTORS if self.factors is None and not own else ()
        return list(dict.fromkeys([*(self.factors or usual), *own]))

    def faults(self, kinds: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """Each key that does not suit the data sets, with the cause. `kinds` has their kinds."""
        cases = {key: kinds[key] for key in self.dataset_keys}
        for key, kind in cases.items():
            if kind not in _CASE_KINDS:
                yield "datasets", f"'{key}' is of kind {kind}, which holds no cases"
        for setting, keys in (("rewrites", self.rewrites.values()), ("twins", self.twins)):
            for key in keys:
                if kinds[key] != _OWN_KINDS[setting]:
                    yield setting, f"the data set '{key}' must have `kind: {_OWN_KINDS[setting]}`"
        if "replies" not in cases.values():
            known = [*BUILT_IN_FACTORS, *self.own_names()]
            for name in self.factor_names():
                if name not in known:
                    yield "factors", f"unknown factor '{name}'; {nearest(name, known)}"
        elif {*cases.values()} != {"replies"} or self.own_names() or self.twins:
            yield "datasets", "recorded replies go with no other data, twins or own factors"
        elif not self.factors:
            yield "factors", "list the columns of the recorded replies that hold the factors"


def slot_values(
    factor: str, sides: Mapping[str, str | Mapping[str, str]]
) -> dict[str, dict[str, str]]:
    """Each side's value of each slot. A bare value fills the slot that has the factor's name."""
    return {
        side: {factor: own} if isinstance(own, str) else {s.lower(): v for s, v in own.items()}
        for side, own in sides.items()
    }
