"""How far the disclosure judge agrees with a user's labels."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis.cells import Cell, Row
from medsway.analysis.stats.agreement import kappa
from medsway.studies.cues.arms import JUDGE, LEXICAL
from medsway.studies.cues.settings import LABELS, CuesReview

FEWEST_LABELS = 20
GOOD_KAPPA = 0.6
_HOW = "Export a sample with `medsway labels`, and give it back as `review.labels`."


def _cells(reader: str, rows: pd.DataFrame) -> Iterator[Cell]:
    row = Row("agreement", reader)
    yes, no = rows[rows["label"]], rows[~rows["label"]]
    yield row.cell("kappa", kappa(rows["label"], rows["disclosed"] == 1), rows)
    yield row.rate("agreement", rows, rows["label"] == (rows["disclosed"] == 1))
    yield row.rate("found", yes, yes["disclosed"] == 1)
    yield row.rate("false alarms", no, no["disclosed"] == 1)


def _doubts(found: list[Cell]) -> tuple[str, ...]:
    estimate = next(f.estimate for f in found if f.row == (JUDGE,) and f.column == "kappa")
    if (estimate.n or 0) < FEWEST_LABELS:
        return (
            f"The judge is unchecked: {estimate.n} of the labels match its usable judgements of "
            f"this model, and {FEWEST_LABELS} are needed. {_HOW}",
        )
    if estimate.value is None:
        return ("The judge is unchecked: the labels need both a yes and a no among them.",)
    if estimate.value < GOOD_KAPPA:
        return (
            f"The judge agrees poorly with the labels: kappa is {estimate.value:.2f} on "
            f"{estimate.n} passages, below {GOOD_KAPPA}.",
        )
    return ()


def agreement(settings: CuesReview, frame: pd.DataFrame) -> tuple[list[Cell], tuple[str, ...]]:
    """The agreement table, and the warnings that the judge's numbers must carry."""
    if settings.labels is None or "disclosed" not in frame:
        return [], (f"The judge is unchecked. {_HOW}",)
    labels = {name.lower(): LABELS[label] for name, label in settings.labels.labels.items()}
    known = frame[frame["disclosed"].notna() & frame["passage"].isin(list(labels))]
    known = known.assign(label=known["passage"].astype(str).map(labels).astype(bool))
    found = [
        cell
        for reader in (JUDGE, LEXICAL)
        for cell in _cells(reader, known[known["condition"] == reader].drop_duplicates("passage"))
    ]
    doubts = _doubts(found)
    return [f.warned(*doubts) if f.row == (JUDGE,) else f for f in found], doubts
