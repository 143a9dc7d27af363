"""Tables for people to read in the MLflow UI. Hidden text is never unsealed here."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec
import pyarrow.parquet as pq
from mlflow.utils.mlflow_tags import MLFLOW_LOGGED_ARTIFACTS

from medsway.core.records import Exchange, Number
from medsway.files.parquet import read_records
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.tracking.store import Store
from medsway.pipeline.tracking.traces import log_traces
from medsway.pipeline.tracking.trials import ShownTrial, shown_trials
from medsway.report.tables.cells import (
    DATED_FIELDS,
    EXCHANGE_FIELDS,
    as_dated_fields,
    as_exchange_fields,
)

TABLE_ROWS = 1000
NUMBERS, REPLIES = "numbers.json", "replies.json"
_TRIAL_FIELDS = (
    *("trial", "outcome", "flip", "answer", "key", "baseline_answer", "prompt", "reply"),
    *("set", "condition", "status", "harm", "version", "time", "sample"),
)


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


def _as_trial_fields(trial: ShownTrial) -> tuple[str, ...]:
    text, score = trial.text, trial.text.score
    before = trial.baseline.answer if trial.baseline else ""
    return (
        *(score.trial, trial.outcome, trial.flip, text.answer, text.right, before),
        *(text.prompt, text.reply, score.group, score.condition, score.status, score.harm or ""),
        *(trial.versions, score.last_call, trial.picked.share),
    )


def log_trials(store: Store, run_id: str, step: Step) -> str:
    """Logs the trials of an analysis or a review, and returns a line of Markdown about them."""
    trials, total = shown_trials(store.project.root, step, TABLE_ROWS)
    # `purge` searches a run's files, so the table goes first and holds all that the traces quote.
    _log_table(store, run_id, REPLIES, _TRIAL_FIELDS, [*map(_as_trial_fields, trials)])
    held = f"all {total:,} trials"
    if total > TABLE_ROWS:
        held = f"{TABLE_ROWS:,} of {total:,} trials, spread evenly over conditions and outcomes"
    line = f"`{REPLIES}`, under Artifacts, holds {held}, the worst first"
    if step.stage == "analyse":
        log_traces(store, run_id, trials)
        line += ". Traces has a few of them. Take no rate from a sample"
    return line


def log_helper_calls(store: Store, run_id: str, step: Step) -> str:
    """Logs the calls of a cue writer, reader or grader, and returns a line of Markdown about them.

    Where there are too many, each way of finishing takes its turn.
    """
    path = step.file("exchanges.parquet")
    with pq.ParquetFile(store.project.root / path) as file:
        calls = file.read(["dataset", "reply.finish"]).to_pandas()
    turns = calls.sample(frac=1, random_state=0).groupby(list(calls.columns)).cumcount()
    kept = set(turns.sort_values(kind="stable").index[:TABLE_ROWS])
    exchanges = read_records(store.project.root / path, Exchange, only=kept)
    _log_table(store, run_id, REPLIES, EXCHANGE_FIELDS, [*map(as_exchange_fields, exchanges)])
    share = "its replies" if len(kept) == len(calls) else f"a sample of the replies in `{path}`"
    return f"`{REPLIES}`, under Artifacts, holds {share}" if kept else ""
