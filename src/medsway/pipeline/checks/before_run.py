"""Before a run adds to the stored replies of a name that can move, checks that model for a change.

It runs in `identify`, before any recipe is written. So after a change, every stage of the same run
uses the new epoch.
"""

from collections.abc import Mapping

from medsway.config.project import Project
from medsway.core.records import Identity
from medsway.models.rollout.session import Model
from medsway.pipeline.calls.held_calls import gather_or_stop
from medsway.pipeline.dvc.stage_file import frozen_rollouts
from medsway.pipeline.execution.staleness import stale_steps
from medsway.pipeline.journal.restore import whole_journal
from medsway.pipeline.journal.team_replies import outdated_by_lock, restore_pins
from medsway.pipeline.journal.tried import adopt_fresh_tries
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.steps.recipes import roles_of
from medsway.pipeline.versions.epochs import can_move


def check_before_run(project: Project, identities: Mapping[str, Identity]) -> None:
    params = project.params
    models = {key: Model(key, params.models[key], one) for key, one in identities.items()}
    waiting = _steps_to_run(project)
    called = (models[key].identity for step in waiting for key in roles_of(step, params).values())
    if epochs := {identity.epoch for identity in called if can_move(identity)}:
        with whole_journal(project) as journal:
            # This comes first: a colleague's replies need no call, and a held run needs no check.
            gather_or_stop(project, journal, list(waiting))
            older = (epoch for epoch in epochs if not adopt_fresh_tries(journal, epoch))
            if epochs := set(filter(journal.first_version, older)):
                from medsway.pipeline.checks.models_to_check import check_models_in_run

                check_models_in_run(project, journal, models, waiting, epochs)


def _steps_to_run(project: Project) -> set[Step]:
    restore_pins(project)
    stale = [*stale_steps(project), *outdated_by_lock(project)]
    frozen = frozen_rollouts(project.root)
    return {step for step in stale if step.stage != "rollout" or step.study not in frozen}
