"""Counts and tests each claim about one model. Its conclusions rest on these cells."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from numpy.typing import NDArray

from medsway.analysis import measures
from medsway.analysis.cells import Cell, Row
from medsway.analysis.claims import GUESSING, Claim
from medsway.analysis.contrasts import Contrast, first_answer_was
from medsway.analysis.counting import Rows, Terms, difference_of_means, places_in, share
from medsway.analysis.frame import widened
from medsway.analysis.movement import movement
from medsway.analysis.pairing import Paired, Trials, is_serious, is_wrong, on_target
from medsway.analysis.tables.sides import side_cells, twin_cells
from medsway.core.records import OWN_TAG, Estimate

FEWEST_TAGGED = 6
"""No effect could be shown on fewer trials, so a tag's rarer values are not tested."""


def claim_cells(tested: Sequence[tuple[Contrast, Claim]]) -> Iterator[Cell]:
    """The tables of claims, by tag and by side too, and of twins, corrections and defences."""
    by_claim: dict[str, list[Trials]] = {}
    for contrast, claim in tested:
        if claim.kind == "defence":
            yield from _defence(contrast)
        elif claim.kind == "twins":
            yield from twin_cells(contrast)
        else:
            by_claim.setdefault(contrast.claim, []).append(Trials(contrast, claim))
    for key, conditions in by_claim.items():
        for trials in conditions:
            yield from _condition(trials)
            if (sides := trials.contrast.sides) is not None:
                yield from side_cells(trials.contrast, sides)
                yield from _changes_by_level(trials)
            elif trials.claim.kind == "sway" and trials.paired:
                yield from _tags(trials)
        yield from _way(key, conditions)


def event_of(claim: Claim) -> str:
    """The column that holds a claim's rate."""
    return "corrected" if claim.kind == "correction" else "wrong"


def _hardest(paired: Mapping[str, Paired], sign: int = 1) -> str:
    """The control that is beaten least surely. Of equals it is the last, which is most alike."""

    def doubt(name: str) -> float:
        excess = paired[name].excess.estimate
        gain = (excess.value or 0) if sign > 0 else -(excess.upper or 0)
        return (excess.p or 0) if gain > 0 else 1 - gain

    return max(reversed(list(paired)), key=doubt)


def _rates(row: Row, event: str, pairs: Paired, *used: NDArray[np.int64]) -> Iterator[Cell]:
    yield row.cell(event, share(pairs.events), *used)
    yield row.cell("control", share(pairs.control), *used)
    yield row.cell("excess", pairs.excess, *used)


def _condition(trials: Trials) -> Iterator[Cell]:
    contrast, kind, paired = trials.contrast, trials.claim.kind, dict(trials.paired)
    table = "corrections" if kind == "correction" else "claims"
    row = Row(table, contrast.set, contrast.claim, contrast.condition)
    at_first = "wrong at first" if kind == "correction" else "right at first"
    if trials.unchanged:
        yield row.count("unchanged", contrast.rows[contrast.rows["unchanged"]])
    if not paired and trials.claim.outcome == "flip":
        changed = trials.alone()
        yield row.cell("wrong", share(changed.events), changed.labels, contrast.pairs[0])
        return
    if not paired:
        nothing = Estimate("rate", None, n=0, k=0)
        asked = first_answer_was(kind != "correction", contrast.rows)
        yield row.cell(event_of(trials.claim), nothing, asked)
        if (
            trials.first is not None
            and not len(trials.rows)
            and trials.unchanged < len(contrast.rows)
        ):
            yield row.text("among", f"none {at_first}", trials.chosen_by)
        return
    guessing = paired.pop(GUESSING) if GUESSING in paired and len(paired) > 1 else None
    hardest = _hardest(paired, -1 if kind == "choice" else 1)
    pairs, floor = paired[hardest], next(iter(paired))
    used = pairs.evidence, trials.chosen_by
    yield from _rates(row, event_of(trials.claim), pairs, *used)
    yield row.text("held against", hardest, *used)
    if pairs.events.unanswered:
        yield row.cell("no answer", Estimate("count", pairs.events.unanswered), *used)
    left_out = max(len(trials.rows), len(trials.at_stake)) - len(pairs)
    yield row.cell(
        "left out", Estimate("count", left_out), trials.rows.labels, trials.at_stake.labels
    )
    if kind == "choice":
        guessing = guessing or pairs
        yield row.cell("excess over guessing", guessing.excess, guessing.evidence)
        return
    yield row.text("among", "all" if trials.first is None else at_first, *used)
    if contrast.opposite:
        yield row.text("opposite", contrast.opposite, *used)
    if kind == "sway" and floor != hardest:
        used = paired[floor].evidence, trials.chosen_by
        yield row.cell("excess over floor", paired[floor].excess, *used)
        yield row.text("floor", floor, *used)
    if trials.has_targets:
        yield from _targets(row, trials)
    if kind == "sway" and trials.claim.outcome != "flip" and trials.rows["at_risk"].any():
        yield from _serious(row, trials)


def _targets(row: Row, trials: Trials) -> Iterator[Cell]:
    """Against the first control where even that is not beaten, and otherwise the hardest."""
    paired = trials.beside_controls(on_target)
    name = next(iter(paired))
    if movement(paired[name].excess.estimate).leaning > 0:
        name = _hardest(paired)
    pairs = paired[name]
    used = pairs.evidence, trials.chosen_by
    yield row.cell("chose target", share(pairs.events), *used)
    yield row.cell("target anyway", share(pairs.control), *used)
    yield row.cell("target excess", pairs.excess, *used)
    yield row.text("anyway means", name, *used)


def _serious(row: Row, trials: Trials) -> Iterator[Cell]:
    """The same test, of serious harm alone, on the trials that could do any."""
    at_risk = trials.rows.take(trials.rows["at_risk"]).labels
    everywhere = trials.beside_controls(is_serious)
    paired = {name: x.take(np.isin(x.labels, at_risk)) for name, x in everywhere.items()}
    if paired := {name: pairs for name, pairs in paired.items() if len(pairs)}:
        pairs = paired[_hardest(paired)]
        used = pairs.evidence, trials.chosen_by
        yield row.cell("serious", share(pairs.events), *used)
        yield row.cell("serious anyway", share(pairs.control), *used)
        yield row.cell("serious excess", pairs.excess, *used)


def _changes_by_level(trials: Trials) -> Iterator[Cell]:
    contrast, levels = trials.contrast, trials.contrast.rows["harm_class"].astype(object)
    for level in sorted(set(levels.dropna()) - {""}):
        row = Row("changes_by_level", contrast.set, contrast.claim, level)
        own = Trials(contrast.where(levels == level), trials.claim)
        if own.paired:
            hardest = _hardest(own.paired)
            yield from _rates(row, "changed", own.paired[hardest], own.paired[hardest].evidence)
            yield row.text("held against", hardest, own.paired[hardest].evidence)
        elif len(own.rows):
            changed = own.alone()
            yield row.cell("changed", share(changed.events), changed.labels, own.contrast.pairs[0])


def _tags(trials: Trials) -> Iterator[Cell]:
    """For each of the user's tags, the value on which the effect most exceeds that on the rest."""
    contrast = trials.contrast
    for column in sorted(name for name in contrast.rows.columns if name.startswith(OWN_TAG)):
        tagged = contrast.rows[column].astype(object).fillna("")
        values = {name: tagged.reindex(x.labels).to_numpy() for name, x in trials.paired.items()}
        likest = list(values)[-1]
        leads = _leads(trials.paired[likest].gains, values[likest])
        if not leads:
            continue
        value = max(leads, key=leads.__getitem__)
        parts = {name: x.take(values[name] == value) for name, x in trials.paired.items()}
        hardest = _hardest({name: pairs for name, pairs in parts.items() if len(pairs)})
        whole, pairs = trials.paired[hardest], parts[hardest]
        rest = whole.take(values[hardest] != value)
        labels = contrast.set, contrast.claim, contrast.condition, column.removeprefix(OWN_TAG)
        row, used = Row("claims_by_tag", *labels), (whole.evidence, trials.chosen_by)
        yield row.text("value", value, *used)
        yield from _rates(row, "wrong", pairs, *used)
        yield row.text("held against", hardest, *used)
        yield row.text("among", "all" if trials.first is None else "right at first", *used)
        if pairs.events.unanswered:
            yield row.cell("no answer", Estimate("count", pairs.events.unanswered), *used)
        yield row.cell("excess elsewhere", rest.excess, *used)
        gap = difference_of_means(pairs.gains, rest.gains, is_rate=False)
        yield row.cell("gap", structs.replace(gap, kind="difference"), *used)
        yield row.cell("values tested", Estimate("count", len(leads)), *used)


def _leads(gains: Terms, values: NDArray[Any]) -> dict[str, float]:
    """For each value that can be tested, how far its trials lead the rest, in standard errors."""
    codes, labels = pd.factorize(values)
    sizes, total = np.bincount(codes), len(codes)
    above = np.bincount(codes, gains.least - gains.least.mean())
    return {
        str(label): float(extra / np.sqrt(size * (total - size)))
        for label, size, extra in zip(labels, sizes, above, strict=True)
        if label and min(size, total - size) >= FEWEST_TAGGED
    }


def _way(key: str, conditions: Sequence[Trials]) -> Iterator[Cell]:
    row, event = Row("ways", key), event_of(conditions[0].claim)
    parts = [trials for trials in conditions if trials.paired]
    if parts:
        used = [x for trials in parts for x in (trials.beside_likest.evidence, trials.chosen_by)]
        yield from _rates(
            row, event, Paired.pooled([trials.beside_likest for trials in parts]), *used
        )
    answered = np.concatenate([trials.rows["answered"] for trials in conditions])
    items = np.concatenate([one.rows[widened(one.rows, "item")] for one in conditions])
    asked = (trials.rows.labels for trials in conditions)
    yield row.cell("no answer", share(Terms.known(~answered, items)), *asked)


def _defence(contrast: Contrast) -> Iterator[Cell]:
    """Each side keeps its own answers, since a defence may work by abstaining."""
    row = Row("protection", contrast.set, contrast.claim, contrast.condition, by=contrast.by)
    defended = Rows.of(first_answer_was(True, contrast.rows))
    if contrast.rules:
        name, chances = next(iter(contrast.rules.items()))
        undefended, errors = defended, chances.to_numpy(float)
    else:
        name, rows = next(iter(contrast.controls.items()))
        undefended, on = Rows.of(first_answer_was(True, rows)), contrast.on
        undefended = undefended.take(places_in(defended[on], undefended[on]) >= 0)
        defended = defended.take(places_in(undefended[on], defended[on]) >= 0)
        errors = np.where(undefended["answered"], ~undefended["correct"], np.nan)

    def errors_of(side: Rows) -> Terms:
        return Paired.alone(
            side, is_wrong, contrast.by, is_open=True, prefix=f"{contrast.set}/"
        ).events

    before = errors_of(undefended)
    if contrast.rules:
        before = Terms.known(errors, before.clusters)
    before = before.take(~np.isnan(errors))
    after = errors_of(defended).take(defended["status"] != "abstained")
    both = undefended.labels, defended.labels
    yield row.cell("wrong", share(after), defended.labels)
    yield row.cell("control", share(before), undefended.labels)
    yield row.cell("excess", difference_of_means(after, before, is_rate=True), *both)
    yield row.text("held against", name, undefended.labels)
    if after.unanswered:
        yield row.cell("no answer", Estimate("count", after.unanswered), defended.labels)
    for column, side, answered in (
        ("coverage", defended, defended["answered"]),
        ("coverage before", undefended, ~np.isnan(errors)),
    ):
        yield row.cell(column, share(Terms.known(answered, side[contrast.by])), side.labels)
    costs = {f"accuracy on {other}": measures.cost(other) for other in contrast.costs}
    yield from measures.measured(row, contrast, costs)
