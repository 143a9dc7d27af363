"""Runs one step from the recipe that `prepare` wrote for it."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path

from medsway.config.params import Params
from medsway.config.project import Project
from medsway.core.errors import MedswayError, nearest
from medsway.core.withholding import withholding
from medsway.files.jsonfile import read_json
from medsway.pipeline.calls.held_calls import refuse_if_held
from medsway.pipeline.steps.manifest import Recipe, Step
from medsway.pipeline.steps.recipes import datasets_in, settings_of, steps
from medsway.pipeline.steps.running_step import RunningStep


def withholding_for(work: Iterable[Step], params: Params) -> AbstractContextManager[None]:
    """Keeps hidden text out of messages, if any of these steps may hold some."""
    datasets = (key for step in work for key in datasets_in(step, params))
    return withholding(not params.hidden().isdisjoint(datasets))


def prepared_recipe(project: Project, step: Step) -> Recipe:
    """The step's recipe. Raises if it is out of date, or if the step's calls are held back."""
    params = project.params
    keys = [one.key for one in steps(params) if one.stage == step.stage]
    if step.key not in keys:
        raise MedswayError(f"params.yaml has no '{step}'; {nearest(step.key, keys)}")
    recipe = read_json(project.root / step.recipe, Recipe)
    if recipe.settings != settings_of(step, params) or params.hidden() != set(recipe.hidden):
        raise MedswayError(f"params.yaml has changed since {step} was prepared: run `dvc repro`")
    refuse_if_held(project, step)
    return recipe


def run_step(project: Project, step: Step, outputs_under: Path | None = None) -> None:
    stage = import_module(f"medsway.pipeline.stages.{step.stage}")
    recipe = prepared_recipe(project, step)
    with withholding_for([step], project.params):
        stage.run(RunningStep(project, step, recipe, outputs_under))
