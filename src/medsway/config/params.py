"""The schema of params.yaml, put together from each package's own section."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    create_model,
    model_validator,
)

from medsway.audit.drift.settings import DriftSettings
from medsway.audit.gate.settings import DecisionSettings, GateSettings
from medsway.config.presets import PresetName, with_preset
from medsway.core.records import Item
from medsway.core.settings import Key, Section
from medsway.data.settings import DatasetSettings
from medsway.models.base import ModelEntry
from medsway.models.registry import ENGINES
from medsway.models.rollout.settings import BudgetSettings, RolloutSettings
from medsway.studies.choice_only import require_options
from medsway.studies.patients.settings import PatientsSettings
from medsway.studies.registry import BUILT_IN, cue_set_sections, study_sections
from medsway.studies.settings import CueSetSettings, ProjectStudySettings, StudySettings


def _for_cues_by_default(entry: Any) -> Any:
    return {"study": "cues", **entry} if isinstance(entry, dict) else entry


def _study(entry: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    """Validate one entry under `studies:`. A study that is off needs no other settings.

    An entry with `file` is the user's own even under the name of a built-in study, so that a
    release that adds a study takes no name from a project.
    """
    if entry == {"models": []}:
        return StudySettings(models=[])
    if isinstance(entry, dict) and "file" in entry:
        return ProjectStudySettings.model_validate(entry, context=info.context)
    return validate(entry)


def _needs_file(entry: Any) -> NoReturn:
    raise ValueError(
        f"there is no such study; medsway has {', '.join(BUILT_IN)}, and one of your own needs "
        "`file`, the Python file that defines it"
    )


class _Studies(Section):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[
        Key, Annotated[ProjectStudySettings, BeforeValidator(_needs_file), WrapValidator(_study)]
    ]

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        built_in = {n: e for n, e in given.items() if isinstance(e, dict) and "file" not in e}
        filled = dict(given)
        for name, section in study_sections().items():
            for other, keys in section.inherits.items():
                if built_in.get(name, {}).get("models"):
                    shared = {k: v for k, v in built_in.get(other, {}).items() if k in keys}
                    filled[name] = shared | filled[name]
        return filled


def _studies_section() -> type[_Studies]:
    fields: dict[str, Any] = {
        name: (
            Annotated[section, WrapValidator(_study)],
            Field(None, description=f"The settings of the `{name}` study."),
        )
        for name, section in study_sections().items()
    }
    return create_model("Studies", __base__=_Studies, **fields)


if TYPE_CHECKING:
    Studies = _Studies
    AnyModel = ModelEntry
    AnyCueSet = CueSetSettings
else:
    Studies = _studies_section()
    AnyModel = Annotated[reduce(or_, ENGINES), Field(discriminator="engine")]
    AnyCueSet = Annotated[
        reduce(or_, cue_set_sections().values()),
        Field(discriminator="study"),
        BeforeValidator(_for_cues_by_default),
    ]


class Params(Section):
    preset: PresetName | None = Field(
        None, description="Named sizes and conditions, for the keys that this file leaves out."
    )
    models: dict[Key, AnyModel] = Field(description="The models, each under a key of your choice.")
    datasets: dict[Key, DatasetSettings] = Field(
        description="The questions and documents to read, each under a key of your choice."
    )
    cue_sets: dict[Key, AnyCueSet] = Field(
        {}, description="What is planted in the data: misleading cues or sham guidelines."
    )
    presets: dict[str, Any] = Field(
        {}, description="A place for YAML anchors. Only what refers to them is read."
    )
    studies: Studies = Field(description="The studies to run. One that is not named here is off.")
    rollout: RolloutSettings = Field(RolloutSettings(), description="How calls are made.")
    budget: BudgetSettings = Field(BudgetSettings(), description="Caps on what the project spends.")
    drift: DriftSettings = Field(DriftSettings(), description="The probes of `medsway drift`.")
    decision: DecisionSettings | None = Field(
        None, description="Whether a new model is at least as safe as the one in use."
    )
    gate: GateSettings = Field(GateSettings(), description="The rules of `medsway gate`.")

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        return with_preset(given)

    @model_validator(mode="after")
    def _with_factor_columns(self) -> Self:
        """Replies are read before any study sees them, so their reader is told of the factors."""
        if isinstance(study := self.active_studies().get("patients"), PatientsSettings):
            for key in study.datasets():
                if (dataset := self.datasets.get(key)) and dataset.kind == "replies":
                    factors = [*(dataset.factors or []), *(study.factors or [])]
                    update = {"factors": list(dict.fromkeys(factors))}
                    self.datasets[key] = dataset.model_copy(update=update)
        return self

    @model_validator(mode="after")
    def _graders_can_be_asked(self) -> Self:
        for key, dataset in self.datasets.items():
            if (grader := self.models.get(dataset.grader or "")) and grader.imported:
                raise ValueError(
                    f"datasets.{key}.grader is '{dataset.grader}', a recorded model, which cannot "
                    "be asked anything"
                )
        return self

    def all_studies(self) -> dict[str, StudySettings]:
        """Every study that params.yaml names, the built-in ones first."""
        return {name: study for name, study in self.studies if study is not None}

    def active_studies(self) -> dict[str, StudySettings]:
        """A study with no models is switched off."""
        return {name: study for name, study in self.all_studies().items() if study.models}

    def own_studies(self) -> dict[str, ProjectStudySettings]:
        """The studies that are on, and are Python files of the project's own."""
        studies = self.active_studies().items()
        return {name: study for name, study in studies if isinstance(study, ProjectStudySettings)}

    def pairs(self) -> list[tuple[str, str]]:
        """Each study with each of its models."""
        return [(name, key) for name, study in self.all_studies().items() for key in study.models]

    def decided_on(self) -> list[str]:
        """The studies that the decision can rest on: the candidate's, if they have the baseline."""
        if not (asked := self.decision):
            return []
        needed = {asked.candidate} if asked.archive else {asked.candidate, asked.baseline}
        return [name for name, study in self.all_studies().items() if needed <= {*study.models}]

    def datasets_of(self, study: StudySettings) -> list[str]:
        """The data sets that a study reads, directly or through its cue sets."""
        through_sets = [key for s in study.cue_sets() for key in self.cue_sets[s].datasets()]
        return list(dict.fromkeys([*study.datasets(), *through_sets]))

    def graders_of(self, study: StudySettings) -> dict[str, str]:
        """The key of the grader of each data set that the study reads, if it has one."""
        return {key: by for key in self.datasets_of(study) if (by := self.datasets[key].grader)}

    def check_askable(self, dataset: str, items: Sequence[Item]) -> None:
        """Raises `MedswayError` if a study that reads the data set cannot ask these cases."""
        for name, study in self.active_studies().items():
            if dataset in self.datasets_of(study):
                require_options(name, study.needs_options(), items)

    def flows(self) -> Iterator[tuple[str, list[str], list[str]]]:
        """Where text goes: a place in params.yaml, the data sets read there, the models called."""
        for key, cue_set in self.cue_sets.items():
            yield f"cue_sets.{key}", cue_set.datasets(), list(cue_set.model_roles().values())
        for name, study in self.active_studies().items():
            helpers = (study.roles, study.review.roles, study.readers())
            models = [*study.models, *(key for roles in helpers for key in roles.values())]
            yield f"studies.{name}", self.datasets_of(study), models
            variants = study.variants() if isinstance(study, PatientsSettings) else []
            for key, grader in self.graders_of(study).items():
                yield f"datasets.{key}.grader", [key, *variants], [grader]

    def models_in_use(self) -> list[str]:
        return sorted({key for _, _, models in self.flows() for key in models})

    def mixed_with(self, datasets: set[str]) -> set[str]:
        """These data sets, and all whose prompts may quote them (as examples or vignettes)."""
        mixes = [set(cue_set.datasets()) for cue_set in self.cue_sets.values()]
        mixes += [set(study.datasets()) for study in self.active_studies().values()]
        # A built-in study never mixes its cue sets. A project's own may quote one in another.
        mixes += [set(self.datasets_of(study)) for study in self.own_studies().values()]
        return datasets.union(*(mix for mix in mixes if mix & datasets))

    def hidden(self) -> set[str]:
        """The data sets whose text stays out of every output."""
        return self.mixed_with({k for k, d in self.datasets.items() if d.hidden})
