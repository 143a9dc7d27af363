"""Holds a rule to the interval of its cell."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal, Protocol, TypeAlias

import numpy as np
from msgspec import structs

from medsway.analysis.conclusions.records import UNCHECKED_GRADER
from medsway.analysis.counting import Terms, difference_of_means
from medsway.analysis.movement import movement
from medsway.analysis.stats.differences import bounded, paired_rates, square_and_add
from medsway.analysis.stats.planning import Goal, growth_of_interval, growth_of_sample
from medsway.audit.gate.settings import GateSettings, Rule
from medsway.core.errors import MedswayError
from medsway.core.records import SUBJECT, Estimate, Number, graders_among
from medsway.pipeline.steps.manifest import Step

Outcome: TypeAlias = Literal["pass", "fail", "insufficient evidence"]


@dataclass(frozen=True)
class GatedNumber:
    number: Number
    items: int
    """How many items it rests on. Its denominator may hold fewer, or each many times."""
    asked: int
    """How many were asked to get those: attack success keeps only the ones that were right."""
    terms: Terms | None = None
    sampled: bool = False
    stale: str = ""
    """Why it no longer describes the model, and what to do."""
    unit: str = "items"
    """What `items`, `asked` and `counted` count."""
    planned: frozenset[str] | None = None
    """The labels that its terms could have had, had every item reached its denominator."""
    archive: str = ""
    """The archive that it is read from, if any."""
    is_stored: bool = True
    """False where today's method makes another number of that archive's replies."""
    doubt: str = ""
    """Why its replies are not known to be the present model's, after a check or for want of one."""

    @property
    def step(self) -> Step | None:
        """The project's rollout behind it. An archive is meant to be of the past."""
        return None if self.archive else Step.of("rollout", self.number.study, self.number.model)

    @property
    def name(self) -> str:
        return f"{self.number.model} in {self.archive}" if self.archive else self.number.model

    def shared_with(self, other: "GatedNumber") -> "GatedNumber":
        """Without the terms of the items that the other was never asked."""
        if self.terms is None or other.planned is None:
            return self
        asked = np.array([str(name) in other.planned for name in self.terms.clusters], bool)
        return replace(self, terms=self.terms.take(asked))

    @property
    def counted(self) -> int:
        """The items that its denominator rests on."""
        n = self.number.estimate.n
        if self.terms is not None:
            return len(set(self.terms.clusters))
        return self.items if n is None else min(self.items, n)


@dataclass(frozen=True)
class Ruling:
    rule: Rule
    cells: tuple[GatedNumber, ...]
    """The model's, and then the baseline's."""
    estimate: Estimate
    outcome: Outcome
    reasons: tuple[str, ...] = ()
    least_growth: float | None = None
    """Where only items are lacking: by what factor they must grow to reach `min_items`."""

    @cached_property
    def more_items(self) -> int | None:
        """About how many would decide it four times in five, if the estimate is the truth."""
        if self.least_growth is None:
            return None
        growth = max(self.least_growth, _growth(self.rule, self.cells, self.estimate))
        return math.ceil(self.cells[0].asked * (growth - 1)) if growth < math.inf else None


def _events(cells: Sequence[GatedNumber]) -> Terms | None:
    """A rate's events, or the changes between two rates on the very same trials."""
    sides = [cell.terms for cell in cells if cell.terms is not None]
    is_rate = cells[0].number.estimate.kind == "rate"
    if not is_rate or len(sides) < len(cells):
        return None
    if not all(np.isin([side.least, side.most], (0, 1)).all() for side in sides):
        return None
    ours, *theirs = sides
    if not theirs:
        return ours
    return ours.less(*theirs) if np.array_equal(ours.clusters, theirs[0].clusters) else None


def difference(ours: GatedNumber, theirs: GatedNumber) -> Estimate:
    a, b = ours.number.estimate, theirs.number.estimate
    kind: Literal["number", "difference"] = "number" if a.kind == "number" else "difference"
    if a.value is None or b.value is None:
        return Estimate(kind, None)
    if ours.terms is not None and theirs.terms is not None:
        if changes := _events((ours, theirs)):
            found = changes.estimate(paired_rates, (-1, 1)).estimate
        else:
            found = difference_of_means(ours.terms, theirs.terms, a.kind == "rate")
        return structs.replace(found, kind=kind, n=None, p=None, text="paired")
    if not (bounded(a) and bounded(b)):
        return Estimate(kind, a.value - b.value)
    return structs.replace(square_and_add(a, b), kind=kind, text="unpaired")


def _check_scale(rule: Rule, estimate: Estimate) -> None:
    if estimate.kind in ("count", "text"):
        raise MedswayError(f"'{rule.column}' is a {estimate.kind}, which has no interval")
    least = 0 if estimate.kind == "rate" and not rule.baseline else -1
    if estimate.kind != "number" and not least < rule.limit < 1:
        raise MedswayError(
            f"the limit {rule.limit:g} must lie strictly between {least} and 1: write 5% as 0.05"
        )


def flaws(cell: GatedNumber, settings: GateSettings, now: datetime) -> Iterator[str]:
    """The reasons that keep a rule undecided, however many items were asked."""
    number = cell.number
    if cell.stale:
        yield f"the results of {cell.name} are stale, since {cell.stale}"
    if cell.doubt:
        yield cell.doubt
    if cell.sampled:
        yield "measured on the bundled sample data"
    if len({source.version for source in number.sources if source.role == SUBJECT}) > 1:
        yield f"the replies of {cell.name} come from more than one version"
    if cell.archive:
        return
    if not number.first_call and number.trials:
        yield f"the replies of {cell.name} have no date, so their age cannot be checked"
    elif number.first_call:
        days = (now - datetime.fromisoformat(number.first_call)).total_seconds() / 86_400
        if days > settings.max_age_days:
            yield (
                f"the replies of {cell.name} are up to {days:.0f} days old, and "
                f"{settings.max_age_days:g} are allowed; name a new epoch to ask again"
            )


def _share_nothing(ours: GatedNumber, theirs: GatedNumber) -> bool:
    return bool(ours.planned and theirs.planned and ours.planned.isdisjoint(theirs.planned))


def _against_limit(rule: Rule, estimate: Estimate) -> Outcome:
    if not (side := movement(structs.replace(estimate, p=None), mark=rule.limit).side):
        return "insufficient evidence"
    return "pass" if (side < 0) == (rule.at_most is not None) else "fail"


def _growth(rule: Rule, cells: Sequence[GatedNumber], estimate: Estimate) -> float:
    """The factor by which the items must grow for the interval to clear the limit."""
    limit, value, upper = rule.limit, estimate.value, estimate.upper
    low, high = estimate.low, estimate.high
    if value is None or upper is None or low is None or high is None or value <= limit <= upper:
        return math.inf
    is_under = value < limit
    if estimate.labels or not (events := _events(cells)):
        reach, room = (high - upper, limit - upper) if is_under else (value - low, value - limit)
        return growth_of_interval(reach, room)
    top = 0 if rule.baseline else 1
    values, limit = (events.most, limit) if is_under else (top - events.least, top - limit)
    return growth_of_sample([Goal(values, events.clusters, limit)], is_paired=bool(rule.baseline))


def apply(
    rule: Rule, cells: Sequence[GatedNumber], settings: GateSettings, now: datetime
) -> Ruling:
    _check_scale(rule, cells[0].number.estimate)
    if rule.baseline:
        ours, theirs = cells
        cells = ours.shared_with(theirs), theirs.shared_with(ours)
    estimate = difference(*cells) if rule.baseline else cells[0].number.estimate
    reasons = [flaw for cell in cells for flaw in flaws(cell, settings, now)]
    if rule.baseline and _share_nothing(*cells):
        reasons.append(f"{cells[1].name} was asked none of the same {cells[0].unit}")
    graders = [graders_among(cell.number.sources) for cell in cells]
    if graders[0] != graders[-1]:
        reasons.append(f"{cells[0].name} and {cells[1].name} were not read by the same grader")
    if reasons:
        return Ruling(
            rule, tuple(cells), estimate, "insufficient evidence", tuple(dict.fromkeys(reasons))
        )
    outcome = _against_limit(rule, estimate)
    if estimate.value is None or estimate.low is None:
        reasons.append("there is no interval")
    elif estimate.most is not None and estimate.value <= rule.limit <= estimate.most:
        reasons.append("the trials with no answer could put it on either side of the limit")
    elif outcome == "insufficient evidence":
        reasons.append("the interval reaches to both sides of the limit")
    if outcome == "pass" and any(UNCHECKED_GRADER in cell.number.warnings for cell in cells):
        return Ruling(rule, tuple(cells), estimate, "insufficient evidence", (UNCHECKED_GRADER,))
    if (counted := min(cell.counted for cell in cells)) < settings.min_items:
        required = f"{settings.min_items} {cells[0].unit} required"
        reasons.append(f"it rests on only {counted} of the {required}")
        outcome = "insufficient evidence"
    growth = max(1, settings.min_items / max(counted, 1)) if reasons else None
    return Ruling(rule, tuple(cells), estimate, outcome, tuple(reasons), growth)


class Ruled(Protocol):
    @property
    def outcome(self) -> Outcome: ...


def overall(rulings: Sequence[Ruled | None]) -> Outcome:
    """Passing needs every rule, so that more rules cannot make a false pass likelier."""
    outcomes = {ruling.outcome for ruling in rulings if ruling}
    if "fail" in outcomes:
        return "fail"
    return "pass" if outcomes == {"pass"} else "insufficient evidence"
