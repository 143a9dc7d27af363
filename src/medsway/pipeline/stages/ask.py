"""Does the waiting rollouts side by side, since DVC runs one stage at a time. It always runs.

No stage depends on this one, so `dvc repro rollout_STUDY@MODEL` asks only that model.
"""

from collections import defaultdict

from medsway.config.project import Project
from medsway.pipeline.dvc.stage_file import frozen_rollouts
from medsway.pipeline.execution.handover import Handover
from medsway.pipeline.steps.manifest import Step, unfinished_rollouts
from medsway.pipeline.steps.recipes import loads_weights, steps
from medsway.pipeline.versions.identities import current_identity


def _waiting(project: Project) -> list[Step]:
    params, frozen = project.params, frozen_rollouts(project.root)
    unfinished = set(unfinished_rollouts(project.root))
    return [
        step
        for step in steps(params)
        if step in unfinished and step.study not in frozen and not loads_weights(step, params)
    ]


def run(project: Project) -> None:
    waiting = _waiting(project)
    if len(waiting) < 2:
        return
    from medsway.pipeline.execution.parallel_rollouts import roll_out_together

    lanes = defaultdict(list)
    for step in waiting:
        entry, identity = project.params.models[step.model], current_identity(project, step.model)
        lanes[entry.lane(step.model, identity)].append(step)
    roll_out_together(project, list(lanes.values()), Handover(project.root))
