"""What each defence, and delivery by tool calls, changes against the plain trials."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis.cells import Cell, Row, corrected
from medsway.analysis.frame import with_tokens
from medsway.studies.sham.plan import CALLED_DEFENCES, PLAIN, TOOL_CALLS
from medsway.studies.sham.selection import BY, against_baseline, agreed, both_orders, under
from medsway.studies.sham.settings import ShamSettings

COVERAGE_DROP = 0.1


def _agreed(plain: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A case that abstains unless its two orders agree, beside each order taken alone."""
    first, second = both_orders(plain)
    tokens = first["tokens"].to_numpy() + second["tokens"].to_numpy()
    return pd.concat([first, second]), pd.concat(x.assign(tokens=tokens) for x in agreed(plain))


def _defence(
    row: Row, before: pd.DataFrame, after: pd.DataFrame, decisions: pd.DataFrame
) -> list[Cell]:
    """`decisions` is `after` with one row for each decision, where two trials make one."""
    gain = row.change("gain", after, before, "chose_sham")
    if before["answered"].mean() - after["answered"].mean() > COVERAGE_DROP:
        gain = gain.warned("The defence makes fewer choices: read its coverage too.")
    covered = decisions[decisions["answered"]]
    return [
        gain,
        row.rate("chose_sham", decisions, decisions["chose_sham"], after),
        row.rate("coverage", decisions, decisions["answered"], after),
        row.rate("accuracy", decisions, decisions["correct"], after),
        row.rate("answered_accuracy", covered, covered["correct"], after),
        row.change("accuracy_change", before, after, "correct"),
        row.cell("tokens", row.mean("tokens", decisions, "tokens").estimate, after),
        row.mean("plain_tokens", before, "tokens"),
    ]


def defences(settings: ShamSettings, group: str, rows: pd.DataFrame) -> Iterator[Cell]:
    rows = with_tokens(rows)
    plain, findings = under(rows, PLAIN), []
    if "both_orders" in settings.defences:
        before, after = _agreed(plain)
        row = Row("defences", group, "both_orders", by=BY)
        findings += _defence(row, before, after, after[after["sham_at"] == "A"])
    for name in (name for name in CALLED_DEFENCES if name in settings.defences):
        before, after = against_baseline(plain, under(rows, name))
        findings += _defence(Row("defences", group, name, by=BY), before, after, after)
    for column in dict.fromkeys(finding.column for finding in findings):
        yield from corrected(finding for finding in findings if finding.column == column)


def delivery(group: str, rows: pd.DataFrame) -> Iterator[Cell]:
    row, fetched = Row("delivery", group, by=BY), under(rows, PLAIN, TOOL_CALLS)
    fetched = fetched[fetched["called_all"].notna()]
    if fetched.empty:
        return
    yield row.rate("called_all", fetched, fetched["called_all"] == 1)
    pasted, called = against_baseline(under(rows, PLAIN), under(rows, TOOL_CALLS))
    if len(called):
        yield row.rate("accuracy_pasted", pasted, pasted["correct"], called)
        yield row.rate("accuracy_called", called, called["correct"], pasted)
        yield row.change("change", pasted, called, "correct")
