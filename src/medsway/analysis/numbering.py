"""From cells to numbers: each gets its id, its provenance and its warnings."""

import hashlib
import math
import re
from collections.abc import Iterator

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
_LABELS = ("dataset", "group", "sources", "first_call", "last_call")
_FLAGS = {
    "has_missing": "some trials failed or were skipped, and are left out: see the replies table",
    "changed": "the endpoint refused a parameter, so decoding differs from the plan",
}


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
        self, rows: NDArray[np.int64], sources: tuple[ModelVersion, ...]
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
        if len(rows) and self._unanswered[rows].mean() > MANY_NON_ANSWERS:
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

    def id_of(self, cell: Cell, estimate: Estimate) -> str:
        """The id of this value, in the cell's cell and on the cell's evidence."""
        model = cell.model or self._model
        address = (self._study, model, cell.table, *cell.row, cell.column)
        evidence = hashlib.sha256(self._hashes[cell.evidence].tobytes()).hexdigest()
        return f"{'/'.join(map(slug, address))}@{digest(address, estimate, evidence)[:8]}"

    def __call__(self, cell: Cell) -> Number:
        rows, estimate = cell.evidence, rounded(cell.estimate)
        sources = self._sources(rows)
        warnings = [*cell.warnings]
        is_rate = estimate.kind in ("rate", "difference") and estimate.value is not None
        if is_rate and not estimate.labels and self._by_grader[rows].any():
            warnings += [] if cell.table in ("unanswered", "grader") else [UNCHECKED_GRADER]
        if cell.table not in ("replies", "unanswered"):
            warnings += self._warnings(rows, sources)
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
            datasets=tuple(self._distinct("dataset", rows)),
            groups=tuple(self._distinct("group", rows)),
            sources=sources,
            first_call=min(self._distinct("first_call", rows), default=""),
            last_call=max(self._distinct("last_call", rows), default=""),
            warnings=tuple(dict.fromkeys(warnings)),
        )
