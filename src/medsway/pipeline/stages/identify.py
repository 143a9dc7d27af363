"""Asks each model in use what it is. A name that can move is checked before new replies join it.

It always runs, and changes none of its outputs unless a model changed.
"""

from concurrent.futures import ThreadPoolExecutor

from medsway.config.project import Project
from medsway.core.records import SUBJECT, Identity
from medsway.pipeline.dvc.stage_file import check_stages
from medsway.pipeline.steps.manifest import IdentifiedModel, Recipe, Step, stored_manifest
from medsway.pipeline.versions.drift_alarms import follow_drift
from medsway.pipeline.versions.epochs import can_move
from medsway.pipeline.versions.identities import (
    identify,
    in_present_epoch,
    locked_identities,
    stored_identity,
)


def _store(project: Project, model: str, identity: Identity) -> None:
    if (last := stored_identity(project, model)) and last.epoch != identity.epoch:
        print(f"{model}: CHANGED from epoch {last.epoch}; its numbers are measured again")
    print(f"{model}: {identity.name} ({identity.grade}), epoch {identity.epoch}")
    step = Step("identify", model)
    recipe = Recipe(roles={SUBJECT: IdentifiedModel(model, identity)})
    stored = stored_manifest(step, project.root)
    if not stored or stored.recipe != recipe or stored.altered(project.root):
        from medsway.pipeline.steps.running_step import RunningStep

        RunningStep(project, step, recipe).finish()


def run(project: Project) -> None:
    check_stages(project.root, project.params)
    models = project.params.models_in_use()
    if decision := project.params.decision:
        entries = map(project.params.models.get, (decision.candidate, decision.baseline))
        # Two models that are asked share their studies' cases, which loading has checked.
        if any(entry is None or entry.imported for entry in entries):
            from medsway.audit.gate.precheck import check_decision

            check_decision(project, decision, may_run_python=True)
    for folder in ("data/identify", "data/manifests/identify"):
        (project.root / folder).mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        found = dict(zip(models, pool.map(lambda key: identify(project, key), models), strict=True))
    movable = [model for model, identity in found.items() if can_move(identity)]
    locked = locked_identities(project) if movable else []
    for model in movable:
        present = in_present_epoch(project, model, found[model], locked)
        follow_drift(project, model, present)
        found[model] = in_present_epoch(project, model, present)
    for model, identity in found.items():
        _store(project, model, identity)
    if movable:
        from medsway.pipeline.checks.before_run import check_before_run

        check_before_run(project, found)
    for model in movable:
        if (present := in_present_epoch(project, model, found[model])) != found[model]:
            _store(project, model, present)
