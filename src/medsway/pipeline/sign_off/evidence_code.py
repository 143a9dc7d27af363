"""The hash of what a clinician reads, which binds a sheet and a sign-off to it."""

import hashlib

from medsway.core.records import digest
from medsway.grading.overruling import unreviewed
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step, read_manifest


def evidence_code(data: DataFolder) -> str:
    """A hash of every trial with its replies and its grade, and of how the decision is made.

    Grades count as they were before any overruling, so a review does not outdate itself.
    """
    recipe, scores = read_manifest(data.root, Step("compare")).recipe, hashlib.sha256()
    for study, models in sorted(recipe.compared.items()):
        for model in sorted(models):
            for score in data.scores(study, model):
                scores.update(digest(study, model, score.evidence, unreviewed(score)).encode())
    question = recipe.settings.get("decision")
    # The origin is that of an archive which serves as the baseline.
    decision = question and (
        question,
        recipe.origin and recipe.origin.revision,
        recipe.method("stats"),
    )
    return f"v{digest(scores.hexdigest(), decision)[:16]}"
