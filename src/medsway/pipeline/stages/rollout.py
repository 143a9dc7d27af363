"""Answers a study's trials with one model."""

from medsway.pipeline.calls.sessions import roll_out
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.steps.running_step import RunningStep


def run(running: RunningStep) -> None:
    roll_out(running, live_study(running.project.params, running.step.study).protocols)
