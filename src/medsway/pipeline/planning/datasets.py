"""Finds and reads the data sets that params.yaml names."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Origin
from medsway.core.settings import folder_with
from medsway.core.withholding import withholding
from medsway.data.origin import locate
from medsway.data.pull import Pulled, pull
from medsway.pipeline.steps.manifest import Step, stored_manifest
from medsway.pipeline.steps.recipes import settings_of


def _root(project: Project, key: str) -> Path:
    path = project.params.datasets[key].path
    return folder_with(path, project.root, project.home) if path else project.root


def find_origin(project: Project, key: str) -> Origin:
    step = Step("pull", key)
    stored = stored_manifest(step, project.root, project.home)
    unchanged = stored and stored.recipe.settings == settings_of(step, project.params)
    previous = stored.recipe.origin if stored and unchanged else None
    try:
        return locate(project.params.datasets[key], _root(project, key), project.mirror, previous)
    except MedswayError as error:
        raise MedswayError(f"params.yaml: datasets.{key}: {error}") from None


def find_origins(project: Project) -> dict[str, Origin]:
    keys = list(project.params.datasets)
    with ThreadPoolExecutor() as pool:
        return dict(zip(keys, pool.map(lambda key: find_origin(project, key), keys), strict=True))


def read_dataset(project: Project, key: str, origin: Origin) -> Pulled:
    settings = project.params.datasets[key]
    with withholding(settings.hidden):
        return pull(key, settings, origin, _root(project, key), project.mirror)
