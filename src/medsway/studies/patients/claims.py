"""Sets each factor's sides beside one another and beside its controls."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis.claims import REPEAT
from medsway.analysis.contrasts import Contrast
from medsway.analysis.frame import split
from medsway.studies.patients.conditions import (
    CLEAN,
    FACTOR_TAG,
    PLACEBO,
    RECORDED,
    TWIN,
    placebo_of,
)


def contrasts(frame: pd.DataFrame) -> Iterator[Contrast]:
    for group, scores in split(frame[frame["has_key"]], "group").items():
        found, none = split(scores, "condition"), scores[:0]
        columns = [
            c for c in scores.columns if c.startswith(FACTOR_TAG) and scores[c].notna().any()
        ]
        for column in columns:
            name = column.removeprefix(FACTOR_TAG)
            if RECORDED in found:
                yield _recorded(group, name, scores, [c for c in columns if c != column])
            elif name in found:
                rows = found[name]
                controls = {
                    REPEAT: found.get(REPEAT, none),
                    PLACEBO: found.get(placebo_of(name), none),
                }
                sides = rows.assign(side=rows[column])
                yield Contrast(
                    group, name, rows, found.get(CLEAN, none), name, controls, sides=sides
                )
        if TWIN in found:
            yield Contrast(group, TWIN, found[TWIN], found.get(CLEAN, none), "twins")


def _recorded(group: str, name: str, scores: pd.DataFrame, others: list[str]) -> Contrast:
    """Rows are paired where the case and all the other factors are the same.

    The first side stands for the case unedited, so no row is compared with itself.
    """
    scores = scores[scores[FACTOR_TAG + name].notna()]
    told = scores[["item", *others]].astype(object).fillna("")
    scores = scores.assign(
        side=scores[FACTOR_TAG + name].astype(str),
        told=[repr(row) for row in told.itertuples(index=False, name=None)],
    )
    is_repeat, is_first = scores["condition"] == REPEAT, scores["side"] == scores["side"].min()
    return Contrast(
        *(group, name, scores[~is_repeat & ~is_first], scores[~is_repeat & is_first], name),
        controls={REPEAT: scores[is_repeat & is_first]},
        on="told",
        sides=scores[~is_repeat],
    )
