"""Today's recipe of every step, and the steps whose stored results no longer match it."""

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Ability, Origin
from medsway.files.hashes import FileHash, sha256_of
from medsway.models.rollout.tries import unshared_abilities
from medsway.pipeline.planning.datasets import find_origins
from medsway.pipeline.sign_off.store import stored_sign_offs
from medsway.pipeline.steps.manifest import IdentifiedModel, Recipe, Step, stored_manifest
from medsway.pipeline.steps.recipes import code_of, roles_of, settings_of, step_methods, steps
from medsway.pipeline.versions.identities import current_identity, stored_identity
from medsway.report.sign_offs import overrulings


def recipe_of(project: Project, step: Step, origins: dict[str, Origin]) -> Recipe:
    params = project.params
    return Recipe(
        settings=settings_of(step, params),
        code=code_of(step, params),
        roles={
            role: IdentifiedModel(model, current_identity(project, model))
            for role, model in roles_of(step, params).items()
        },
        origin=origins[step.key] if step.stage == "pull" else _archive(project, step),
        hidden=tuple(sorted(params.hidden())),
        methods=step_methods(step, params),
        unshared=_unshared(project, step) if step.stage == "rollout" else (),
        overruled=overrulings(stored_sign_offs(project)) if step.stage == "score" else {},
    )


def _archive(project: Project, step: Step) -> Origin | None:
    """The archive that `compare` reads the decision's baseline from."""
    decision = project.params.decision
    if step.stage == "compare" and decision and (path := decision.archive):
        file = project.home / path
        return Origin("file", path, sha256_of(file) if file.is_file() else "")
    return None


def _unshared(project: Project, step: Step) -> tuple[Ability, ...]:
    models = project.params.all_studies()[step.study].models
    compared = [identity for model in models if (identity := stored_identity(project, model))]
    return unshared_abilities(current_identity(project, step.model), compared)


def stale_steps(project: Project, origins: dict[str, Origin] | None = None) -> list[Step]:
    """The steps that `dvc repro` would run again, if no model has changed since `identify`."""
    stale, params, origins = [], project.params, origins or find_origins(project)
    unidentified = {m for m in params.models_in_use() if not stored_identity(project, m)}
    written: dict[str, FileHash] = {}
    for step in steps(params):
        try:
            stored = stored_manifest(step, project.root)
        except MedswayError:  # DVC runs the stage of a damaged manifest again.
            stored = None
        if (
            stored is None
            or unidentified.intersection(roles_of(step, params).values())
            or stored.recipe != recipe_of(project, step, origins)
            or stored.altered(project.root)
            or any(written.get(path) != found for path, found in stored.inputs.items())
        ):
            stale.append(step)
        else:
            written.update(stored.outputs)
    return stale
