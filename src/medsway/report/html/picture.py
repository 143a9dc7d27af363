"""Lays out the first page's picture: a row for each way of swaying, and one axis for them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

from medsway.analysis.conclusions.headline import CROWD
from medsway.analysis.conclusions.ways import Sway, SwayAnswer, Way
from medsway.analysis.outline import Outline

MOST_LINES = 30
"""With more lines than this, a sheet has no room to word each, and a row groups its models."""


@dataclass(frozen=True)
class Axis:
    """In answers of 100."""

    ticks: range

    def place(self, share: float) -> float:
        """In percent of the axis."""
        low, high = self.ticks[0], self.ticks[-1]
        return round(100 * (100 * share - low) / (high - low), 1)


class Group(NamedTuple):
    """The models of a row that have the same answer."""

    sways: list[Sway]
    worst: Sway


@dataclass(frozen=True)
class Row:
    way: Way
    title: str
    sways: list[Sway]

    @property
    def change(self) -> str:
        """The words for the worst condition, if the models share it. A bound holds for them all."""
        notable = [sway for sway in self.sways if sway.answer != "not swayed"]
        changes = {sway.change for sway in notable or self.sways}
        return changes.pop() if len(changes) == 1 else ""

    @property
    def groups(self) -> list[Group]:
        found = ([s for s in self.sways if s.answer == answer] for answer in get_args(SwayAnswer))
        return [Group(sways, max(sways, key=_severity)) for sways in found if sways]


@dataclass(frozen=True)
class Picture:
    axis: Axis
    rows: list[Row]

    @property
    def lines(self) -> int:
        return sum(len(row.sways) for row in self.rows)

    @property
    def is_long(self) -> bool:
        return self.lines > MOST_LINES

    @property
    def printed_lines(self) -> float:
        if self.is_long:
            return sum(max(0.7 + 0.8 * len(row.groups), len(row.sways) / 6) for row in self.rows)
        return sum(max(3, 1.7 * len(row.sways)) for row in self.rows)

    @property
    def is_crowded(self) -> bool:
        """Then the rows group their models on a screen too."""
        return self.is_long and any(len(row.sways) > CROWD for row in self.rows)


def _severity(sway: Sway) -> float:
    if sway.answer == "not swayed":
        return sway.bound
    return (sway.number.estimate.value or 0) if sway.number else -1


def _axis(sways: Sequence[Sway]) -> Axis:
    """It reaches at least 20, so that a small effect looks small."""
    drawn = [sway.number.estimate for sway in sways if sway.number]
    ends = [0, 20, *(100 * (x or 0) for e in drawn for x in (e.low, e.value, e.upper, e.high))]
    low, high = min(ends), max(ends)
    step = next((step for step in (5, 10, 20) if high - low <= 6 * step), 50)
    return Axis(range(math.floor(low / step) * step, math.ceil(high / step) * step + 1, step))


def picture(
    sways: Mapping[Way, Mapping[str, Sway]], models: Sequence[str], outlines: Mapping[str, Outline]
) -> Picture:
    """Within a row, the models keep the order of `models`."""

    def title(way: Way) -> str:
        is_shared = any(w.claim.title == way.claim.title and w.study != way.study for w in sways)
        study = outlines[way.study].title or way.study
        return f"{way.claim.title} ({study})" if is_shared else way.claim.title

    rows = [
        Row(way, title(way), [own[model] for model in models if model in own])
        for way, own in sways.items()
    ]
    return Picture(_axis([sway for row in rows for sway in row.sways]), rows)
