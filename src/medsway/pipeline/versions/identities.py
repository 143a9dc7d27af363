"""What each model is now, and what the `identify` stage last found it to be."""

from collections.abc import Iterable

from medsway.config.project import Project
from medsway.core.errors import MedswayError, UnreachableError
from medsway.core.records import Identity
from medsway.pipeline.steps.manifest import Step, read_manifest, stored_manifest
from medsway.pipeline.versions.epochs import after_change, before_changes, changed_at, later_changes


def stored_identity(project: Project, model: str) -> Identity | None:
    """What the last `identify` found, or None if the model was never identified."""
    manifest = stored_manifest(Step("identify", model), project.root, project.home)
    return manifest.recipe.subject if manifest else None


def identify(project: Project, model: str) -> Identity:
    """What the model is now. One that cannot be reached keeps its stored identity."""
    entry = project.params.models[model]
    try:
        return entry.identify(project.root)
    except MedswayError as error:
        stored = stored_identity(project, model)
        if isinstance(error, UnreachableError) and (kept := entry.last_known(stored)):
            print(f"{model}: {error}\n{model}: keeping its stored identity")
            return kept
        raise MedswayError(f"params.yaml: models.{model}: {error}") from None


def locked_identities(project: Project) -> list[Identity]:
    """The identities that dvc.lock names, which a clone may have yet to pull."""
    from medsway.pipeline.dvc.cache import DvcCache
    from medsway.pipeline.dvc.lock import locked_outputs

    folder = "data/manifests/identify"
    if not (locked := locked_outputs(project.root).get(folder)):
        return []
    cache = DvcCache(project)
    md5s = cache.fetch_contents({folder: locked}).values()
    cache.fetch(md5s)
    return [manifest.recipe.subject for manifest in map(cache.manifest, md5s) if manifest]


def in_present_epoch(
    project: Project, model: str, identity: Identity, locked: Iterable[Identity] = ()
) -> Identity:
    """The identity that an entry gives, after the last change that a check has found.

    Stored identities count too, in case dvc.lock was committed without the check's file.
    """
    roots, first = {project.root, project.home}, before_changes(identity).epoch
    known = filter(None, (identity, stored_identity(project, model), *locked))
    if since := max(changed_at(one) for one in known if before_changes(one).epoch == first):
        identity = after_change(identity, since)
    times = [check.time for root in roots for check in later_changes(root, identity)]
    return after_change(identity, max(times)) if times else identity


def current_identity(project: Project, model: str) -> Identity:
    """What the last `identify` found. Raises if the model was never identified."""
    return read_manifest(project.root, Step("identify", model)).recipe.subject
