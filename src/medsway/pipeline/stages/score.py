"""Scores each rollout. It calls no model, but for a `reader` or a `grader`."""

from collections import Counter
from functools import partial
from typing import Any

from medsway.core.records import GRADER, Exchange, ScoredTrial
from medsway.grading.grader.labels import Labels
from medsway.grading.grader.replies import GradedReply
from medsway.pipeline.calls.sessions import model_caller
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.results.scorer import Scorer, reading_calls
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.running_step import RunningStep
from medsway.studies.base import Study
from medsway.studies.unread import UnreadReply


def run(running: RunningStep) -> None:
    step, project = running.step, running.project
    study = live_study(project.params, step.study)
    if not running.recipe.roles:
        (project.root / step.file("exchanges.parquet")).unlink(missing_ok=True)
        _score(running, study)
        running.finish()
        return
    with model_caller(running, {}) as ask:
        recipe, stored = running.recipe, partial(running.data.rollouts, step.study, step.model)
        calls = reading_calls(study, recipe.settings, recipe.roles, stored, _labels(running), ask)
        running.write("exchanges", Exchange, calls)
        _score(running, study)


def _labels(running: RunningStep) -> dict[str, Labels]:
    return {key: one.all_labels() for key, one in running.project.params.datasets.items()}


def _score(running: RunningStep, study: Study[Any]) -> None:
    step, statuses = running.step, Counter[str]()

    def counted(scored: ScoredTrial) -> ScoredTrial:
        statuses[scored.status] += 1
        # The caller has noted each grader, under its role in the recipe.
        running.sources.update(source for source in scored.sources if source.role != GRADER)
        running.note_call(scored.first_call, scored.last_call)
        return scored

    # The calls are read back from their file, so that an audit uses the very same.
    asked = DataFolder(running.project.root, running.project.vault).exchanges(step)
    score = Scorer(
        study, running.recipe.settings, asked, _labels(running), running.recipe.overruled
    )
    scores = map(score, running.data.rollouts(step.study, step.model))
    running.write("verdicts", ScoredTrial, map(counted, scores))
    running.write("unread", UnreadReply, score.unread)
    running.write("graded", GradedReply, score.graded)
    running.metrics.update(statuses, trials=statuses.total())
