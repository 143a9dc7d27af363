"""How a project's sign-offs stand to its stored results."""

from collections.abc import Iterable

from medsway.config.project import Project
from medsway.pipeline.sign_off.evidence_code import evidence_code
from medsway.pipeline.sign_off.store import stored_sign_offs
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Manifest, Step
from medsway.report.sign_offs import SignOff, overrulings, sentences


def unsigned_steps(manifests: Iterable[Manifest], sign_offs: Iterable[SignOff]) -> list[Step]:
    """The steps that applied other overrulings than these sign-offs hold."""
    signed = overrulings(sign_offs)
    return [
        manifest.step
        for manifest in manifests
        if manifest.recipe.overruled != (signed if manifest.step.stage == "score" else {})
    ]


def sign_off_sentences(project: Project) -> list[str]:
    """Who has signed, and whether that still stands. It is empty if nobody has."""
    if not (sign_offs := stored_sign_offs(project)):
        return []
    return list(sentences(sign_offs, evidence_code(DataFolder(project.root))))
