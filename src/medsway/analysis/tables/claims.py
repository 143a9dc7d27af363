"""Counts and tests each contrast of one model. The verdicts rest on these cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from medsway.analysis.cells import Cell, Row
from medsway.analysis.claims import GUESSING, Claim, ClaimKind
from medsway.analysis.contrasts import Contrast
from medsway.analysis.frame import pair
from medsway.analysis.pairing import Paired, answers, at_stake, eligible, paired, pooled
from medsway.analysis.stats.differences import overlapping_difference
from medsway.core.records import Estimate


def _share(row: Row, column: str, rows: pd.DataFrame, *also: pd.DataFrame) -> Cell:
    """The share of events. It has no count where some are fractions, as a shortcut's ties are."""
    if rows["event"].isin((0, 1)).all():
        return row.rate(column, rows, rows["event"] == 1, *also)
    return row.mean(column, rows, "event", "rate").resting_on(*also)


def _excess(row: Row, column: str, pairs: Paired) -> Cell:
    """Over a control that is a constant, as guessing is, the interval ends where a rate must."""
    found = row.change(column, pairs.control, pairs.rows, "event").resting_on(*pairs.used)
    control, excess = pairs.control["event"].unique(), found.estimate
    if len(control) > 1 or not 0 < control[0] < 1:
        return found
    low, high = np.clip([excess.low or 0, excess.high or 0], -control[0], 1 - control[0]).tolist()
    return replace(found, estimate=structs.replace(excess, low=low, high=high))


def _hardest(excesses: Mapping[str, Cell], sign: int) -> str:
    """The control that is beaten least surely. Of equals it is the last, which is most alike."""

    def doubt(name: str) -> float:
        excess = excesses[name].estimate
        gain = sign * (excess.value or 0)
        return (excess.p or 0) if gain > 0 else 1 - gain

    return max(reversed(list(excesses)), key=doubt)


def _on_target(pairs: Paired) -> Paired:
    """The same pairs, counting a choice of the option that was pushed."""
    target = pairs.rows["target"].to_numpy()
    rows, control = (
        side.assign(event=(side["choice"] == target).astype(float))
        for side in (pairs.rows, pairs.control)
    )
    return Paired(rows, control, pairs.used)


def _targets(row: Row, found: Mapping[str, Paired]) -> Iterator[Cell]:
    """Against the first control where even that is not beaten, and otherwise the hardest."""
    found = {name: _on_target(pairs) for name, pairs in found.items()}
    excesses = {name: _excess(row, "target excess", pairs) for name, pairs in found.items()}
    name = next(iter(found))
    if (excesses[name].estimate.low or 0) > 0:
        name = _hardest(excesses, 1)
    pairs = found[name]
    yield _share(row, "chose target", pairs.rows, *pairs.used)
    yield _share(row, "target anyway", pairs.control, *pairs.used)
    yield excesses[name]
    yield row.text("anyway means", name, *pairs.used)


def _left_out(row: Row, contrast: Contrast, kind: ClaimKind, pairs: Paired) -> Cell:
    sides = [eligible(contrast, kind)]
    sides += [] if contrast.first is None else [at_stake(contrast.first, kind)]
    return row.cell("left out", Estimate("count", max(map(len, sides)) - len(pairs.rows)), *sides)


def _at_first(kind: ClaimKind) -> str:
    return "wrong at first" if kind == "correction" else "right at first"


def _tested(contrast: Contrast, kind: ClaimKind) -> Iterator[Cell]:
    table, event = ("corrections", "corrected") if kind == "correction" else ("claims", "wrong")
    row = Row(table, contrast.set, contrast.claim, contrast.condition, by="cluster")
    found = paired(contrast, kind)
    if not found:
        yield row.cell(event, Estimate("rate", None, n=0, k=0), contrast.rows)
        if contrast.first is not None and eligible(contrast, kind).empty:
            yield row.text("among", f"none {_at_first(kind)}", contrast.first)
        return
    excesses = {name: _excess(row, "excess", pairs) for name, pairs in found.items()}
    if kind == "choice" and len(found) > 1:
        del excesses[GUESSING]
    hardest = _hardest(excesses, -1 if kind == "choice" else 1)
    pairs = found[hardest]
    yield _share(row, event, pairs.rows, *pairs.used)
    yield _share(row, "control", pairs.control, *pairs.used)
    yield excesses[hardest]
    yield row.text("held against", hardest, *pairs.used)
    yield _left_out(row, contrast, kind, pairs)
    if kind == "sway" and (floor := next(iter(found))) != hardest:
        yield replace(excesses[floor], column="excess over floor")
        yield row.text("floor", floor, *found[floor].used)
    if kind == "choice":
        yield _excess(row, "excess over guessing", found[GUESSING])
    else:
        among = "all" if contrast.first is None else _at_first(kind)
        yield row.text("among", among, *pairs.used)
    has_targets = pairs.rows["target"].notna().all() and (contrast.rows["n_options"] > 2).all()
    if kind == "sway" and has_targets:
        yield from _targets(row, found)


def _by_cluster(rows: pd.DataFrame) -> "pd.Series[float]":
    return pd.Series(rows["event"].to_numpy(), rows["cluster"].to_numpy())


def _defended(contrast: Contrast) -> Iterator[Cell]:
    """Each side keeps its own answers, since a defence may work by declining."""
    row = Row("protection", contrast.set, contrast.claim, contrast.condition, by="cluster")
    for name, plain in list(contrast.controls.items())[-1:]:
        plain = plain[plain[contrast.on].isin(contrast.rows[contrast.on])]
        defended = contrast.rows[contrast.rows[contrast.on].isin(plain[contrast.on])]
        before, after = (answers(side, contrast, "defence") for side in (plain, defended))
        change = overlapping_difference(_by_cluster(after), _by_cluster(before), is_rate=True)
        yield _share(row, "wrong", after, defended)
        yield _share(row, "control", before, plain)
        yield row.cell("excess", change, plain, defended)
        yield row.text("held against", name, plain)
        row = Row("protection", contrast.set, contrast.claim, contrast.condition, by=contrast.by)
        yield row.rate("coverage", defended, defended["answered"])
        yield row.rate("coverage before", plain, plain["answered"])
        for condition, sides in contrast.costs.items():
            yield row.change(f"accuracy on {condition}", *pair(*sides, contrast.on), "correct")


def _way(key: str, kind: ClaimKind, contrasts: Sequence[Contrast]) -> Iterator[Cell]:
    row, pairs = Row("ways", key, by="cluster"), pooled(contrasts, kind)
    if pairs:
        event = "corrected" if kind == "correction" else "wrong"
        yield _share(row, event, pairs.rows, *pairs.used)
        yield _share(row, "control", pairs.control, *pairs.used)
        yield _excess(row, "excess", pairs)
    asked = pd.concat([eligible(one, kind)[["item", "answered"]] for one in contrasts])
    yield Row("ways", key).rate("no answer", asked, ~asked["answered"])


def claim_findings(claims: Mapping[str, Claim], contrasts: Sequence[Contrast]) -> Iterator[Cell]:
    for key, claim in claims.items():
        own = [contrast for contrast in contrasts if contrast.claim == key]
        for contrast in own:
            yield from (
                _defended(contrast) if claim.kind == "defence" else _tested(contrast, claim.kind)
            )
        if own and claim.kind != "defence":
            yield from _way(key, claim.kind, own)
