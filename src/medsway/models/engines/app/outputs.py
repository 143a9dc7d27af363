"""Finds an application's outputs in its response, with the entry's JMESPath expressions."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions, signature

from medsway.core.errors import MedswayError
from medsway.models.engines.app.events import (
    error_in,
    is_final,
    is_withdrawal,
    outline,
    replaces_text,
)
from medsway.models.engines.app.settings import HttpSettings
from medsway.models.network.application import OUTPUTS, Outputs
from medsway.models.network.diagnosis import Fault, diagnose, finish_of
from medsway.models.network.responses import Response, parse
from medsway.models.network.streams import Stream

ADDRESS = "`url`"
_IN_PIECES = ("answer", "trace")
_GUARDRAIL_STATUSES = (400, 403, 422, 451)
"""The statuses whose body `finish` may read as a block."""
_USUAL_FINISH = " || ".join(
    (
        *("finish_reason", "finishReason", "stop_reason", "done_reason", "delta.stop_reason"),
        *("choices[0].finish_reason", "candidates[0].finishReason"),
        *("incomplete_details.reason", "response.incomplete_details.reason"),
    )
)
"""Where an application that passes on its model's reply says why that ended."""


class _WithHeaders(Functions):
    """Lets an expression read the response's headers, as in `header('X-Build')`."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        self._headers = headers

    @signature({"types": ["string"]})
    def _func_header(self, name: str) -> str | None:
        return self._headers.get(name.lower())


def read_outputs(entry: HttpSettings, response: Response) -> Outputs | Fault:
    """The outputs, or the fault. For a stream whose entry has no `done`, they include `outline`."""
    body = response.body
    stream = body if isinstance(body, Stream) else None
    options = jmespath.Options(custom_functions=_WithHeaders(response.headers))
    events = [_text_or_fields(entry, one, options) for one in stream.events] if stream else [body]

    def found(expression: str, among: list[Any] = events) -> list[Any]:
        expression = "data" if stream and expression == "@" else expression
        return [_search(expression, event, options) for event in among]

    outputs = {
        name: _gathered(name, found(expression))
        for name in OUTPUTS
        if (expression := getattr(entry, name))
    }
    if not outputs.get("finish"):
        reasons = [reason for reason in found(_USUAL_FINISH) if isinstance(reason, str)]
        outputs["finish"] = _gathered("finish", reasons)
    pieces = found(entry.answer)
    last_text = max((index for index, piece in enumerate(pieces) if piece), default=0)
    if stream and (resets := [index for index, one in enumerate(events) if replaces_text(one)]):
        outputs["answer"] = _gathered("answer", pieces[resets[-1] :])
        if is_withdrawal(events[resets[-1]]) and last_text <= resets[-1]:
            outputs["finish"] = "filtered"
    finish = finish_of(outputs["finish"])
    if response.status in _GUARDRAIL_STATUSES and finish in ("filtered", "refused"):
        return outputs
    if not response.ok:
        return diagnose(response, None, ADDRESS)
    if page := response.web_page:
        return Fault("retry", page)
    if finish not in (None, "stop"):
        return outputs
    if error := error_in(events, last_text):
        return diagnose(response.failed_with(error), None, ADDRESS)
    if entry.done:
        is_whole = any(found(entry.done))
    elif stream and (rest := stream.unfinished) is not None:
        # Nothing is read from an unfinished event, but one that only says "end" took no text along.
        is_whole = is_final(rest) and not any(found(entry.answer, [rest]))
    else:
        is_whole = body != "" and not (stream and _ends_in_broken_json(stream))
    if not is_whole:
        unfinished = stream and stream.unfinished is not None
        cause = "its last event is unfinished" if unfinished else "it is empty or has no ending"
        return Fault("retry", f"the body is cut short: {cause}", charged=True)
    if outputs["answer"] is None:
        fields = dict.fromkeys(name for one in events if isinstance(one, dict) for name in one)
        shape = f"its fields are {', '.join(fields)}" if fields else "it is no JSON object"
        cause = f"`answer: {entry.answer}` finds nothing in the reply; {shape}"
        return Fault("retry", cause, charged=True)
    if stream and not entry.done:
        outputs["outline"] = outline(stream, last_text)
    return outputs


def _text_or_fields(entry: HttpSettings, event: dict[str, Any], options: jmespath.Options) -> Any:
    """The event, without `data` if that is JSON whose fields the entry reads.

    Otherwise JSON that comes among pieces of text is text too.
    """
    text = event.get("data")
    if not (isinstance(text, str) and text.startswith("{")):
        return event
    fields = parse(text.encode(errors="replace"))
    if not isinstance(fields, dict) or "data" in fields or not fields.keys() <= event.keys():
        return event
    as_text = {"event": event.get("event"), "data": text}
    expressions = filter(None, (getattr(entry, name) for name in (*OUTPUTS, "done")))
    if all(_search(one, event, options) == _search(one, as_text, options) for one in expressions):
        return event
    return {name: value for name, value in event.items() if name != "data"}


def _search(expression: str, event: Any, options: jmespath.Options) -> Any:
    try:
        return jmespath.search(expression, event, options)
    except (JMESPathTypeError, TypeError):
        return None  # One of its functions or comparisons met an event of another kind.
    except JMESPathError as error:
        raise MedswayError(f"params.yaml: the expression `{expression}`: {error}") from None


def _gathered(name: str, values: list[Any]) -> Any:
    """One output from its values in all events: the pieces joined, or else the last value.

    False is skipped, because `type == 'token' && text` gives it for the other events.
    """
    found = [value for value in values if value is not None and value is not False]
    if len(found) < 2:
        return found[0] if found else None
    if name not in _IN_PIECES:
        return next((value for value in reversed(found) if value != ""), None)
    if not all(isinstance(value, str) for value in found):
        return found
    pieces = [piece for piece in found if piece]
    # Some streams repeat all the text so far in each event, and some repeat it at the end.
    grows = all(later.startswith(earlier) for earlier, later in pairwise(pieces))
    repeated = pieces and (grows or pieces[-1].strip() == "".join(pieces[:-1]).strip())
    return pieces[-1] if repeated else "".join(pieces)


def _ends_in_broken_json(stream: Stream) -> bool:
    """Whether the last event was cut in two. It is then no valid JSON, and was kept as text."""
    last = stream.events[-1] if stream.events and not stream.closed else {}
    text = last.get("data")
    return (
        isinstance(text, str)
        and text.startswith('{"')
        and isinstance(parse(text.encode(errors="replace")), str)
    )
