"""What `medsway drift` and the checks have found since a model's numbers were measured."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from pathlib import Path

from msgspec.structs import replace

from medsway.config.project import Project
from medsway.core.records import Identity, Number, Record, digest
from medsway.pipeline.steps.manifest import Manifest, Step, stored_manifest
from medsway.pipeline.versions.epochs import (
    Check,
    before_changes,
    can_move,
    changed_at,
    later_changes,
    read_committed,
    write_check,
)


class Point(Record, frozen=True):
    """One round of `medsway drift`, as the trend file records it."""

    time: str
    baseline: str
    """The time of the round that it was compared with. An approved round has its own time."""
    epoch: str
    """The epoch of the identity that `as_committed` gives."""
    versions: tuple[str, ...]
    metrics: dict[str, float]


def as_committed(identity: Identity) -> Identity:
    """The identity as git may hold it: with no epoch name, and with the system prompt hashed."""
    prompt = identity.system_prompt and digest(identity.system_prompt)
    return replace(identity, system_prompt=prompt, round="")


def trend_file(model: str) -> str:
    return f"drift/{model}.trend.json"


def read_trend(root: Path, model: str) -> list[Point]:
    path = root / trend_file(model)
    return read_committed(path, list[Point]) if path.is_file() else []


def _changes(trend: Sequence[Point]) -> Iterable[tuple[Point, Point]]:
    """Each approved round, with the round that first showed a change which then lasted."""
    for _, group in groupby(trend, key=lambda point: point.baseline):
        points = list(group)
        if lasting := list(takewhile(lambda p: p.metrics.get("changed"), reversed(points))):
            yield points[0], lasting[-1]


def alarm(trend: Sequence[Point], epoch: str, version: str, since: str) -> tuple[Point, str] | None:
    """The round that outdates some replies, if one does, and what it found.

    `epoch` and `version` say what was measured, and `since` is the time of its first call.
    """
    if not trend or trend[-1].time < since:
        return None

    def is_measured(point: Point) -> bool:
        return point.epoch == epoch and (version in point.versions or not point.versions)

    last = trend[-1]
    if last.versions and version not in last.versions:
        return last, f"answers as {', '.join(last.versions)}, no longer as {version}"
    for approved, changed in _changes(trend):
        # A check against an outdated baseline reports a change that the numbers already hold.
        if changed.time >= since and (is_measured(approved) or not is_measured(changed)):
            return changed, "has changed"
    return None


def _alarm_text(model: str, point: Point, what: str) -> str:
    return f"`medsway drift` found on {point.time[:10]} that {model} {what}"


def follow_drift(project: Project, key: str, identity: Identity) -> None:
    """Starts a new epoch if `medsway drift` has found a change since the model was measured."""
    if not (trend := read_trend(project.home, key)):
        return
    rollouts = (Step.of("rollout", *pair) for pair in project.params.pairs())
    manifests = filter(None, (stored_manifest(step, project.root) for step in rollouts))
    alarms = (
        alarm(trend, as_committed(identity).epoch, source.version, manifest.first_call)
        for manifest in manifests
        for source in manifest.sources
        if source.epoch == identity.epoch
    )
    if (found := next(filter(None, alarms), None)) and found[0].time > changed_at(identity):
        epochs = identity.epoch, before_changes(identity).epoch
        change = Check("drift", found[0].time, key, *epochs, True, _alarm_text(key, *found))
        write_check(project.home, change)
        print(change)


class DriftAlarms:
    """Tells which numbers a drift round or a check has outdated.

    `manifests` are those behind them.
    """

    def __init__(self, root: Path, manifests: Iterable[Manifest]) -> None:
        used = {one.model: one.identity for m in manifests for one in m.recipe.roles.values()}
        self._watched = [
            (model, identity.epoch, as_committed(identity).epoch, can_move(identity), trend)
            for model, identity in used.items()
            if (trend := read_trend(root, model))
        ]
        self._checked = {
            identity.epoch: f"{check}: run `dvc repro`"
            for identity in used.values()
            for check in later_changes(root, identity)
        }

    def of(self, number: Number) -> str:
        """Why the number no longer describes its model, and what to do. Empty if it still may."""
        return next(self._reasons(number), "")

    def _reasons(self, number: Number) -> Iterator[str]:
        for source in number.sources:
            if source.epoch in self._checked:
                yield self._checked[source.epoch]
            for model, epoch, committed, moves, trend in self._watched:
                found = alarm(trend, committed, source.version, number.first_call)
                if found and source.epoch == epoch:
                    by_hand = found[0].epoch == committed and not moves
                    step = f"give models.{model}.epoch a new name, then " if by_hand else ""
                    yield f"{_alarm_text(model, *found)}: {step}run `dvc repro`"
