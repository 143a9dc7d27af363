"""Tables and traces, for people to read in the MLflow UI. Hidden text is never unsealed here."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import pandas as pd
import pyarrow.parquet as pq
from mlflow.utils.mlflow_tags import MLFLOW_LOGGED_ARTIFACTS

from medsway.core.records import Exchange, Number
from medsway.files.parquet import read_records
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.tracking.store import Store, milliseconds
from medsway.report.tables.cells import (
    DATED_FIELDS,
    EXCHANGE_FIELDS,
    as_dated_fields,
    as_exchange_fields,
    reply_text,
)

TABLE_ROWS = 1000
TRACES = 5
NUMBERS, REPLIES = "numbers.json", "replies.json"
_STRATUM = ["group", "condition", "reply.finish"]


def _log_table(
    store: Store, run_id: str, name: str, header: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Writes a table as MLflow's `log_table` does, without reading the whole run twice."""
    if rows:
        store.upload(run_id, name, msgspec.json.encode({"columns": header, "data": rows}))


def tables_tag(store: Store, run_id: str) -> dict[str, str]:
    """The tag that makes the UI show the run's JSON files as tables."""
    names = [name for name in store.files(run_id) if name in (NUMBERS, REPLIES)]
    tables = [{"path": name, "type": "table"} for name in names]
    return {MLFLOW_LOGGED_ARTIFACTS: json.dumps(tables)} if tables else {}


def log_numbers(store: Store, run_id: str, numbers: Sequence[Number]) -> None:
    _log_table(store, run_id, NUMBERS, DATED_FIELDS, [*map(as_dated_fields, numbers)])


def _log_trace(store: Store, run_id: str, exchange: Exchange) -> None:
    reply = exchange.reply
    called = milliseconds(reply.time) * 1_000_000
    span = store.client.start_trace(
        exchange.trial,
        span_type="CHAT_MODEL",
        inputs={
            "messages": [{"role": m.role, "content": m.content} for m in exchange.request.messages]
        },
        attributes={"version": reply.version, "epoch": exchange.epoch, "finish": reply.finish},
        experiment_id=store.experiment_id,
        start_time_ns=called,
        run_id=run_id,
    )
    message = {"role": "assistant", "content": reply_text(exchange)}
    store.client.end_trace(span.trace_id, {"choices": [{"message": message}]}, end_time_ns=called)


def _strata(root: Path, step: Step) -> pd.DataFrame:
    """The set, condition and finish of each of the step's calls. No text is read."""
    columns = ["trial", "dataset", "reply.finish"]
    calls = pd.read_parquet(root / step.file("exchanges.parquet"), columns=columns)
    if step.stage == "cues":
        return calls.assign(group=calls["dataset"], condition="")
    planned = step if step.stage == "review" else Step("plan", step.study)
    trials = pd.read_parquet(root / planned.file("trials.parquet"), columns=["id", *_STRATUM[:2]])
    return calls.merge(trials.drop_duplicates("id"), "left", left_on="trial", right_on="id")


def stratified(calls: pd.DataFrame, size: int) -> pd.DataFrame:
    """A sample of the calls. The strata take turns to give one, so a rare stratum is kept whole."""
    shuffled = calls.sample(frac=1, random_state=0)
    turns = shuffled.groupby(_STRATUM, dropna=False).cumcount()
    kept = calls.loc[turns.sort_values(kind="stable").index[:size].sort_values()]
    taken, total = (
        rows.groupby(_STRATUM, dropna=False)["trial"].transform("size") for rows in (kept, calls)
    )
    counts = zip(taken, total[kept.index], strict=True)
    return kept.assign(sample=[f"{k:,} of {n:,} such calls" for k, n in counts])


def log_replies(store: Store, run_id: str, step: Step) -> None:
    root = store.project.root
    kept = stratified(_strata(root, step), TABLE_ROWS)
    file = root / step.file("exchanges.parquet")
    exchanges = list(read_records(file, Exchange, only=set(kept.index)))
    labels = kept[["group", "condition", "sample"]].itertuples(index=False)
    rows = [(*as_exchange_fields(e), *own) for e, own in zip(exchanges, labels, strict=True)]
    _log_table(store, run_id, REPLIES, (*EXCHANGE_FIELDS, "set", "condition", "sample"), rows)
    shown = [e for e in exchanges if e.request.messages and e.reply.time]
    for exchange in shown[:: max(1, len(shown) // TRACES)][:TRACES]:
        _log_trace(store, run_id, exchange)


def share_replies(store: Store, source: str, run_id: str) -> None:
    """Shows the replies and traces of the run `source` in another run too."""
    if REPLIES in store.files(source):
        with TemporaryDirectory() as scratch:
            store.upload_file(run_id, store.download(source, REPLIES, Path(scratch, REPLIES)))
    traces = store.client.search_traces(
        locations=[store.experiment_id], run_id=source, include_spans=False
    )
    if traces:
        store.client.link_traces_to_run([trace.info.trace_id for trace in traces], run_id)


def sample_note(root: Path, step: Step) -> str:
    """A line of Markdown that says how much of the step's calls the run shows."""
    path = step.file("exchanges.parquet")
    calls = pq.read_metadata(root / path).num_rows
    if calls <= TABLE_ROWS:
        return f"`{REPLIES}`, under Artifacts, holds all {calls:,} calls" if calls else ""
    return (
        f"`{REPLIES}`, under Artifacts, is a sample: {TABLE_ROWS:,} of {calls:,} calls, spread "
        f"evenly over the sets, conditions and ways of finishing. All are in `{path}`"
    )
