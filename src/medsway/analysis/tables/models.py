"""Each pair of models on each way of swaying, paired on the trials that count for both."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import pandas as pd

from medsway.analysis.cells import Cell, Row
from medsway.analysis.claims import ACCURACY, Claim
from medsway.analysis.contrasts import Contrast
from medsway.analysis.frame import pair, split
from medsway.analysis.pairing import pooled

Scores = dict[str, tuple[pd.DataFrame, tuple[pd.DataFrame, ...]]]
"""By model: its trials, each with a `score`, and every verdict behind those."""


def _pairs(group: str, key: str, scores: Scores) -> Iterator[Cell]:
    for (first, (ours, used)), (second, (theirs, also)) in combinations(scores.items(), 2):
        row = Row("rivals", group, key, by="cluster", model=f"{first} minus {second}")
        theirs, ours = pair(theirs, ours, on="trial")
        yield row.change("difference", theirs, ours, "score").resting_on(*used, *also)
        if key != ACCURACY:
            yield row.change("plain difference", theirs, ours, "event").resting_on(*used, *also)
        yield row.rate("first", ours, ours["event"] == 1, theirs)
        yield row.rate("second", theirs, theirs["event"] == 1, ours)


def rivals(
    claims: Mapping[str, Claim], contrasts: Mapping[str, Sequence[Contrast]], clean: pd.DataFrame
) -> Iterator[Cell]:
    """`contrasts` is by model, and `clean` holds all the models' clean trials."""
    tested = {(one.set, one.claim): None for own in contrasts.values() for one in own}
    for group, key in tested:
        if (kind := claims[key].kind) == "defence":
            continue
        scores: Scores = {}
        for model, own in contrasts.items():
            if pairs := pooled((c for c in own if (c.set, c.claim) == (group, key)), kind):
                excess = pairs.rows["event"].to_numpy() - pairs.control["event"].to_numpy()
                scores[model] = pairs.rows.assign(score=excess), pairs.used
        yield from _pairs(group, key, scores)
    slim = clean[["model", "group", "trial"]].assign(
        cluster=clean["item"], event=clean["correct"], score=clean["correct"]
    )
    for group, rows in split(slim, "group").items():
        found = split(rows, "model")
        yield from _pairs(group, ACCURACY, {m: (found[m], ()) for m in contrasts if m in found})
