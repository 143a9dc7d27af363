"""Scores, reviews and analyses a study's rollouts, for all its models in one process.

DVC keeps the outputs from one run to the next, and only the steps that are out of date are run.
"""

import subprocess
import sys

from medsway.config.params import Params
from medsway.config.project import Project
from medsway.core.errors import MedswayError, nearest
from medsway.pipeline.execution.run_step import run_step
from medsway.pipeline.steps.manifest import Step, discard, is_done
from medsway.pipeline.steps.recipes import EVALUATION, loads_weights


def _discard_removed_models(project: Project, study: str, models: list[str]) -> bool:
    """Deletes the outputs of models that left the study, and returns whether there were any.

    It also makes the output folders, which DVC expects even if the study has no models.
    """
    removed = []
    for stage in EVALUATION:
        for folder in (f"data/{stage}/{study}", f"data/manifests/{stage}/{study}"):
            (project.root / folder).mkdir(parents=True, exist_ok=True)
        manifests = (project.root / "data/manifests" / stage / study).glob("*.json")
        removed += [Step.of(stage, study, m.stem) for m in manifests if m.stem not in models]
    for step in removed:
        discard(project.root, step)
    return bool(removed)


def _may_load_weights(step: Step, params: Params) -> bool:
    is_idle = step.stage == "review" and not params.all_studies()[step.study].review.is_set
    return not is_idle and loads_weights(step, params)


def run(project: Project, study: str) -> int:
    root, params = project.root, project.params
    if study not in params.all_studies():
        hint = nearest(study, params.all_studies())
        raise MedswayError(f"params.yaml has no study '{study}'; {hint}")
    models = params.all_studies()[study].models
    work = [Step.of(stage, study, model) for model in models for stage in EVALUATION]
    # DVC does not say that a stage is forced. If nothing has changed, it must have been.
    is_forced = not _discard_removed_models(project, study, models) and all(
        is_done(root, step) for step in work
    )
    for step in work:
        if not is_forced and is_done(root, step):
            continue
        print(f"Running step '{step}'", flush=True)
        discard(root, step)
        if not _may_load_weights(step, params):
            run_step(project, step)
        elif status := subprocess.call(
            [sys.executable, "-m", "medsway", "stage", step.stage, step.key]
        ):
            return status
    return 0
