"""Answers a study's trials with one model."""

from medsway.core.records import Exchange
from medsway.pipeline.calls.sessions import model_caller
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.steps.running_step import RunningStep


def run(running: RunningStep) -> None:
    name = running.step.study
    with model_caller(running, live_study(running.project.params, name).protocols) as ask:
        rollouts = ask(running.data.trials(name))
        running.write("exchanges", Exchange, (e for rollout in rollouts for e in rollout.exchanges))
