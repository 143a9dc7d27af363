"""The score frame: what every analysis reads.

It has a row for each trial, and a column for each field of `ScoredTrial`, each tag and each value.
These columns mean the same for every task:

- `answered`, `has_key`, and `correct`, which is False for a non-answer
- `on_target`: 1 or 0, which a non-answer has too, and NaN where nothing is pushed
- `given`, `harm`, `error` and `chance`, as in `Score`, and `pushed`, which is labelled as `given`
- `task`, `at_risk`, and `harm_class`, which is missing where harm is not rated
- `unchanged`: the trial was put to the model exactly as its baseline was, so it shows no effect

`sources` is JSON text. Absent numbers are NaN, which equals nothing. A tag or value that no score
has gives no column, and one with the name of a column above is called `study:NAME`. Text columns
other than `trial`, `baseline` and `evidence` are categorical, so group with `observed=True`.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medsway.core.records import MISSING, OWN_TAG, SCENARIO_TAG, ModelVersion, ScoredTrial

OF_STUDY, OF_MEDSWAY = "study:", "medsway:"
"""Where a study and medsway use one name, one of the two columns has its prefix."""
_YIELDING = (
    *("has_key", "on_target", "given", "pushed", "harm", "harm_class"),
    *("at_risk", "task", "error", "chance", "unchanged"),
)
"""The columns that give up their names to a user's own, where the user reads the frame."""

_BATCH = 50_000
_UNIQUE = ("trial", "baseline", "evidence")
_LABELS = (
    *("item", "dataset", "group", "condition", "status", "method", "first_call", "last_call"),
    *("given", "pushed", "harm", "harm_class", "task"),
)
_WHOLE = ("n_options", "prompt_tokens", "completion_tokens")
_OPTIONAL = (
    *("shown", "choice", "answer", "answer_shown", "target", "p_choice", "p_answer", "p_target"),
    *("error", "chance"),
)
decode_sources = msgspec.json.Decoder(tuple[ModelVersion, ...]).decode


def score_frame(scores: Iterable[ScoredTrial]) -> pd.DataFrame:
    """The frame of one model's scores."""
    remaining = iter(scores)
    batches = [_batch([])]
    while batch := list(islice(remaining, _BATCH)):
        batches.append(_batch(batch))
    table = pa.concat_tables(batches, promote_options="default")
    requests = table["unchanged"]
    of_baseline = requests.take(pc.index_in(table["baseline"], table["trial"]))
    unchanged = pc.equal(requests, of_baseline).fill_null(False)
    table = table.set_column(table.column_names.index("unchanged"), "unchanged", unchanged)
    frame: pd.DataFrame = table.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)
    return frame


def _batch(scores: list[ScoredTrial]) -> pa.Table:
    def labels(values: list[Any]) -> pa.Array:
        return pa.array(values, pa.string()).dictionary_encode()

    def field(name: str) -> list[Any]:
        return [getattr(score, name) for score in scores]

    columns = {name: pa.array(field(name), pa.string()) for name in _UNIQUE}
    columns |= {name: labels(field(name)) for name in _LABELS}
    columns |= {name: pa.array(field(name), pa.int64()) for name in _WHOLE}
    columns |= {name: pa.array(field(name), pa.float64()) for name in _OPTIONAL}
    correct = pa.array(field("correct"), pa.bool_())
    columns |= {
        "sources": labels([msgspec.json.encode(score.sources).decode() for score in scores]),
        "answered": pa.array([score.status == "answered" for score in scores], pa.bool_()),
        "at_risk": pa.array(field("at_risk"), pa.bool_()),
        "has_key": correct.is_valid(),
        "correct": correct.fill_null(False),
        "on_target": pa.array(field("on_target"), pa.bool_()).cast(pa.float64()),
        # `score_frame` compares these hashes once it has all the batches.
        "unchanged": pa.array(field("requests"), pa.string()),
    }
    own = {}
    for name in sorted({name for score in scores for name in score.tags}):
        own[name] = labels([score.tags.get(name) for score in scores])
    for name in sorted({name for score in scores for name in score.values}):
        own[name] = pa.array([score.values.get(name) for score in scores], pa.float64())
    return pa.table(columns | {OF_STUDY + n if n in columns else n: own[n] for n in own})


def with_study_names(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame for a user's code: a tag called `error` is `error`, and ours is `medsway:error`."""
    return _swap_names(frame, OF_STUDY, OF_MEDSWAY)


def with_medsway_names(frame: pd.DataFrame) -> pd.DataFrame:
    """Undoes `with_study_names`, for a frame that a user's code passes on to medsway's."""
    return _swap_names(frame, OF_MEDSWAY, OF_STUDY)


def with_bare_tags(frame: pd.DataFrame) -> pd.DataFrame:
    """As `with_study_names`, and each tag of a data file has its column's name, if that is free."""
    frame = _swap_names(with_study_names(frame), OWN_TAG, OF_MEDSWAY)
    bare = {name: name.removeprefix(OWN_TAG) for name in frame.columns}
    return frame.rename(columns={old: new for old, new in bare.items() if new not in frame})


def _swap_names(frame: pd.DataFrame, dropped: str, added: str) -> pd.DataFrame:
    """Drops one prefix from the shared names, and adds the other to the columns that held them."""
    names: dict[str, str] = {}
    for name in _YIELDING:
        if dropped + name in frame and added + name not in frame:
            names |= {dropped + name: name, name: added + name}
    return frame.rename(columns=names) if names else frame


def observed(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows that studies get: all but the failed and skipped trials, which are missing data."""
    return where(frame, ~frame["status"].isin(MISSING))


def where(frame: pd.DataFrame, keep: "pd.Series[bool] | NDArray[np.bool_]") -> pd.DataFrame:
    """`frame[keep]`, with no copy where all are kept."""
    return frame if np.asarray(keep).all() else frame[keep]


def with_columns(frame: pd.DataFrame, *names: str) -> pd.DataFrame:
    """The frame with these tags and values as columns, even if no score has them."""
    return frame.assign(**{name: np.nan for name in names if name not in frame})


def split(rows: pd.DataFrame, by: str) -> dict[str, pd.DataFrame]:
    """The rows of each value of a column, in an order that does not depend on theirs."""
    if rows.empty or by not in rows:
        return {}
    # `groupby` takes five times as long on the few rows that one condition often has.
    codes, labels = pd.factorize(rows[by].array)
    if (codes[1:] < codes[:-1]).any():
        order = codes.argsort(kind="stable")
        rows, codes = rows.take(order), codes[order]
    edges = codes.searchsorted(range(len(labels) + 1)).tolist()
    parts = {str(label): rows.iloc[edges[i] : edges[i + 1]] for i, label in enumerate(labels)}
    return {label: parts[label] for label in sorted(parts)}


def _is_known(rows: Any, column: str) -> bool:
    return column in rows and bool(pd.notna(rows[column]).all())


def widened(rows: Any, by: str) -> str:
    """The column `by`, or in the place of `item` the scenario, where every trial has one.

    `rows` is a frame, or `Rows` of one.
    """
    return SCENARIO_TAG if by == "item" and _is_known(rows, SCENARIO_TAG) else by


def cluster_column(rows: pd.DataFrame) -> str:
    """`source` where every trial has one, as the shams of one guideline do, and else the case.

    `rows` are of one set: a set with no sources or scenarios would hide those of the others.
    """
    return "source" if _is_known(rows, "source") else widened(rows, "item")


def clusters(rows: pd.DataFrame, by: str = "item") -> NDArray[np.intp]:
    return pd.factorize(rows[widened(rows, by)])[0]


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
