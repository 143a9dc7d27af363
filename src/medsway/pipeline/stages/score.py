"""Scores each rollout. It calls no model, unless the study has a `reader`."""

from collections import Counter
from typing import Any

from medsway.core.records import READER, Exchange, ScoredTrial
from medsway.pipeline.calls.sessions import model_caller
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.results.scorer import Scorer, reader_trials
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.running_step import RunningStep
from medsway.studies.base import Study
from medsway.studies.unread import UnreadReply


def run(running: RunningStep) -> None:
    step, project = running.step, running.project
    study = live_study(project.params, step.study)
    if READER not in running.recipe.roles:
        (project.root / step.file("exchanges.parquet")).unlink(missing_ok=True)
        _score(running, study)
        running.finish()
        return
    with model_caller(running, {}) as ask:
        rollouts = running.data.rollouts(step.study, step.model)
        asked = ask(reader_trials(study, running.recipe.settings, rollouts))
        running.write("exchanges", Exchange, (e for rollout in asked for e in rollout.exchanges))
        _score(running, study)


def _score(running: RunningStep, study: Study[Any]) -> None:
    step, statuses = running.step, Counter[str]()

    def counted(scored: ScoredTrial) -> ScoredTrial:
        statuses[scored.status] += 1
        running.sources.update(scored.sources)
        running.note_call(scored.first_call, scored.last_call)
        return scored

    # The reader's calls are read back from their file, so that an audit uses the very same.
    asked = DataFolder(running.project.root, running.project.vault).exchanges(step)
    score = Scorer(study, running.recipe.settings, asked)
    scores = map(score, running.data.rollouts(step.study, step.model))
    running.write("verdicts", ScoredTrial, map(counted, scores))
    running.write("unread", UnreadReply, score.unread)
    running.metrics.update(statuses, trials=statuses.total())
