"""Runs lanes of rollouts at the same time, a thread for each."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Exchange
from medsway.models.interrupts import check_interrupt, relaying_interrupts
from medsway.models.rollout.budget import OverBudgetError
from medsway.models.rollout.journal import Journal
from medsway.pipeline.calls.progress import say
from medsway.pipeline.calls.sessions import Company, model_caller
from medsway.pipeline.execution.finished_rollouts import FinishedRollouts
from medsway.pipeline.execution.run_step import prepared_recipe, withholding_for
from medsway.pipeline.journal.restore import refill
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.steps.running_step import RunningStep


class _Lanes:
    def __init__(
        self, project: Project, lanes: list[list[Step]], handover: FinishedRollouts
    ) -> None:
        self._project, self._lanes, self._handover = project, lanes, handover
        self._recipes = {step: prepared_recipe(project, step) for lane in lanes for step in lane}
        studies = {step.study for step in self._recipes}
        self._protocols = {name: live_study(project.params, name).protocols for name in studies}
        self._company = Company(min(len(lanes), project.params.rollout.models_at_once))
        self._unfinished = set(self._recipes)

    def run(self) -> None:
        with relaying_interrupts(), ThreadPoolExecutor(self._company.size) as pool:
            running = [pool.submit(self._run_lane, lane) for lane in self._lanes]
        for lane in running:
            lane.result()

    def _run_lane(self, lane: list[Step]) -> None:
        for step in lane:
            check_interrupt()
            try:
                self._roll_out(step)
            except OverBudgetError:
                # The others' calls in flight count at their worst case, and may soon leave room.
                say(f"{step}: the budget has no room now, so its own stage will try again")
            except MedswayError as error:
                self._handover.leave_error(step, error)
                if self._unfinished - {step}:
                    say(f"{step} has stopped, and the others go on: {error}")
            self._unfinished.discard(step)

    def _roll_out(self, step: Step) -> None:
        running = RunningStep(self._project, step, self._recipes[step], self._handover.folder)
        with model_caller(running, self._protocols[step.study], self._company) as ask:
            rollouts = ask(running.data.trials(step.study))
            running.write("exchanges", Exchange, (e for one in rollouts for e in one.exchanges))


def roll_out_together(
    project: Project, lanes: list[list[Step]], handover: FinishedRollouts
) -> None:
    """A rollout that fails holds no other back. Its own stage gives its error."""
    handover.clear()
    with closing(Journal(project.journal_path)) as journal:
        refill(project, journal)
    with withholding_for((step for lane in lanes for step in lane), project.params):
        _Lanes(project, lanes, handover).run()
