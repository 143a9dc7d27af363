"""Runs rollouts side by side. A lane is a list of rollouts that one thread runs in turn."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.models.interrupts import check_interrupt, relaying_interrupts
from medsway.models.rollout.budget import OverBudgetError
from medsway.models.rollout.journal import Journal
from medsway.pipeline.calls.progress import say
from medsway.pipeline.calls.sessions import SharedResources, roll_out
from medsway.pipeline.execution.handover import Handover
from medsway.pipeline.execution.run_step import prepared_recipe, withholding_for
from medsway.pipeline.journal.restore import refill
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.steps.running_step import RunningStep


class _ParallelRollouts:
    def __init__(self, project: Project, lanes: list[list[Step]], finished: Handover) -> None:
        self._project, self._lanes, self._finished = project, lanes, finished
        self._recipes = {step: prepared_recipe(project, step) for lane in lanes for step in lane}
        studies = {step.study for step in self._recipes}
        self._protocols = {name: live_study(project.params, name).protocols for name in studies}
        self._shared = SharedResources(min(len(lanes), project.params.rollout.models_at_once))
        self._unfinished = set(self._recipes)

    def run(self) -> None:
        with relaying_interrupts(), ThreadPoolExecutor(self._shared.threads) as pool:
            running = [pool.submit(self._run_lane, lane) for lane in self._lanes]
        for lane in running:
            lane.result()

    def _run_lane(self, lane: list[Step]) -> None:
        for step in lane:
            check_interrupt()
            try:
                running = RunningStep(
                    self._project, step, self._recipes[step], self._finished.folder
                )
                roll_out(running, self._protocols[step.study], self._shared)
            except OverBudgetError:
                # Calls in flight count against the budget at their worst case, so room may return.
                say(f"{step}: the budget has no room now, so its own stage will try again")
            except MedswayError as error:
                self._finished.leave_error(step, error)
                if self._unfinished - {step}:
                    say(f"{step} has stopped, and the others go on: {error}")
            self._unfinished.discard(step)


def roll_out_together(project: Project, lanes: list[list[Step]], finished: Handover) -> None:
    """Leaves each rollout's outputs or error in `finished`. One that fails stops no other."""
    finished.clear()
    with closing(Journal(project.journal_path)) as journal:
        refill(project, journal)
    with withholding_for((step for lane in lanes for step in lane), project.params):
        _ParallelRollouts(project, lanes, finished).run()
