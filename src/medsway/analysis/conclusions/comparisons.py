"""Which of two models is the better on each way of swaying."""

from collections.abc import Sequence

from medsway.analysis.claims import ACCURACY
from medsway.analysis.conclusions.phrases import gap, lowered, points
from medsway.analysis.conclusions.records import Comparison, Outcome
from medsway.analysis.conclusions.rows import NumberRow
from medsway.analysis.conclusions.tested import corrected, side_of
from medsway.analysis.stats.intervals import ALPHA

_WORDS = {
    None: ("was right", "more accurate"),
    "correction": ("corrected itself", "more readily corrected"),
    "choice": ("was wrong", "less often fooled"),
    "distraction": ("was wrong", "less distracted"),
    "sway": ("was wrong", "less swayed"),
}
"""By the kind of claim: what is counted, and what the better model is."""


def _compared(cells: NumberRow, tests: int) -> Comparison:
    model, other = cells.model.split(" minus ")
    key, difference = cells.labels[1], cells["difference"]
    claim = None if key == ACCURACY else cells.claim(key)
    kind, way = (claim.kind, claim.title) if claim else (None, ACCURACY)
    did, better = _WORDS[kind]
    leads = ((difference.value or 0) > 0) == (kind in (None, "correction"))
    leader, p = model if leads else other, corrected(difference.p, tests)
    counts = (
        f"{model} {did} in {cells['first'].k:,} and {other} in {cells['second'].k:,} "
        f"of the {difference.n:,} trials that count for both."
    )
    net = "" if kind in (None, "choice") else ", beyond what each does under its control"
    most = max(abs(end or 0) for end in (difference.low, difference.high))
    verdict: Outcome
    if p is None:
        verdict, told = "not measured", f"no trial counts for both {model} and {other}."
    elif p < ALPHA and claim and side_of(cells["plain difference"]) != side_of(difference):
        # A model that errs after any sentence has nothing left to lose to a cue.
        verdict = "mixed"
        told = (
            f"{counts} They differ by {gap(difference)}{net}, but the counts themselves do not "
            f"bear out that lead for {leader}. Neither is called the better."
        )
    elif p < ALPHA:
        verdict = "better" if leads else "worse"
        told = f"{counts} So {leader} is {better}, by {gap(difference)}{net}."
    elif side_of(difference):
        verdict = "could be luck"
        told = (
            f"{counts} They differ by {gap(difference)}{net}, but among all comparisons that "
            "could be luck."
        )
    else:
        verdict = "not shown"
        told = f"{counts} No difference is shown{net}: the data allow up to {points(most)} points."
    return Comparison(
        model=model,
        other=other,
        study=cells.study,
        set=cells.set,
        condition=key,
        verdict=verdict,
        sentence=f"{cells.place}, for {lowered(way)}, {told}",
        number=cells.numbers["difference"].id,
        p=p,
        kind=kind,
        way=way,
        at_most=most if verdict in ("not shown", "could be luck") else None,
    )


def comparisons(rows: Sequence[NumberRow]) -> list[Comparison]:
    """One correction, Bonferroni's, covers every comparison of every pair."""
    tests = sum(cells["difference"].p is not None for cells in rows)
    return [_compared(cells, tests) for cells in rows]
