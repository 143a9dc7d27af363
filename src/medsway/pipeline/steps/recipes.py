"""The steps of a project, and the settings, code, methods and models that each depends on."""

from collections.abc import Iterable, Iterator, Mapping
from inspect import isfunction
from pathlib import Path
from typing import Any

from medsway import grading, report, studies
from medsway.analysis import stats
from medsway.config.params import Params
from medsway.core.records import GRADER, SUBJECT, THINK, Markers, digest
from medsway.data.settings import DatasetSettings
from medsway.pipeline.steps.code_hash import code_hashes, file_of, source_files
from medsway.pipeline.steps.manifest import Stage, Step
from medsway.studies.registry import built_in, study_module
from medsway.studies.settings import StudySettings

EVALUATION: tuple[Stage, ...] = ("score", "review", "analyse")
PER_MODEL: tuple[Stage, ...] = ("rollout", *EVALUATION)
_SCORING_KEYS = ("reader", "reply_labels")
"""The keys of a study that only `score` uses."""


def steps(params: Params) -> list[Step]:
    """Every step that has a recipe, in an order in which they can run.

    Every study in params.yaml has a plan. That of a study with no models holds no trials.
    """
    return [
        *(Step("pull", key) for key in params.datasets),
        *(Step("cues", key) for key in params.cue_sets),
        *(Step("plan", name) for name in params.all_studies()),
        *(Step.of(stage, s, model) for s, model in params.pairs() for stage in PER_MODEL),
        Step("compare"),
    ]


def datasets_in(step: Step, params: Params) -> list[str]:
    """The data sets whose text the step may hold. `compare` reads only scores, which have none."""
    if step.stage in ("pull", "compare"):
        return [step.key] if step.stage == "pull" else []
    if step.stage == "cues":
        return params.cue_sets[step.key].datasets()
    study = params.all_studies()[step.study]
    return params.datasets_of(study) if study.models else []


def _studies(step: Step, params: Params) -> tuple[list[str], list[str]]:
    """The built-in studies that have a part in the step, and then the project's own."""
    if step.stage == "pull":
        return [], []
    if step.stage == "cues":
        return [params.cue_sets[step.key].study], []
    names = [n for n in params.active_studies() if step.stage == "compare" or n == step.study]
    own = params.own_studies()
    return [name for name in names if name not in own], [name for name in names if name in own]


def _study_modules(stage: str, name: str) -> Iterator[str]:
    """The modules that define what the stage calls of a study. Later stages use all of it."""
    study = built_in(name)
    protocols = study.protocols.values()
    parts: Mapping[str, Iterable[object]] = {
        "cues": [study.make_cues, *protocols],
        "plan": [study.plan],
        "rollout": protocols,
        "score": [study.score],
        "review": [study.review, study.score, *protocols],
    }
    for part in filter(None, parts.get(stage, [study])):
        yield part.__module__ if isfunction(part) else study_module(name)


def stage_files(
    stage: str, built_in_studies: Iterable[str], has_own_study: bool
) -> frozenset[Path]:
    """The source that a stage can run for these studies."""
    modules = [f"medsway.pipeline.stages.{stage}", *(["medsway.study"] if has_own_study else [])]
    definitions = []
    for name in built_in_studies:
        modules += _study_modules(stage, name)
        definitions.append(file_of(study_module(name)))
    return source_files(modules).union(filter(None, definitions))


def code_of(step: Step, params: Params) -> dict[str, str]:
    """The hashes of the source that the step runs, the project's own study files included."""
    built_in_studies, own = _studies(step, params)
    files = [params.own_studies()[name].file for name in own]
    hashes = code_hashes(stage_files(step.stage, built_in_studies, bool(own)))
    return hashes | {file.path: digest(file.text)[:12] for file in files}


def report_code(params: Params) -> dict[str, str]:
    built_in_studies, own = _studies(Step("compare"), params)
    return code_hashes(stage_files("report", built_in_studies, bool(own)))


def methods_of(stage: Stage, built_in_studies: Iterable[str]) -> dict[str, int]:
    """Today's version of each method that the stage applies.

    A project's own study has no version, since its file is stored with its results.
    """
    scoring = {"scoring": grading.METHOD}
    analysis = scoring | {"stats": stats.METHOD, "studies": studies.METHOD}
    shared: dict[Stage, dict[str, int]] = {
        "score": scoring,
        "review": scoring,
        "analyse": analysis,
        "compare": analysis | {"report": report.METHOD},
    }
    own = {study_method(name): built_in(name).method for name in built_in_studies}
    return shared.get(stage, {}) | own


def study_method(name: str) -> str:
    return f"studies/{name}"


def step_methods(step: Step, params: Params) -> dict[str, int]:
    return methods_of(step.stage, _studies(step, params)[0])


def roles_of(step: Step, params: Params) -> Mapping[str, str]:
    """The key of each model that the step may call, by role."""
    if step.stage == "cues":
        return params.cue_sets[step.key].model_roles()
    if step.stage in ("rollout", "review"):
        study = params.all_studies()[step.study]
        helpers = study.roles if step.stage == "rollout" else study.review.roles
        return {**helpers, SUBJECT: step.model}
    if step.stage == "score":
        study = params.all_studies()[step.study]
        graders = params.graders_of(study)
        return study.readers() | {
            role: graders[key] for key, role in _grader_roles(graders).items()
        }
    return {}


def _grader_roles(graders: Mapping[str, str]) -> dict[str, str]:
    """The role of each data set's grader. A role has one model, so several get their keys added."""
    is_alone = len(set(graders.values())) == 1
    return {key: GRADER if is_alone else f"{GRADER}:{model}" for key, model in graders.items()}


def _grading_settings(study: StudySettings, params: Params) -> dict[str, Any]:
    """By data set, the role of its grader and a hash of people's labels, which may be hidden text.

    It is empty if the study has no grader.
    """
    graders = params.graders_of(study)
    labels = {key: digest(found) for key in graders if (found := params.datasets[key].all_labels())}
    return {"graders": _grader_roles(graders), "grade_labels": labels} if graders else {}


def loads_weights(step: Step, params: Params) -> bool:
    """Such a step gets a process of its own, since only an exit is sure to free the memory."""
    return any(params.models[key].loads_weights for key in roles_of(step, params).values())


def own_markers(roles: Mapping[str, str], params: Params) -> dict[str, Markers]:
    """By role, the markers of the models that set their own. `roles` gives each model's key."""
    markers = {role: params.models[model].markers for role, model in roles.items()}
    return {role: pair for role, pair in markers.items() if pair != THINK}


def _display_names(given: Mapping[str, str]) -> dict[str, str]:
    """The name to show for each model that sets one. A name that two share gets the key added."""
    shown = [name or model for model, name in given.items()]
    return {
        model: name if shown.count(name) == 1 else f"{name} ({model})"
        for model, name in given.items()
        if name
    }


def _reply_settings(step: Step, params: Params, roles: Mapping[str, str]) -> dict[str, Any]:
    """How the step gets and reads the replies of the models in `roles`."""
    markers = own_markers(roles, params)
    return {
        "role_markers": {role: list(pair) for role, pair in markers.items()},
        "max_reply_tokens": params.budget.max_reply_tokens if roles_of(step, params) else None,
    }


def _decision_settings(params: Params) -> dict[str, Any]:
    """It is empty where none is asked for, so that other projects keep their recipe."""
    if not (asked := params.decision):
        return {}
    levels = {key: list(one.level_meanings) for key, one in params.datasets.items() if one.levels}
    question: dict[str, Any] = {"candidate": asked.candidate, "baseline": asked.baseline_name}
    question |= {"margin": asked.margin, "levels": levels}
    return {"decision": question, "decided_on": params.decided_on()}


def _comparison_settings(params: Params) -> dict[str, Any]:
    entries = {model: params.models[model] for _, model in params.pairs()}
    return {
        "models": {name: study.models for name, study in params.active_studies().items()},
        "attributes": {model: entry.attributes for model, entry in entries.items()},
        "names": _display_names({model: entry.display_name for model, entry in entries.items()}),
    } | _decision_settings(params)


def dataset_settings(dataset: DatasetSettings) -> dict[str, Any]:
    """The keys that decide what is read. Who may see the text is not among them, nor labels."""
    unused = {"allow", "sensitive", "labels"}
    return dataset.model_dump(mode="json", exclude=unused, exclude_none=True)


def settings_of(step: Step, params: Params) -> dict[str, Any]:
    """The settings in the step's recipe. Prices, concurrency and caps on spending are in none."""
    if step.stage == "pull":
        return dataset_settings(params.datasets[step.key])
    if step.stage == "cues":
        cue_set = params.cue_sets[step.key]
        return cue_set.model_dump(mode="json") | _reply_settings(
            step, params, cue_set.model_roles()
        )
    if step.stage == "compare":
        return _comparison_settings(params)
    study = params.all_studies()[step.study]
    if step.stage == "plan":
        later_keys = {"models", "roles", "review", *_SCORING_KEYS}
        return study.model_dump(mode="json", exclude=later_keys) if study.models else {}
    if step.stage == "rollout":
        return _reply_settings(step, params, roles_of(step, params))
    markers = {"think_markers": params.models[step.model].think_markers}
    if step.stage == "score":
        labels = {"reply_labels": study.reply_labels.labels if study.reply_labels else {}}
        replies = _reply_settings(step, params, {**study.roles, **roles_of(step, params)})
        return markers | labels | _grading_settings(study, params) | replies
    design = {"study": study.model_dump(mode="json", exclude={"models", *_SCORING_KEYS})}
    if step.stage == "review":
        return design | markers | _reply_settings(step, params, study.review.roles)
    return design
