"""Which runs are behind the project's present tables, and which have been superseded."""

from collections.abc import Collection, Iterable

from medsway.core.records import digest
from medsway.pipeline.steps.manifest import Manifest, Recipe
from medsway.pipeline.tracking.local import Logged

CURRENT, SUPERSEDED, QUEUED = "current", "superseded", "experiment"
"""`QUEUED` marks a run that DVC made in a scratch copy. It supersedes nothing in the project."""


def basis(manifests: Iterable[Manifest], comparison: Recipe) -> str:
    """Names a comparison before it is made, as DVC may restore it and never run the stage."""
    return digest(sorted(m.fingerprint for m in manifests if m.step.stage == "analyse"), comparison)


def corrections(runs: Iterable[Logged], current: Collection[str]) -> dict[str, str]:
    """The new standing by run id. `current` holds today's fingerprints, and today's basis."""
    found = {}
    for run in runs:
        is_current = (run.basis or run.fingerprint) in current
        standing = CURRENT if is_current else QUEUED if run.standing == QUEUED else SUPERSEDED
        if standing != run.standing:
            found[run.run_id] = standing
    return found
