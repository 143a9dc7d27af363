"""Which runs are behind the project's present tables, and which have been superseded."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from medsway.core.records import digest
from medsway.pipeline.steps.manifest import Manifest, Recipe

FINGERPRINT, BASIS, STATE = "medsway.fingerprint", "medsway.basis", "standing"
"""The names of the tags that say what a run is."""
CURRENT, SUPERSEDED, QUEUED = "current", "superseded", "experiment"
"""The states. `QUEUED` marks a run that DVC made in a scratch copy, which supersedes nothing."""


class LoggedRun(NamedTuple):
    run_id: str
    fingerprint: str
    basis: str | None
    """Only a comparison has one."""
    state: str | None

    @classmethod
    def from_tags(cls, run_id: str, tags: Mapping[str, str]) -> "LoggedRun":
        return cls(run_id, tags.get(FINGERPRINT, ""), tags.get(BASIS), tags.get(STATE))


def is_idle(manifest: Manifest) -> bool:
    """Whether the step had nothing to do, as a review that nobody asked for. It gets no run."""
    return manifest.step.stage in ("plan", "review") and manifest.metrics.get("trials") == 0


def comparison_basis(manifests: Iterable[Manifest], comparison: Recipe) -> str:
    """A hash of what `compare` is made from: the analyses and its recipe.

    `track` runs before `compare`, which DVC may then restore from its cache and never run. With
    this hash, `track` can tell which comparison is about to be current.
    """
    return digest(sorted(m.fingerprint for m in manifests if m.step.stage == "analyse"), comparison)


def new_states(runs: Iterable[LoggedRun], current: Collection[str]) -> dict[str, str]:
    """By run id, each state that must change. `current` holds today's fingerprints and basis."""
    changes = {}
    for run in runs:
        if (run.basis or run.fingerprint) in current:
            state = CURRENT
        else:
            state = QUEUED if run.state == QUEUED else SUPERSEDED
        if state != run.state:
            changes[run.run_id] = state
    return changes
