"""Writes each step's recipe, and mends the journal. It always runs, before any work.

DVC can depend only on whole keys of params.yaml and on fixed paths. A recipe holds exactly the
settings (defaults and user files included), code and identities that its step uses.
"""

from medsway.config.project import Project
from medsway.core.records import digest
from medsway.files.jsonfile import write_json
from medsway.pipeline.calls.corrected_trials import note_trials
from medsway.pipeline.calls.finished_rollouts import Handover
from medsway.pipeline.journal.held_calls import gather_or_stop
from medsway.pipeline.journal.restore import whole_journal
from medsway.pipeline.journal.team_replies import restore_pins
from medsway.pipeline.planning.datasets import find_origins
from medsway.pipeline.steps.gate_inputs import gate_inputs
from medsway.pipeline.steps.manifest import Recipe, Step
from medsway.pipeline.steps.recipes import EVALUATION, idle_steps, report_code, settings_of, steps
from medsway.pipeline.steps.staleness import recipe_of, stale_steps

# Stages depend on these as wholes, and DVC wants them to exist even when they are empty.
_FOLDERS = (
    "pull",
    "cues",
    "plan",
    *(f"manifests/{s}" for s in ("pull", "cues", "plan", "analyse")),
)


def run(project: Project) -> None:
    restore_pins(project)
    params, origins = project.params, find_origins(project)
    Handover(project.root).clear()
    with whole_journal(project) as journal:
        for step in (*steps(params), *idle_steps(params)):
            recipe = recipe_of(project, step, origins)
            write_json(project.root / step.recipe, recipe)
            if step.stage == "plan":
                note_trials(project, journal, step, recipe)
        gather_or_stop(project, journal, stale_steps(project, origins))
    # The report reads the settings of `compare`, which can change while the numbers do not.
    compare = digest(settings_of(Step("compare"), params))
    report = Recipe(gate_inputs(project) | {"compare": compare}, report_code(params))
    write_json(project.root / "data/prepare/report.json", report)
    studies = (step.key for step in (*steps(params), *idle_steps(params)) if step.stage == "plan")
    read_by_evaluate = ("rollout", *(f"prepare/{stage}" for stage in EVALUATION))
    for folder in (*_FOLDERS, *(f"{f}/{study}" for study in studies for f in read_by_evaluate)):
        (project.root / "data" / folder).mkdir(parents=True, exist_ok=True)
