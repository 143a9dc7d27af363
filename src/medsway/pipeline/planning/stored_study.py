"""A study as its results describe it. Nothing here runs a project's own Python."""

from dataclasses import fields
from typing import Any, NoReturn

import msgspec

from medsway.analysis.outline import Outline
from medsway.core.errors import MedswayError
from medsway.core.records import Record
from medsway.files.jsonfile import read_json
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Recipe, Step
from medsway.studies.base import Study
from medsway.studies.registry import BUILT_IN, built_in, study_sections
from medsway.studies.settings import ProjectStudySettings, StudySettings
from medsway.studies.standard.study import StandardStudy, standard_analysis, standard_score

DESCRIPTION = "study.json"


class Description(Record, frozen=True):
    """What `plan` stores of a project's own study."""

    outline: Outline
    own_score: bool
    own_analysis: bool


def not_here(*args: object) -> NoReturn:
    """Stands for a function in the project's own file. Its stored results are used instead."""
    raise MedswayError("a project's own Python runs only where trials are planned or asked")


def _declarations(outline: Outline) -> dict[str, Any]:
    return {field.name: getattr(outline, field.name) for field in fields(Outline)}


def describe(study: Study[Any], file: str) -> Description:
    try:
        outline = msgspec.json.decode(msgspec.json.encode(_declarations(study)), type=Outline)
    except (msgspec.ValidationError, TypeError) as error:
        raise MedswayError(f"{file}: STUDY has a field of the wrong type: {error}") from None
    return Description(
        outline, study.score is not standard_score, study.analyse is not standard_analysis
    )


def is_own(data: DataFolder, name: str) -> bool:
    """Whether the results are of a study in the project's own file."""
    return (data.root / Step("plan", name).file(DESCRIPTION)).is_file()


def stored_study(data: DataFolder, name: str) -> Study[Any]:
    if name in BUILT_IN and not is_own(data, name):
        return built_in(name)
    found = read_json(data.path(Step("plan", name), DESCRIPTION), Description)
    own = {"plan": True, "score": found.own_score, "analyse": found.own_analysis}
    absent: dict[str, Any] = {part: not_here for part, replaced in own.items() if replaced}
    return StandardStudy(**_declarations(found.outline) | absent)


def study_settings(name: str, recipe: Recipe) -> StudySettings:
    """The settings as an analysis recorded them, whatever params.yaml says now."""
    recorded = recipe.settings["study"]
    section = ProjectStudySettings if "file" in recorded else study_sections()[name]
    return section.model_validate({**recorded, "models": []})
