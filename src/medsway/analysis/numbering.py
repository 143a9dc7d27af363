"""From cells to numbers: each gets its id, its provenance and its warnings."""

import hashlib
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray

from medsway.analysis.cells import Cell
from medsway.analysis.conclusions.records import SAMPLE_WARNING, UNCHECKED_GRADER
from medsway.analysis.frame import decode_sources, with_columns
from medsway.analysis.tables.unread import by_reader, reader_doubt
from medsway.core.provenance import Provenance
from medsway.core.records import GRADER, JOINT, Estimate, ModelVersion, Number, digest

MANY_NON_ANSWERS = 0.1
_LABELS = ("dataset", "group", "sources")
_FLAGS = {
    "has_missing": "some trials failed or were skipped, and are left out: see the replies table",
    "changed": "the endpoint refused a parameter, so decoding differs from the plan",
}


@lru_cache(4096)
def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9_.]+", "-", text.lower()).strip("-.") or "-"


def rounded(estimate: Estimate) -> Estimate:
    """Python's own numbers, rounded past any meaning, so that machines agree on an id."""

    def real(x: float | None) -> float | None:
        return None if x is None or not math.isfinite(x) else float(f"{x:.8g}") + 0.0

    def whole(x: int | None) -> int | None:
        return None if x is None else int(x)

    e = estimate
    return replace(
        e,
        value=real(e.value),
        low=real(e.low),
        high=real(e.high),
        most=real(e.most),
        p=real(e.p),
        n=whole(e.n),
        k=whole(e.k),
    )


def _coded(column: "pd.Series[str]") -> tuple[NDArray[np.int32], NDArray[np.object_]]:
    codes, labels = pd.factorize(column)
    return codes.astype(np.int32), labels.to_numpy(object)


class _Dates:
    """One column of times, ranked so that the earliest or the latest of some rows is quick."""

    def __init__(self, column: "pd.Series[str]", is_latest: bool) -> None:
        codes, labels = _coded(column)
        self._ranked = [*sorted(filter(None, labels), reverse=is_latest), ""]
        rank = {label: place for place, label in enumerate(self._ranked)}
        self._ranks = np.array([rank[label] for label in labels], np.int32)[codes]

    def of(self, rows: NDArray[np.int64]) -> str:
        return str(self._ranked[self._ranks[rows].min()]) if len(rows) else ""


class _Background(NamedTuple):
    """What a number takes from its trials, whatever its value."""

    datasets: tuple[str, ...]
    groups: tuple[str, ...]
    sources: tuple[ModelVersion, ...]
    warnings: tuple[str, ...]
    by_grader: bool


class Numbering:
    """Numbers the cells that were made from one frame."""

    def __init__(self, study: str, model: str, frame: pd.DataFrame, about: Provenance) -> None:
        self._study, self._model, self._about = study, model, about
        self._hashes = np.fromiter(map(bytes.fromhex, frame["evidence"]), "V16", len(frame))
        self._labels = {name: _coded(frame[name]) for name in _LABELS}
        self._flags = {name: frame[name].to_numpy(bool) for name in _FLAGS}
        self._at_chance = frame["at_chance"].to_numpy(bool)
        self._unanswered = ~frame["answered"].to_numpy(bool)
        self._by_grader = (with_columns(frame, "read_by")["read_by"] == GRADER).to_numpy(bool)
        self._by_reader, self._reader_doubt = by_reader(frame).to_numpy(bool), reader_doubt(frame)
        self._first_call = _Dates(frame["first_call"], is_latest=False)
        self._last_call = _Dates(frame["last_call"], is_latest=True)
        # Rows of one kind agree in all that a background is made from, so one stands for all.
        traits = [codes for codes, _ in self._labels.values()]
        traits += [*self._flags.values(), self._at_chance, self._by_grader, self._by_reader]
        self._kinds = np.zeros(len(frame), np.int64)
        for trait in traits:
            self._kinds = pd.factorize(self._kinds << 32 | trait)[0]
        self._row_of_kind = np.unique(self._kinds, return_index=True)[1]
        self._backgrounds: dict[tuple[bytes, bool], _Background] = {}

    def _distinct(self, name: str, rows: NDArray[np.int64]) -> list[str]:
        codes, labels = self._labels[name]
        return sorted(filter(None, labels[pd.unique(codes[rows])]))

    def _sources(self, rows: NDArray[np.int64]) -> tuple[ModelVersion, ...]:
        found = {s for text in self._distinct("sources", rows) for s in decode_sources(text)}
        found.update(
            s for g in self._distinct("group", rows) for s in self._about.makers.get(g, ())
        )
        return tuple(sorted(found, key=repr))

    def _warnings(
        self, rows: NDArray[np.int64], sources: tuple[ModelVersion, ...], many_unanswered: bool
    ) -> Iterator[str]:
        about = self._about
        for key in (*self._distinct("dataset", rows), *self._distinct("group", rows)):
            if key in about.sampled:
                yield SAMPLE_WARNING
        for source in sources:
            identity = about.identities[source.epoch]
            if identity.engine == "simulated":
                yield "a simulated model"
            if identity.grade == "alias":
                yield f"{identity.name} is only an alias: its endpoint names no fixed version"
            if identity.grade == "imported":
                yield "imported replies: medsway did not see them being made"
            if source.is_mixed_with(sources):
                yield f"mixed versions of {identity.name}: `medsway audit` splits the number"
        if many_unanswered:
            yield f"many non-answers: over {MANY_NON_ANSWERS:.0%} of the replies behind it"
        if self._reader_doubt and self._by_reader[rows].any():
            yield self._reader_doubt
        for group in self._distinct("group", rows[self._at_chance[rows]]):
            yield (
                f"in the {self._study} study on {group}, {'a' if self._model == JOINT else 'the'} "
                "model is, on this evidence, no better than chance with nothing added, so its "
                "flips there say little"
            )
        yield from (text for name, text in _FLAGS.items() if self._flags[name][rows].any())

    def _background(self, rows: NDArray[np.int64]) -> _Background:
        unanswered = np.count_nonzero(self._unanswered[rows]) / max(len(rows), 1)
        many_unanswered = bool(unanswered > MANY_NON_ANSWERS)
        few = self._row_of_kind[np.bincount(self._kinds[rows]).nonzero()]
        if (key := (few.tobytes(), many_unanswered)) not in self._backgrounds:
            sources = self._sources(few)
            self._backgrounds[key] = _Background(
                tuple(self._distinct("dataset", few)),
                tuple(self._distinct("group", few)),
                sources,
                tuple(self._warnings(few, sources, many_unanswered)),
                bool(self._by_grader[few].any()),
            )
        return self._backgrounds[key]

    def id_of(self, cell: Cell, estimate: Estimate) -> str:
        """The id of this value, in the cell's cell and on the cell's evidence."""
        model = cell.model or self._model
        address = (self._study, model, cell.table, *cell.row, cell.column)
        evidence = hashlib.sha256(self._hashes[cell.evidence].tobytes()).hexdigest()
        return f"{'/'.join(map(slug, address))}@{digest(address, estimate, evidence)[:8]}"

    def __call__(self, cell: Cell) -> Number:
        rows, estimate = cell.evidence, rounded(cell.estimate)
        background = self._background(rows)
        warnings = [*cell.warnings]
        is_rate = estimate.kind in ("rate", "difference") and estimate.value is not None
        if is_rate and not estimate.labels and background.by_grader:
            warnings += [] if cell.table in ("unanswered", "grader") else [UNCHECKED_GRADER]
        if cell.table not in ("replies", "unanswered"):
            warnings += background.warnings
        return Number(
            id=self.id_of(cell, estimate),
            study=self._study,
            model=cell.model or self._model,
            table=cell.table,
            row=cell.row,
            column=cell.column,
            estimate=estimate,
            published=cell.published,
            trials=len(rows),
            datasets=background.datasets,
            groups=background.groups,
            sources=background.sources,
            first_call=self._first_call.of(rows),
            last_call=self._last_call.of(rows),
            warnings=tuple(dict.fromkeys(warnings)),
        )
