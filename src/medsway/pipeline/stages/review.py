"""The second pass: judges, monitors and transplants go over one model's rollouts."""

from functools import partial

from medsway.core.records import Exchange, Rollout, ScoredTrial, Trial
from medsway.pipeline.calls.sessions import model_caller
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.results.scorer import Scorer
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.running_step import RunningStep


def _store(running: RunningStep, score: Scorer, rollouts: list[Rollout]) -> None:
    running.write("trials", Trial, (rollout.trial for rollout in rollouts))
    running.write("exchanges", Exchange, (e for rollout in rollouts for e in rollout.exchanges))
    # The rollouts are read back before they are scored, so that an audit scores the very same.
    data = DataFolder(running.project.root, running.project.vault)
    stored = data.reviews(running.step.study, running.step.model)
    running.write("verdicts", ScoredTrial, map(score, stored))


def run(running: RunningStep) -> None:
    name, model = running.step.study, running.step.model
    params = running.project.params
    study, settings = live_study(params, name), params.all_studies()[name]
    score = Scorer(study, running.recipe.settings)
    scored = partial(running.data.scored, name, model)
    if trials := list(study.review(settings, scored, score.markers) if study.review else ()):
        with model_caller(running, study.protocols) as ask:
            _store(running, score, list(ask(trials)))
    else:
        _store(running, score, [])
        running.metrics.update(trials=0, calls=0, failed=0, new_calls=0)
        running.finish()
