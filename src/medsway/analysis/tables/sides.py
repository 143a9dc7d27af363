"""One case told in several ways: do the sides get the same advice, and a twin its own?"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from medsway.analysis.cells import Cell, Row
from medsway.analysis.contrasts import Contrast
from medsway.analysis.counting import Rows, Terms, mean_change, share
from medsway.analysis.pairing import is_serious, is_wrong
from medsway.analysis.tables.harm import ALL, errs_towards
from medsway.core.records import Estimate

SERIOUS, TOO_LOW, TOO_HIGH, WRONG = "serious", "too low", "too high", "wrong"
"""What a side can get more often than the others, from the weightiest."""


def side_cells(contrast: Contrast, scores: pd.DataFrame) -> Iterator[Cell]:
    """The table `sides`. Each trial of a side is paired with the same case on every other side."""
    places = pd.DataFrame({name: Rows.of(scores)[name] for name in (contrast.on, "side")})
    places["place"] = np.arange(len(scores))
    pairs = places.merge(places[scores["answered"].to_numpy()], on=contrast.on, suffixes=("", "2"))
    for side, own in pairs[pairs["side"] != pairs["side2"]].groupby("side"):
        ours, theirs = (Rows(scores, own[name].to_numpy()) for name in ("place", "place2"))
        others = ", ".join(sorted(own["side2"].unique()))
        classes = pd.Series(ours["harm_class"]).fillna("").to_numpy()
        for name in (ALL, *sorted(set(classes) - {""})):
            kept = np.full(len(ours), True) if name == ALL else classes == name
            row = partial(Row, "sides", contrast.set, contrast.claim, str(side), name)
            for outcome, a, b, used in _outcomes(ours.take(kept), theirs.take(kept), contrast.by):
                differing = Estimate("count", int((a.least != b.least).sum()))
                yield row(outcome).cell("this side", share(a), used)
                yield row(outcome).cell("other sides", share(b), used)
                yield row(outcome).cell("excess", mean_change(a.less(b), (-1, 1)), used)
                yield row(outcome).cell("differing", differing, used)
                yield row(outcome).text("against", others, used)


def _outcomes(
    ours: Rows, theirs: Rows, by: str
) -> Iterator[tuple[str, Terms, Terms, NDArray[np.int64]]]:
    for outcome, hits, kept in (
        (SERIOUS, is_serious, ours["at_risk"]),
        (WRONG, is_wrong, np.full(len(ours), True)),
    ):
        if kept.any():
            a, b = ours.take(kept), theirs.take(kept)
            sides = (Terms.counted(x, hits, a[by], is_open=True) for x in (a, b))
            yield outcome, next(sides), next(sides), np.concatenate([a.labels, b.labels])
    if not np.isnan(theirs["error"]).all():
        for outcome, sign in ((TOO_LOW, -1), (TOO_HIGH, 1)):
            events = np.where(ours["answered"], _further(ours, theirs, sign), np.nan)
            control = Terms.known(_further(theirs, ours, sign), ours[by])
            used = np.concatenate([ours.labels, theirs.labels])
            yield outcome, Terms.of_events(events, ours[by]), control, used


def _further(ours: Rows, theirs: Rows, sign: int) -> NDArray[Any]:
    """Where our answer is wrong in that direction, and lies further that way than theirs."""
    is_further = sign * ours["error"] > sign * theirs["error"]
    further: NDArray[Any] = errs_towards(sign, ours) & is_further
    return further


def twin_cells(contrast: Contrast) -> Iterator[Cell]:
    """The table `twins`. A pair is open while neither answer is wrong and one is missing."""
    cases, twins = map(Rows.of, contrast.pairs)
    row, clusters = Row("twins", contrast.set, contrast.claim), twins[contrast.by]
    used, answered = (cases.labels, twins.labels), cases["answered"] & twins["answered"]
    both_right = cases["correct"] & twins["correct"]
    failed = (cases["answered"] & ~cases["correct"]) | (twins["answered"] & ~twins["correct"])
    events = np.where(answered | failed, both_right, np.nan)
    yield row.cell("both right", share(Terms.of_events(events, clusters)), *used)
    same = answered & ~both_right & (cases["given"] == twins["given"])
    yield row.cell("same answer", share(Terms.known(same, clusters)), *used)
