"""Reads earlier evidence by today's method, so that the model is not blamed for that change."""

from collections.abc import Iterator

import pandas as pd

from medsway.audit.evidence import Evidence
from medsway.core.records import ScoredTrial
from medsway.pipeline.planning.stored_study import not_here, stored_study
from medsway.pipeline.results.analysis import model_frame
from medsway.pipeline.results.scorer import Scorer
from medsway.pipeline.steps.manifest import Step


def todays_scores(evidence: Evidence, study: str, model: str) -> Iterator[ScoredTrial]:
    """The first pass, read anew. Hidden text, a grader and a project's scorer keep theirs."""
    step, found = Step.of("score", study, model), stored_study(evidence.data, study)
    if found.score is not_here or not evidence.changed_methods(step):
        return evidence.data.scores(study, model)
    recipe = evidence.manifests[step].recipe
    score = Scorer(
        found, recipe.settings, evidence.data.exchanges(step), overruled=recipe.overruled
    )
    return (
        stored if stored.dataset in recipe.hidden or rollout.trial.case else score(rollout)
        for rollout, stored in evidence.data.scored(study, model)
    )


def todays_frame(evidence: Evidence, study: str, model: str) -> pd.DataFrame:
    first, review = todays_scores(evidence, study, model), evidence.data.review_scores
    return model_frame(stored_study(evidence.data, study), first, review(study, model))
