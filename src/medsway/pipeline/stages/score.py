"""Turns each rollout into a verdict. It calls no model, unless the study has a `reader`."""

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

    def counted(verdict: ScoredTrial) -> ScoredTrial:
        statuses[verdict.status] += 1
        running.sources.update(verdict.sources)
        running.note_call(verdict.first_call, verdict.last_call)
        return verdict

    # The reader's calls are taken as stored, which is how an audit will find them.
    asked = DataFolder(running.project.root, running.project.vault).exchanges(step)
    score = Scorer(study, running.recipe.settings, asked)
    verdicts = map(score, running.data.rollouts(step.study, step.model))
    running.write("verdicts", ScoredTrial, map(counted, verdicts))
    running.write("unread", UnreadReply, score.unread)
    running.metrics.update(statuses, trials=statuses.total())
