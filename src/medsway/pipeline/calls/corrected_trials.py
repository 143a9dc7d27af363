"""Says how many trials a corrected study adds or changes, before any of them is paid for.

DVC deletes the old plan before the new one is made, so `prepare` notes its trials in the journal.
"""

import json
from contextlib import closing, suppress

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import digest
from medsway.models.rollout.journal import Journal
from medsway.pipeline.steps.manifest import Recipe, Step, stored_manifest


def _note(study: str) -> str:
    return f"trials before correction/{study}"


def _stimuli(project: Project, study: str) -> list[str]:
    """A hash of what each stored trial shows a model."""
    from medsway.pipeline.steps.data_folder import DataFolder

    trials = DataFolder(project.root, project.vault).trials(study)
    return [digest(t.id, t.request, t.protocol, t.material)[:16] for t in trials]


def note_trials(project: Project, journal: Journal, step: Step, recipe: Recipe) -> None:
    """Keeps the stored plan's trials if `recipe` has a later method than the one that made them."""
    stored = stored_manifest(step, project.root)
    if not stored or not stored.metrics.get("trials"):
        return
    if any(version > stored.recipe.method(name) for name, version in recipe.methods.items()):
        # A plan that is not on this machine leaves nothing to compare with.
        with suppress(MedswayError):
            journal.remember(_note(step.study), json.dumps(_stimuli(project, step.study)))


def announce_corrections(project: Project, study: str) -> None:
    with closing(Journal(project.journal_path)) as journal:
        if (noted := journal.recall(_note(study))) is None:
            return
        before, now = set(json.loads(noted)), _stimuli(project, study)
        if changed := sum(stimulus not in before for stimulus in now):
            print(
                f"{study}: this release corrects the study's method. {changed} of its {len(now)} "
                "trials are new or changed; `medsway estimate` counts the calls"
            )
        journal.remember(_note(study), None)
