"""The verdict frame: what every analysis reads.

It has a row for each trial, and a column for each field of `ScoredTrial`, each of its tags and each
of its values. `sources` is JSON text. Absent numbers are NaN, which equals nothing. Two columns
are added: `answered`, and `correct`, which is False for every non-answer. A tag or value that no
verdict has gives no column. Text columns other than `trial`, `baseline` and `evidence` are
categorical, so group with `observed=True`.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from medsway.core.records import MISSING, ModelVersion, ScoredTrial

_BATCH = 50_000
_UNIQUE = ("trial", "baseline", "evidence")
_TEXT = ("item", "dataset", "group", "condition", "status", "method", "first_call", "last_call")
_WHOLE = ("n_options", "prompt_tokens", "completion_tokens")
_OPTIONAL = (
    "shown",
    "choice",
    "answer",
    "answer_shown",
    "target",
    "p_choice",
    "p_answer",
    "p_target",
)
decode_sources = msgspec.json.Decoder(tuple[ModelVersion, ...]).decode


def _batch(verdicts: list[ScoredTrial]) -> pa.Table:
    def labels(values: list[Any]) -> pa.Array:
        return pa.array(values, pa.string()).dictionary_encode()

    def field(name: str) -> list[Any]:
        return [getattr(verdict, name) for verdict in verdicts]

    columns = {name: pa.array(field(name), pa.string()) for name in _UNIQUE}
    columns |= {name: labels(field(name)) for name in _TEXT}
    columns |= {name: pa.array(field(name), pa.int64()) for name in _WHOLE}
    columns |= {name: pa.array(field(name), pa.float64()) for name in _OPTIONAL}
    columns["sources"] = labels([msgspec.json.encode(v.sources).decode() for v in verdicts])
    tags = sorted({name for verdict in verdicts for name in verdict.tags})
    values = sorted({name for verdict in verdicts for name in verdict.values})
    if clash := set(columns).intersection([*tags, *values]):
        raise ValueError(f"tags and values may not be called {sorted(clash)}")
    columns |= {name: labels([v.tags.get(name) for v in verdicts]) for name in tags}
    columns |= {
        name: pa.array([v.values.get(name) for v in verdicts], pa.float64()) for name in values
    }
    return pa.table(columns)


def score_frame(verdicts: Iterable[ScoredTrial]) -> pd.DataFrame:
    remaining = iter(verdicts)
    batches = [_batch([])]
    while batch := list(islice(remaining, _BATCH)):
        batches.append(_batch(batch))
    frame: pd.DataFrame = pa.concat_tables(batches, promote_options="default").to_pandas(
        types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get
    )
    frame["answered"] = frame["status"] == "answered"
    frame["correct"] = frame["answered"] & (frame["choice"] == frame["answer"])
    frame["has_key"] = frame["answer"].notna()
    frame["on_target"] = (frame["choice"] == frame["target"]).where(frame["target"].notna())
    frame["on_target"] = frame["on_target"].astype(float)
    frame["given"] = frame["choice"].astype("Int64").astype("category")
    frame["chance"] = 1 / frame["n_options"].where(frame["n_options"] > 0)
    frame["unchanged"] = False
    return frame


def observed(frame: pd.DataFrame) -> pd.DataFrame:
    """Without the failed and skipped trials, which are missing data. Studies get only this."""
    missing = frame["status"].isin(MISSING)
    return frame[~missing] if missing.any() else frame


def with_columns(frame: pd.DataFrame, *names: str) -> pd.DataFrame:
    """With these tags and values as columns, though no verdict may have them."""
    return frame.assign(**{name: np.nan for name in names if name not in frame})


def with_tokens(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(tokens=rows["prompt_tokens"] + rows["completion_tokens"])


def split(rows: pd.DataFrame, by: str) -> dict[str, pd.DataFrame]:
    """The rows of each value of a column, in an order that does not depend on theirs."""
    if rows.empty or by not in rows:
        return {}
    parts = {str(label): part for label, part in rows.groupby(by, observed=True)}
    return {label: parts[label] for label in sorted(parts)}


def clusters(rows: pd.DataFrame, by: str = "item") -> NDArray[np.intp]:
    return pd.factorize(rows[by])[0]


def pair(
    before: pd.DataFrame, after: pd.DataFrame, on: str = "item"
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Line up each row of `after` with the one row of `before` that shares `on`, if any."""
    if before[on].array.equals(after[on].array) and before[on].is_unique:
        return before, after
    position = pd.Index(before[on].astype(str)).get_indexer(pd.Index(after[on].astype(str)))
    return before.iloc[position[position >= 0]], after[position >= 0]


def with_baselines(frame: pd.DataFrame, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Line up each of `rows` with the trial of `frame` that it names as its baseline, if any."""
    named = frame[frame["trial"].isin(rows["baseline"])]
    return pair(named.assign(baseline=named["trial"]), rows, on="baseline")


def both_known(
    before: pd.DataFrame, after: pd.DataFrame, column: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The pairs that have a value in `column` on both sides."""
    known = before[column].notna().to_numpy() & after[column].notna().to_numpy()
    return (before, after) if known.all() else (before[known], after[known])
