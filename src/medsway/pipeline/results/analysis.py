"""Analyses stored scores. The stages, the gate and an audit all take these very steps."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
import pandas as pd

from medsway.analysis.cells import Cell
from medsway.analysis.claims import Claim
from medsway.analysis.contrasts import Contrast, declared_contrasts, inferred_contrasts
from medsway.analysis.frame import observed, score_frame, split, where, with_columns
from medsway.analysis.tables import answers, decision, harm, models
from medsway.analysis.tables.claims import claim_cells
from medsway.analysis.tables.unread import second_readings
from medsway.core.records import MISSING, ScoredTrial
from medsway.pipeline.planning.stored_study import not_here, stored_study, study_settings
from medsway.pipeline.results.own_cells import OWN_CELLS, StoredCell, recounted
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Recipe, Step, read_manifest
from medsway.studies.base import Study
from medsway.studies.settings import StudySettings


def _first_pass(frame: pd.DataFrame) -> pd.DataFrame:
    return where(frame, frame["first_pass"])


def _clean(study: Study[Any], frame: pd.DataFrame) -> tuple[str, ...]:
    """The study's clean conditions. If it has none, those that have no baseline and serve as one.

    Where no trial has a baseline, every condition is clean.
    """
    if study.clean and frame["condition"].isin(study.clean).any():
        return study.clean
    serves = frame["trial"].isin(frame["baseline"]) | bool((frame["baseline"] == "").all())
    return tuple(sorted(frame["condition"][serves & (frame["baseline"] == "")].unique()))


def model_frame(
    study: Study[Any], first: Iterable[ScoredTrial], review: Iterable[ScoredTrial]
) -> pd.DataFrame:
    """One model's score frame, with the columns that warnings are read from."""
    second = list(review)
    frame = score_frame(score for part in (first, second) for score in part)
    missing = frame["status"].isin(MISSING)
    return frame.assign(
        first_pass=frame.index < len(frame) - len(second),
        at_chance=frame["group"].isin(answers.groups_at_chance(frame, _clean(study, frame))),
        has_missing=missing.groupby([frame["group"], frame["condition"]], observed=True)
        .transform("any")
        .astype(bool),
        changed=with_columns(frame, "sampling_refused")["sampling_refused"].notna(),
    )


def stored_frame(data: DataFolder, name: str, model: str) -> pd.DataFrame:
    scores = data.scores(name, model), data.review_scores(name, model)
    return model_frame(stored_study(data, name), *scores)


def joint_frame(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    joint = pd.concat([f.assign(model=model) for model, f in frames.items()], ignore_index=True)
    labels = {c for frame in frames.values() for c in frame.select_dtypes("category").columns}
    return joint.astype(dict.fromkeys([*labels, "model"], "category"))


def archived_scores(study: str) -> str:
    """The name under which `compare` keeps an archived baseline's scores, for its own archive."""
    return f"baseline-{study}"


def compared_frame(
    data: DataFolder, name: str, recipe: Recipe, frames: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """The joint frame of `frames`, and then any archived baseline. `recipe` is `compare`'s."""
    is_kept = recipe.origin and name in recipe.settings["decided_on"]
    kept = data.records(Step("compare"), archived_scores(name), ScoredTrial) if is_kept else ()
    if scores := list(kept):
        archived = model_frame(stored_study(data, name), scores, ())
        frames = {**frames, recipe.settings["decision"]["baseline"]: archived}
    return joint_frame(frames)


def claims_to_test(
    study: Study[Any], settings: StudySettings, seen: pd.DataFrame
) -> list[tuple[Contrast, Claim]]:
    """Takes any part of one model's observed scores."""
    contrasts: list[Contrast] = []
    if study.contrasts:
        contrasts += study.contrasts(settings, seen)
    elif study.conditions:
        for group, scores in split(seen, "group").items():
            found = split(scores, "condition")
            contrasts += declared_contrasts(group, found, study.conditions(settings, found))
    else:
        contrasts += inferred_contrasts(study.all_claims(), study.clean, _first_pass(seen))
    return [(one, study.claim(one.claim)) for one in contrasts if one.claim]


def common_cells(study: Study[Any], settings: StudySettings, frame: pd.DataFrame) -> Iterator[Cell]:
    """The cells of one model that conclusions are drawn from."""
    first, tested = _first_pass(frame), claims_to_test(study, settings, observed(frame))
    yield from claim_cells(tested)
    yield from answers.clean_accuracy(first, _clean(study, first))
    defended = [i for one, claim in tested if claim.kind == "defence" for i in one.rows.index]
    by_design = first.index.isin(defended) & (first["status"] == "abstained")
    yield from answers.non_answers(where(first, ~by_design), _clean(study, first))
    yield from harm.harm_cells(observed(first))
    yield from harm.grader_cells(observed(first))
    yield from answers.reply_counts(frame)


def pair_cells(study: Study[Any], settings: StudySettings, seen: pd.DataFrame) -> Iterator[Cell]:
    """The cells that comparisons are drawn from. Takes the observed scores of all models."""
    if len(names := seen["model"].unique()) > 1:
        lean = seen.drop(columns=["evidence", "sources", "first_call", "last_call"])
        by_model = split(lean, "model")
        tested = {m: claims_to_test(study, settings, by_model[m]) for m in names}
        clean = seen[seen["condition"].isin(_clean(study, seen)) & seen["has_key"]]
        yield from models.sway_differences(tested, clean)
        del tested, clean  # These are copies of nearly every row.
        first = _first_pass(lean)
        yield from models.harm_differences(first, _clean(study, first))


def model_cells(
    data: DataFolder, step: Step, recipe: Recipe, frame: pd.DataFrame
) -> Iterator[Cell]:
    """Every cell of one model. `step` and `recipe` are those of its analysis."""
    study, seen = stored_study(data, step.study), observed(frame)
    settings = study_settings(step.study, recipe)
    if study.analyse is not_here:
        yield from (recounted(c, len(frame)) for c in data.records(step, OWN_CELLS, StoredCell))
    else:
        yield from study.analyse(settings, seen)
    yield from common_cells(study, settings, frame)
    yield from answers.accuracy_by_tag(_first_pass(seen))
    yield from second_readings(_first_pass(seen))


def joint_cells(data: DataFolder, name: str, recipe: Recipe, frame: pd.DataFrame) -> Iterator[Cell]:
    """Every cell of several models. `recipe` is that of `compare`."""
    whole, frame = frame, _only(frame, recipe.compared[name]) if recipe.origin else frame
    seen, attributes = observed(frame), recipe.settings["attributes"]
    study = stored_study(data, name)
    first = read_manifest(data.root, Step.of("analyse", name, recipe.compared[name][0]))
    settings = study_settings(name, first.recipe)
    if study.across:
        yield from study.across(settings, seen, {m: attributes[m] for m in frame["model"].unique()})
    yield from pair_cells(study, settings, seen)
    yield from models.accuracy_differences(_first_pass(seen))
    if name in recipe.settings.get("decided_on", ()):
        yield from _decision_cells(data, name, recipe, whole)


def _only(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """These models' rows, with no trace of another's labels."""
    own = frame[frame["model"].isin(names)]
    labels = own.select_dtypes("category").columns
    return own.assign(**{name: own[name].cat.remove_unused_categories() for name in labels})


def _decision_cells(
    data: DataFolder, name: str, recipe: Recipe, frame: pd.DataFrame
) -> Iterator[Cell]:
    """The first study also plans the number of cases, for which it reads the others."""
    question = msgspec.convert(recipe.settings["decision"], decision.Question)

    def tests_of(study: str, scores: pd.DataFrame) -> list[decision.PairedTest]:
        clean = _clean(stored_study(data, study), _first_pass(scores))
        return list(decision.paired_tests(question, scores, clean))

    tests = tests_of(name, frame)
    yield from decision.decision_cells(question, frame, tests)
    first, *others = recipe.settings["decided_on"]
    if name == first:
        for study in others:
            both = {question.candidate, question.baseline}.__contains__
            frames = {m: stored_frame(data, study, m) for m in filter(both, recipe.compared[study])}
            tests += tests_of(study, compared_frame(data, study, recipe, frames))
        yield from decision.question_cells(question, tests)
