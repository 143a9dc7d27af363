"""Answers a study's trials with one model."""

from medsway.core.records import Exchange
from medsway.pipeline.calls.sessions import calling
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.steps.step_run import RunningStep


def run(running: RunningStep) -> None:
    name = running.step.study
    with calling(running, live_study(running.project.params, name).protocols) as ask:
        rollouts = ask(running.data.trials(name))
        running.write("exchanges", Exchange, (e for rollout in rollouts for e in rollout.exchanges))
