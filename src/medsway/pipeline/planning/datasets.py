"""Finds and reads the data sets that params.yaml names."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import ValidationError

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import CHOICE, Origin
from medsway.core.settings import folder_with
from medsway.core.withholding import withholding
from medsway.data.origin import locate
from medsway.data.pull import Pulled, pull
from medsway.data.settings import DatasetSettings
from medsway.grading.tasks.registry import TASKS
from medsway.pipeline.steps.manifest import Step, stored_manifest
from medsway.pipeline.steps.recipes import dataset_settings


def _root(project: Project, key: str) -> Path:
    path = project.params.datasets[key].path
    return folder_with(path, project.root, project.home) if path else project.root


def _pinned_origin(project: Project, key: str) -> Origin | None:
    """Where the set was last read from, unless its entry in params.yaml has changed since."""
    stored = stored_manifest(Step("pull", key), project.root, project.home)
    if stored is None:
        return None
    try:
        # This gives their defaults to the keys that later releases have added.
        then = DatasetSettings.model_validate(stored.recipe.settings)
    except ValidationError:
        return None
    is_unchanged = dataset_settings(then) == dataset_settings(project.params.datasets[key])
    return stored.recipe.origin if is_unchanged else None


def find_origin(project: Project, key: str) -> Origin:
    pinned = _pinned_origin(project, key)
    try:
        return locate(project.params.datasets[key], _root(project, key), project.mirror, pinned)
    except MedswayError as error:
        raise MedswayError(f"params.yaml: datasets.{key}: {error}") from None


def find_origins(project: Project) -> dict[str, Origin]:
    keys = list(project.params.datasets)
    with ThreadPoolExecutor() as pool:
        return dict(zip(keys, pool.map(lambda key: find_origin(project, key), keys), strict=True))


def read_dataset(project: Project, key: str, origin: Origin) -> Pulled:
    """The data set. It is refused if a study cannot ask its cases, or nothing can grade them."""
    params, settings = project.params, project.params.datasets[key]
    with withholding(settings.hidden):
        pulled = pull(key, settings, origin, _root(project, key), project.mirror)
    params.check_askable(key, pulled.items)
    tasks = {item.task for item in pulled.items}
    tasks |= {one.body.get("task", CHOICE) for one in pulled.documents if one.kind == "reply"}
    if not settings.grader and (unread := [t for t in sorted(tasks) if TASKS[t].needs_grader]):
        raise MedswayError(
            f"params.yaml: datasets.{key}: a {unread[0]} needs a grader, since no rule can read "
            "its replies. Add `grader:` with the key of one of `models`"
        )
    return pulled
