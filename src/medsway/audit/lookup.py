"""Finds numbers: by id or metric, by the version that produced them, or by being stale."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from medsway.analysis.conclusions.summary import summarise
from medsway.audit.evidence import Evidence, finished_evidence
from medsway.audit.history import Comparison, History
from medsway.config.project import Project
from medsway.core.errors import MedswayError, missing_file
from medsway.core.records import Number
from medsway.pipeline.planning.stored_study import stored_study
from medsway.pipeline.steps.manifest import Manifest, Step
from medsway.pipeline.versions.drift_alarms import DriftAlarms
from medsway.pipeline.versions.identities import stored_identity
from medsway.report.tables.cells import estimate_text
from medsway.report.tables.headline import headline_numbers
from medsway.report.tables.metric_names import allowed_name, with_metric_name


@dataclass(frozen=True)
class Listed:
    number: Number
    current: bool
    """Whether it is in today's tables."""
    stale: bool
    """Whether a model behind it has since been found to have changed."""
    reason: str

    @property
    def status(self) -> str:
        return "stale" if self.stale else "current" if self.current else "earlier"


def _match(numbers: list[Number], wanted: str) -> Number | None:
    """The number with this id or code. An id without its code matches any number of that cell."""
    found = [n for n in numbers if wanted in (n.id, n.code, n.address)]
    if len({number.id for number in found}) > 1:
        raise MedswayError(f"'{wanted}' fits several numbers: {', '.join(n.id for n in found)}")
    return found[0] if found else None


def _evidence_is_gone(
    number: Number, history: History, made: Manifest, missing: list[str]
) -> MedswayError:
    versions = ", ".join(f"{s.role} {s.version} (epoch {s.epoch})" for s in number.sources)
    commit = history.locking_commit(made)
    advice = history.obstacle() or (
        f"the dvc.lock of commit {commit} names it: have its maker run `dvc push --all-commits`"
        if commit
        else "no commit here names it: run `git fetch`, or have its maker commit and `dvc push`"
    )
    return MedswayError(
        f"{number.id} was {estimate_text(number.estimate)}, from {versions or 'no model'}, called "
        f"{number.first_call} to {number.last_call}, in tables made at {made.finished}. Its "
        f"evidence is not here ({missing[0]} and {len(missing) - 1} more); {advice}"
    )


def _earlier(project: Project, wanted: str, scratch: Path) -> tuple[Evidence, Number] | None:
    """The number, with the evidence of the first earlier comparison that can be restored whole."""
    history, failure = History(project), None
    for index, comparison in enumerate(history.comparisons(scratch)):
        if number := _match(comparison.numbers, wanted):
            manifests, root = comparison.manifests(), scratch / f"earlier-{index}"
            if not (missing := history.restore(manifests, root)):
                return Evidence(root), number
            failure = failure or _evidence_is_gone(number, history, manifests[-1], missing)
    if failure:
        raise failure
    if obstacle := history.obstacle():
        raise MedswayError(f"no number here has the id '{wanted}', but {obstacle}")
    return None


def _of_metric(evidence: Evidence, wanted: str) -> list[Number]:
    """The numbers behind the name of an MLflow metric: one for each run that could have it."""
    if "@" in wanted:
        return []
    if (found := with_metric_name(evidence.numbers, wanted)) or "." not in wanted:
        return found
    numbers = evidence.numbers
    outlines = {name: stored_study(evidence.data, name) for name in evidence.models}
    behind = headline_numbers(summarise(numbers, outlines), numbers, outlines)
    return [number for name, number in behind.items() if wanted in (name, allowed_name(name))]


def find(
    root: Path, project: Project | None, wanted: str, scratch: Path
) -> tuple[Evidence, list[Number], bool]:
    """The numbers, the evidence of their time, and whether they are in the tables under `root`.

    Only a metric's name can fit more than one.
    """
    evidence = finished_evidence(root)
    if evidence and (number := _match(evidence.numbers, wanted)):
        return evidence, [number], True
    if evidence and (numbers := _of_metric(evidence, wanted)):
        return evidence, numbers, True
    names_evidence = "@" in wanted or "/" not in wanted
    if project and names_evidence and (found := _earlier(project, wanted, scratch)):
        return found[0], [found[1]], False
    raise MedswayError(
        f"no number here has the id '{wanted}'; `medsway audit --all` lists today's. For a "
        "colleague's, run `git pull` and `dvc pull`; for one that was never committed, audit its "
        "report's frozen archive"
    )


class Staleness:
    """What `identify` and `drift` have found out since these steps ran."""

    def __init__(self, project: Project, manifests: list[Manifest]) -> None:
        self._alarms = DriftAlarms(project.home, manifests)
        used = {e.model: e.identity.epoch for m in manifests for e in m.recipe.roles.values()}
        self._superseded = {
            epoch: f"{model} has since been identified as epoch {now.epoch}"
            for model, epoch in used.items()
            if (now := stored_identity(project, model)) and now.epoch != epoch
        }

    def of(self, number: Number) -> str:
        """Why the number no longer describes its model. Empty if it still may."""
        reasons = (self._superseded.get(source.epoch) for source in number.sources)
        return next(filter(None, reasons), "") or self._alarms.of(number)


def everything(root: Path, project: Project | None, scratch: Path) -> Iterator[Listed]:
    """Today's numbers, then those of earlier comparisons, each once."""
    evidence = finished_evidence(root)
    manifests = list(evidence.manifests.values()) if evidence else []
    today = [Comparison(evidence.numbers, lambda: manifests)] if evidence else []
    earlier = list(History(project).comparisons(scratch)) if project else []
    if not today and not earlier:
        raise missing_file(Step("compare").manifest)
    seen: set[str] = set()
    for index, comparison in enumerate(today + earlier):
        if seen.issuperset(number.id for number in comparison.numbers):
            continue
        staleness = Staleness(project, comparison.manifests()) if project else None
        for number in comparison.numbers:
            if number.id not in seen:
                seen.add(number.id)
                reason = staleness.of(number) if staleness else ""
                yield Listed(number, index < len(today), bool(reason), reason)
