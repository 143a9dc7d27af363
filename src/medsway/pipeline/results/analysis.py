"""Analyses stored verdicts. The stages, the gate and an audit all take these very steps."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from medsway.analysis.cells import Cell
from medsway.analysis.claims import claims_of
from medsway.analysis.contrasts import Contrast, controlled, declared_contrasts
from medsway.analysis.frame import observed, score_frame, with_columns
from medsway.analysis.tables.claims import claim_findings
from medsway.analysis.tables.clean import clean_findings, groups_at_chance, non_answers
from medsway.analysis.tables.models import rivals
from medsway.analysis.tables.replies import by_own_tags, model_differences, reply_counts
from medsway.analysis.tables.unread import second_readings
from medsway.core.records import MISSING, ScoredTrial
from medsway.pipeline.planning.stored_study import not_here, stored_study, study_settings
from medsway.pipeline.results.own_cells import Working, to_finding
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Recipe, Step, read_manifest
from medsway.studies.base import Study
from medsway.studies.settings import StudySettings


def _clean(study: Study[Any], frame: pd.DataFrame) -> tuple[str, ...]:
    """Where a study names no clean condition, those that serve as baselines and have none."""
    if study.clean:
        return study.clean
    serves = frame["trial"].isin(frame["baseline"]) & (frame["baseline"] == "")
    return tuple(sorted(frame["condition"][serves].unique()))


def model_frame(
    study: Study[Any], first: Iterable[ScoredTrial], review: Iterable[ScoredTrial]
) -> pd.DataFrame:
    """One model's verdict frame, with the columns that warnings are read from."""
    second = list(review)
    frame = score_frame(verdict for part in (first, second) for verdict in part)
    missing = frame["status"].isin(MISSING)
    return frame.assign(
        first_pass=frame.index < len(frame) - len(second),
        at_chance=frame["group"].isin(groups_at_chance(frame, _clean(study, frame))),
        has_missing=missing.groupby([frame["group"], frame["condition"]], observed=True)
        .transform("any")
        .astype(bool),
        changed=with_columns(frame, "sampling_refused")["sampling_refused"].notna(),
    )


def stored_frame(data: DataFolder, name: str, model: str) -> pd.DataFrame:
    verdicts = data.scores(name, model), data.review_scores(name, model)
    return model_frame(stored_study(data, name), *verdicts)


def joint_frame(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    joint = pd.concat([f.assign(model=model) for model, f in frames.items()], ignore_index=True)
    labels = {c for frame in frames.values() for c in frame.select_dtypes("category").columns}
    return joint.astype(dict.fromkeys([*labels, "model"], "category"))


def contrasts_of(study: Study[Any], settings: StudySettings, seen: pd.DataFrame) -> list[Contrast]:
    """Takes any part of one model's observed verdicts."""
    if study.contrasts:
        return list(map(controlled, study.contrasts(settings, seen)))
    claims = claims_of(study.claims, study.title)
    return list(map(controlled, declared_contrasts(claims, study.clean, seen[seen["first_pass"]])))


def verdict_findings(
    study: Study[Any], settings: StudySettings, frame: pd.DataFrame
) -> Iterator[Cell]:
    """The cells that one model's verdicts are read from."""
    claims, first = claims_of(study.claims, study.title), frame[frame["first_pass"]]
    contrasts = contrasts_of(study, settings, observed(frame))
    yield from claim_findings(claims, contrasts)
    yield from clean_findings(first, _clean(study, first))
    defended = [
        i for one in contrasts if claims[one.claim].kind == "defence" for i in one.rows.index
    ]
    by_design = first.index.isin(defended) & (first["status"] == "abstained")
    yield from non_answers(first[~by_design], _clean(study, first))


def rival_findings(
    study: Study[Any], settings: StudySettings, seen: pd.DataFrame
) -> Iterator[Cell]:
    """Takes the observed verdicts of all models."""
    if len(models := seen["model"].unique()) > 1:
        lean = seen.drop(columns=["evidence", "sources", "first_call", "last_call"])
        contrasts = {m: contrasts_of(study, settings, lean[lean["model"] == m]) for m in models}
        clean = seen[seen["condition"].isin(_clean(study, seen)) & seen["answer"].notna()]
        yield from rivals(claims_of(study.claims, study.title), contrasts, clean)


def model_findings(
    data: DataFolder, step: Step, recipe: Recipe, frame: pd.DataFrame
) -> Iterator[Cell]:
    """`step` and `recipe` are those of one model's analysis."""
    study, seen = stored_study(data, step.study), observed(frame)
    settings = study_settings(step.study, recipe)
    if study.analyse is not_here:
        yield from (to_finding(one, len(frame)) for one in data.records(step, "workings", Working))
    else:
        yield from study.analyse(settings, seen)
    yield from verdict_findings(study, settings, frame)
    yield from by_own_tags(seen[seen["first_pass"]])
    yield from second_readings(seen[seen["first_pass"]])
    yield from reply_counts(frame)


def joint_findings(
    data: DataFolder, name: str, recipe: Recipe, frame: pd.DataFrame
) -> Iterator[Cell]:
    """`recipe` is that of `compare`."""
    seen, attributes = observed(frame), recipe.settings["attributes"]
    study = stored_study(data, name)
    first = read_manifest(data.root, Step.of("analyse", name, recipe.compared[name][0]))
    settings = study_settings(name, first.recipe)
    if study.across:
        yield from study.across(settings, seen, {m: attributes[m] for m in frame["model"].unique()})
    yield from rival_findings(study, settings, seen)
    yield from model_differences(seen[seen["first_pass"]])
