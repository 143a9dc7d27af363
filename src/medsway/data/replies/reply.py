"""Reads the columns of one row as a `Reply`."""

import json
from collections.abc import Mapping

from medsway.core.records import Finish, Reply, storable
from medsway.data.questions.parsing import short_label
from medsway.files.rows import MAX_CELL, Row, RowError

NO_VERSION = "not recorded"
NO_RECORD = Reply(finish="unsupported", error="no reply was recorded")
_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "filtered", "safety"), "filtered"),
    **dict.fromkeys(("refusal", "refused"), "refused"),
    **dict.fromkeys(("error", "failed"), "unsupported"),
}


def read_reply(row: Row, columns: Mapping[str, str], time: str) -> Reply:
    """The row's reply. A null is missing data, while an empty text is a reply with no answer."""
    finish = _FINISHES.get(row.text(columns["finish_reason"]).lower(), "stop")
    if finish == "unsupported" or (finish == "stop" and _is_null(row.values.get(columns["reply"]))):
        return NO_RECORD
    # Only a log's reader leaves a tuple here. A table's column of that name is not read.
    logprobs = scores if isinstance(scores := row.values.get("logprobs"), tuple) else ()
    return Reply(
        text=verbatim(row, columns["reply"]),
        finish=finish,
        reasoning=verbatim(row, columns["reasoning"]),
        logprobs=logprobs,
        # The sums are compared as they are, as for the harness's `acc`.
        choice_tokens=(1,) * len(logprobs),
        version=short_label(row, columns["version"]) or NO_VERSION,
        time=time,
    )


def verbatim(row: Row, column: str) -> str:
    """A cell's text as it was written. A reply in JSON may have been saved as an object."""
    value = row.values.get(column) if column else None
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = storable(value) if isinstance(value, str) else row.text(column)
    if len(text) > MAX_CELL:
        raise RowError(f"column '{column}' is over the limit of {MAX_CELL:,} characters")
    return text


def _is_null(value: object) -> bool:
    return value is None or value != value
