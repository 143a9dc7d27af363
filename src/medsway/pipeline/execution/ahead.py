"""Does a later stage's work in this process, which has already imported what that work needs.

DVC still decides which stages run. A stage takes the outputs only if they were made from its
present recipe and inputs, and otherwise does the work itself.
"""

import io
from collections.abc import Iterable
from contextlib import redirect_stdout

from medsway.config.project import Project
from medsway.pipeline.dvc.stage_file import frozen_stages
from medsway.pipeline.execution.handover import Handover
from medsway.pipeline.execution.run_step import run_step
from medsway.pipeline.steps.manifest import Step, discard, is_done
from medsway.pipeline.steps.recipes import roles_of, steps


def work_ahead(project: Project, work: Iterable[Step]) -> None:
    """Runs the steps in turn, and stops at one that fails, is frozen or would call a model."""
    if not project.env.dvc_stage:
        return
    handover, frozen = Handover(project.root), frozen_stages(project.root)
    handover.clear()
    for step in work:
        if step.stage in frozen or roles_of(step, project.params):
            return
        try:
            with redirect_stdout(io.StringIO()) as printed:
                run_step(project, step, handover.folder)
        except Exception:  # Its own stage will meet the error again, and report it.
            discard(handover.folder, step)
            return
        handover.leave_output(step, printed.getvalue())


def plan_ahead(project: Project) -> None:
    """Once every data set is read, makes the cue sets and plans that were never made."""
    root, every = project.root, steps(project.params)
    early = [step for step in every if step.stage in ("pull", "cues", "plan")]
    new = [step for step in early if step.stage != "pull" and not (root / step.manifest).exists()]
    if new and all(is_done(root, step) for step in early if step not in new):
        work_ahead(project, new)
