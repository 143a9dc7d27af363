"""Scores each rollout. It calls no model, but for a `reader` or a `grader`."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from medsway.core.records import GRADER, Ask, Exchange, Rollout, ScoredTrial
from medsway.grading.grader.labels import Labels
from medsway.grading.grader.replies import GradedReply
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
    if not running.recipe.roles:
        (project.root / step.file("exchanges.parquet")).unlink(missing_ok=True)
        _score(running, study)
        running.finish()
        return
    with model_caller(running, {}) as ask:
        running.write("exchanges", Exchange, _reading_calls(running, study, ask))
        _score(running, study)


def _labels(running: RunningStep) -> dict[str, Labels]:
    return {key: one.all_labels() for key, one in running.project.params.datasets.items()}


def _reading_calls(running: RunningStep, study: Study[Any], ask: Ask) -> list[Exchange]:
    """Asks in rounds, since a scorer may read a later reply only once it has an earlier grade."""
    step, settings, roles = running.step, running.recipe.settings, running.recipe.roles
    calls: list[Exchange] = []
    asked: set[tuple[str, str]] = set()
    stored, labels = partial(running.data.rollouts, step.study, step.model), _labels(running)

    def rollouts() -> Iterator[Rollout]:
        """After the first round, only a graded conversation can have a reply left."""
        return (r for r in stored() if not asked or (r.trial.case and len(r.exchanges) > 1))

    while True:
        # A labelled trial is scored both with its labels and without.
        wanted = {
            (trial.id, trial.item): trial
            for own in ([{}, labels] if any(labels.values()) else [{}])
            for trial in reader_trials(study, settings, roles, rollouts(), calls, own)
        }
        if not (new := [trial for name, trial in wanted.items() if name not in asked]):
            return calls
        calls += (call for rollout in ask(new) for call in rollout.exchanges)
        asked.update(wanted)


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
