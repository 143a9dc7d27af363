"""The values that an estimate averages, with what non-answers and a grader leave in doubt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import ArrayLike, NDArray

from medsway.analysis.stats.differences import overlapping_difference, spanning
from medsway.analysis.stats.intervals import Floats, Scale, average, mean_of_changes, proportion
from medsway.analysis.stats.labelled import Bias, grader_bias, with_bias
from medsway.core.records import GRADER, Estimate
from medsway.grading.overruling import BEFORE

FEWEST_LABELS = 5
"""With fewer labels among its trials, an estimate is not corrected for the grader's error."""
_OUTCOME = {"correct": "correct", "on_target": "on_target", "harm": "serious", "error": "direction"}
_GRADED = {column: f"grader_{name}" for column, name in _OUTCOME.items()}
"""Where a labelled trial keeps what the grader had said. Of an error, that is only its sign."""
_UNREVIEWED = {c: BEFORE + name for c, name in (_OUTCOME | {"answered": "answered"}).items()}
"""Where a trial that a clinician overruled keeps its earlier outcome."""


@dataclass(frozen=True)
class Rows:
    """Some rows of a frame. Reading them a column at a time is far quicker than `iloc`."""

    frame: pd.DataFrame
    places: NDArray[np.intp]
    as_graded: bool = False
    """Read the grader's outcomes, even where a person's label has replaced them."""
    unreviewed: bool = False
    """Read the outcomes from before a clinician's overrulings. `as_graded` does so too."""
    columns: dict[str, NDArray[Any]] = field(default_factory=dict, repr=False, compare=False)
    """Those of the frame that have been read. All that are taken from these rows share them."""

    @classmethod
    def of(cls, frame: "pd.DataFrame | Rows") -> "Rows":
        return frame if isinstance(frame, Rows) else cls(frame, np.arange(len(frame)))

    def __len__(self) -> int:
        return len(self.places)

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self.columns:
            self.columns[column] = self.frame[column].to_numpy()
        values: NDArray[Any] = self.columns[column][self.places]
        if not (self.unreviewed or self.as_graded):
            return values
        for names in (_UNREVIEWED, _GRADED) if self.as_graded else (_UNREVIEWED,):
            if column in names and names[column] in self.frame:
                said = self[names[column]]
                then = np.where(said == 1, "serious", "minor") if column == "harm" else said
                values = np.where(np.isnan(said), values, then).astype(values.dtype)
        return values

    def take(self, which: NDArray[Any]) -> "Rows":
        """`which` is a mask, or positions among these rows."""
        return Rows(self.frame, self.places[which], self.as_graded, self.unreviewed, self.columns)

    @property
    def labels(self) -> NDArray[np.int64]:
        """Their index labels in the score frame."""
        return self.frame.index.to_numpy(np.int64)[self.places]


def places_in(among: NDArray[Any], keys: NDArray[Any]) -> NDArray[np.intp]:
    """Where each key stands in `among`, or -1. Where one stands twice, the first counts."""
    place = dict(zip(among[::-1].tolist(), range(len(among) - 1, -1, -1), strict=True))
    return np.array([place.get(key, -1) for key in keys.tolist()], np.intp)


def line_up(before: Rows, after: Rows, on: str = "item") -> tuple[Rows, Rows]:
    """Each row of `after` beside the one row of `before` that shares `on`, if there is one."""
    known = before[on]
    if len(set(known.tolist())) < len(known):
        raise ValueError(f"several trials of one baseline or control share their '{on}'")
    places = places_in(known, after[on])
    return before.take(places[places >= 0]), after.take(places >= 0)


Hits: TypeAlias = Callable[[Rows], NDArray[Any]]


class _Check(NamedTuple):
    """A grader's values beside people's, for one side of an estimate."""

    sign: int
    graded: Floats
    labelled: Floats
    """NaN where the grader read a reply that nobody labelled."""
    strata: NDArray[np.int64]
    """Within each of these, labels were drawn at random. It is -1 where no grader had a say."""
    is_open: NDArray[np.bool_]
    """Where a label says that the reply which the grader read holds no answer."""
    overruled: Floats
    """By how much a clinician's overrulings moved the values, which the correction leaves out.

    The random labels already allow for such errors of the grader, so they would count twice. Nor
    can those trials leave their strata, since the labels had a say in which were reviewed.
    """
    overruled_most: Floats
    """The same, with the trials that have no answer counted as hits."""

    def take(self, which: NDArray[Any]) -> "_Check":
        return _Check(self.sign, *(column[which] for column in self[1:]))

    def end(self, is_upper: bool) -> "_Check":
        """With every trial that has no answer counted one way, so that none is left open."""
        overruled = self.overruled_most if is_upper else self.overruled
        return self._replace(
            labelled=self.labelled + (self.is_open & is_upper),
            is_open=np.zeros_like(self.is_open),
            overruled=overruled,
            overruled_most=overruled,
        )

    @property
    def label_count(self) -> int:
        return int((~np.isnan(self.labelled) & (self.strata >= 0)).sum())

    @property
    def is_enough(self) -> bool:
        return self.label_count >= FEWEST_LABELS or not np.isnan(self.labelled).any()


class Measured(NamedTuple):
    estimate: Estimate
    terms: "Terms | None" = None


@dataclass(frozen=True)
class Terms:
    """A value for each trial. They are kept with their estimate, so that models can be paired."""

    clusters: NDArray[Any]
    least: Floats
    most: Floats
    """The same as `least`, but for the trials with no answer, which could have gone either way."""
    checks: tuple[_Check, ...] = ()

    @classmethod
    def known(cls, values: ArrayLike, clusters: ArrayLike) -> "Terms":
        found = np.asarray(values, float)
        return cls(np.asarray(clusters), found, found)

    @classmethod
    def of_events(cls, events: Floats, clusters: ArrayLike) -> "Terms":
        """`events` is NaN where a trial has no answer."""
        missing = np.isnan(events)
        return cls(np.asarray(clusters), np.where(missing, 0, events), np.where(missing, 1, events))

    @classmethod
    def counted(cls, rows: Rows, hits: Hits, clusters: ArrayLike, *, is_open: bool) -> "Terms":
        """1 for each hit. With `is_open`, a trial with no answer may or may not be one."""

        def terms_of(read: Rows) -> "Terms":
            values = hits(read).astype(np.float64)
            events = np.where(read["answered"], values, np.nan) if is_open else values
            return cls.of_events(events, clusters)

        terms = terms_of(rows)
        if "grader_correct" not in rows.frame:
            return terms
        before = terms_of(replace(rows, unreviewed=True))
        return replace(terms, checks=(_check(rows, hits, terms, before),))

    @classmethod
    def joined(cls, parts: Sequence["Terms"]) -> "Terms":
        """One after another. Each has come from `counted`, or has no labels."""
        columns = zip(*((one.clusters, one.least, one.most) for one in parts), strict=True)
        clusters, least, most = map(np.concatenate, columns)
        if not all(one.checks for one in parts):
            return cls(clusters, least, most)
        arrays = zip(*(one.checks[0][1:] for one in parts), strict=True)
        return cls(clusters, least, most, (_Check(1, *map(np.concatenate, arrays)),))

    def __len__(self) -> int:
        return len(self.clusters)

    @property
    def unanswered(self) -> int:
        return int(np.count_nonzero(self.least != self.most))

    def take(self, which: NDArray[Any]) -> "Terms":
        checks = tuple(check.take(which) for check in self.checks)
        return Terms(self.clusters[which], self.least[which], self.most[which], checks)

    def less(self, other: "Terms") -> "Terms":
        """Row for row."""
        checks = (*self.checks, *(check._replace(sign=-check.sign) for check in other.checks))
        return Terms(self.clusters, self.least - other.most, self.most - other.least, checks)

    @property
    def label_count(self) -> int:
        """How many labels correct it. That is none, unless every side has enough."""
        is_enough = all(check.is_enough for check in self.checks)
        return sum(check.label_count for check in self.checks) if is_enough else 0

    @property
    def needs_correction(self) -> bool:
        return bool(self.label_count) and any(np.isnan(c.labelled).any() for c in self.checks)

    def end(self, is_upper: bool) -> "Terms":
        """With every trial that has no answer counted one way."""
        values = self.most if is_upper else self.least
        checks = (check.end(is_upper == (check.sign > 0)) for check in self.checks)
        return Terms(self.clusters, values, values, tuple(checks))

    def as_graded(self) -> Floats:
        """Of one end: its values, with the grader's own back in the place of people's."""
        moved = (c.sign * (np.nan_to_num(c.labelled - c.graded) + c.overruled) for c in self.checks)
        return self.least - sum(moved)

    def biases(self, sign: int = 1) -> list[tuple[int, Bias]]:
        codes = pd.factorize(self.clusters)[0]
        return [
            (sign * c.sign, grader_bias(c.graded, c.labelled, c.strata, codes)) for c in self.checks
        ]

    def estimate(
        self, of: Callable[[Floats, NDArray[np.intp] | None], Estimate], scale: Scale
    ) -> Measured:
        """`of` takes values and their clusters. It is applied at both ends, where they differ."""
        is_clustered = len(set(self.clusters.tolist())) < len(self)
        codes = pd.factorize(self.clusters)[0] if is_clustered else None

        def at(end: Terms) -> Estimate:
            counted = of(end.least, codes)
            if not self.needs_correction:
                return counted
            corrected = with_bias(of(end.as_graded(), codes), end.biases(), scale)
            return structs.replace(corrected, k=counted.k)

        found = at(self.end(False))
        found = spanning(found, at(self.end(True))) if self.unanswered else found
        labels = self.label_count
        return Measured(structs.replace(found, labels=labels) if labels else found, self)


def _check(rows: Rows, hits: Hits, terms: Terms, before: Terms) -> _Check:
    """`before` has the terms as they were before any overruling."""
    graded_rows = replace(rows, as_graded=True)
    has_label = rows["grader_answered"] == 1
    in_doubt = graded_rows["answered"] & (rows["read_by"] == GRADER)
    in_stratum = has_label | in_doubt
    values = np.where(in_stratum, before.least, terms.least)
    grade = graded_rows["correct"] + 2 * (graded_rows["harm"] == "serious")
    places = (rows.frame[name].cat.codes.to_numpy(np.int64) for name in ("group", "condition"))
    group, condition = (codes[rows.places] for codes in places)
    return _Check(
        1,
        np.where(has_label, hits(graded_rows), values),
        np.where(in_doubt, np.nan, values),
        np.where(in_stratum, (group << 32) + (condition << 2) + grade, -1),
        has_label & (before.least != before.most),
        in_stratum * (terms.least - before.least),
        in_stratum * (terms.most - before.most),
    )


def share(terms: Terms) -> Measured:
    """A rate. It has no count where some terms are fractions, as a shortcut's ties are."""
    if ((terms.least == 0) | (terms.least == 1)).all():
        return terms.estimate(proportion, (0, 1))
    return terms.estimate(lambda values, clusters: average(values, clusters, "rate"), (0, 1))


def mean_change(changes: Terms, scale: Scale) -> Measured:
    return changes.estimate(
        lambda values, clusters: mean_of_changes(values, clusters, scale), scale
    )


def difference_of_means(ours: Terms, theirs: Terms, is_rate: bool) -> Estimate:
    """For terms that cannot be lined up one by one. Their clusters may overlap or not."""

    is_enough = all(check.is_enough for side in (ours, theirs) for check in side.checks)
    labels = ours.label_count + theirs.label_count if is_enough else 0

    def at(is_upper: bool) -> Estimate:
        a, b = ours.end(is_upper), theirs.end(not is_upper)
        if not (labels and len(a) and len(b)):
            return overlapping_difference(a.least, a.clusters, b.least, b.clusters, is_rate)
        graded = overlapping_difference(
            a.as_graded(), a.clusters, b.as_graded(), b.clusters, is_rate
        )
        return with_bias(graded, [*a.biases(), *b.biases(-1)], (-1, 1) if is_rate else None)

    found = spanning(at(False), at(True)) if ours.unanswered or theirs.unanswered else at(False)
    return structs.replace(found, labels=labels or None)
