"""Writes each step's recipe, and refills the journal. It always runs, before any work.

DVC can depend only on whole keys of params.yaml and on fixed paths. A recipe holds exactly the
settings (defaults and user files included), code and identities that its step uses.
"""

from collections.abc import Iterator
from typing import Any

from medsway.config.params import Params
from medsway.config.project import Project
from medsway.core.records import digest
from medsway.files.hashes import sha256_of
from medsway.files.jsonfile import write_json
from medsway.pipeline.calls.held_calls import gather_or_stop
from medsway.pipeline.execution.handover import Handover
from medsway.pipeline.execution.staleness import recipe_of, stale_steps
from medsway.pipeline.journal.restore import whole_journal
from medsway.pipeline.journal.team_replies import restore_pins
from medsway.pipeline.planning.datasets import find_origins
from medsway.pipeline.sign_off.store import stored_sign_offs
from medsway.pipeline.steps.manifest import Recipe, Step
from medsway.pipeline.steps.recipes import EVALUATION, report_code, settings_of, steps
from medsway.pipeline.versions.drift_alarms import trend_file


def _folders_depended_on(params: Params) -> Iterator[str]:
    """The folders under data/ that stages depend on. DVC needs them even when they are empty."""
    yield from ("pull", "cues", "plan")
    yield from (f"manifests/{stage}" for stage in ("pull", "cues", "plan", "analyse"))
    for study in params.all_studies():
        yield f"rollout/{study}"
        yield from (f"prepare/{stage}/{study}" for stage in EVALUATION)


def _gate_inputs(project: Project) -> dict[str, Any]:
    """What the gate reads besides the results. The report states the gate's outcome."""
    gate = project.params.gate
    if not gate.rules:
        return {}
    paths = [rule.archive for rule in gate.rules if rule.archive]
    paths += map(trend_file, project.params.models_in_use())
    files = {path: sha256_of(file) for path in paths if (file := project.home / path).is_file()}
    return {"gate": gate.model_dump(mode="json"), "files": files}


def run(project: Project) -> None:
    restore_pins(project)
    params, origins = project.params, find_origins(project)
    Handover(project.root).clear()
    with whole_journal(project) as journal:
        for step in steps(params):
            write_json(project.root / step.recipe, recipe_of(project, step, origins))
        gather_or_stop(project, journal, stale_steps(project, origins))
    # The report reads the settings of `compare`, which can change while the numbers do not.
    compare = digest(settings_of(Step("compare"), params))
    shown = {"compare": compare, "sign_offs": [one.checksum for one in stored_sign_offs(project)]}
    report = Recipe(_gate_inputs(project) | shown, report_code(params))
    write_json(project.root / "data/prepare/report.json", report)
    for folder in _folders_depended_on(params):
        (project.root / "data" / folder).mkdir(parents=True, exist_ok=True)
