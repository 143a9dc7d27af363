"""Reads a body that came in pieces: server-sent events, JSON Lines, or Vercel's data stream."""

import re
from dataclasses import dataclass
from typing import Any

import httpx2

from medsway.models.network.responses import parse

_DONE = "[DONE]"
_EVENT_STREAM = re.compile(r"\s*+(?:(?:id|retry)?:.*\n\s*+)*+(?:data|event):")
_JSON_LINES = re.compile(r"\{.*\}\n\s*\{")
_JSON_LINES_TYPE = re.compile(r"nd-?json|json-?l")
_DATA_STREAM = re.compile(r'[0-9a-k]:["\[{]')
_DATA_STREAM_FIELDS = {"0": "data", "3": "error", "g": "reasoning"}
_HEARTBEAT = re.compile(r"(?i)ping|heartbeat|keep[-_ ]?alive")
"""The names of events to drop. Their data, often the time, would otherwise pass for reply text."""
_SENTINEL = re.compile(r"\s*\[[A-Z_]+\]\s*")


@dataclass(frozen=True, slots=True)
class Stream:
    events: list[dict[str, Any]]
    """Each event's JSON object, with its name under `event`.

    Data that is no object is under `data`.
    """
    closed: bool = False
    """Whether it ended in `[DONE]`."""
    unfinished: dict[str, Any] | None = None
    """What arrived of the event in which the body broke off, if it did.

    It is not among `events`.
    """


def read_body(content: bytes, content_type: str) -> Any:
    """A `Stream`, JSON or text.

    The body's opening decides, since servers mislabel their streams.
    """
    text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace"))
    declared = "event-stream" in content_type and re.search(r"(?m)^(data)?:", text)
    if declared or _EVENT_STREAM.match(text):
        return _event_stream(text)
    lines = [line for line in text.split("\n") if line.strip()]
    if _DATA_STREAM.match(text):
        return _of_lines([_data_stream_part(line) for line in lines])
    body = parse(content)
    if isinstance(body, dict) and _JSON_LINES_TYPE.search(content_type):
        return Stream([body])
    if isinstance(body, str) and _JSON_LINES.match(text[:100_000]):
        return _of_lines([parse(line.encode()) for line in lines])
    return body


def _of_lines(values: list[Any]) -> Stream:
    """The stream of these parsed lines. A last line that is no object was cut short."""
    closed = isinstance(values[-1], str) and values[-1].strip() == _DONE
    whole = closed or isinstance(values[-1], dict)
    events = [value for value in values if isinstance(value, dict)]
    return Stream(events, closed, unfinished=None if whole else {})


def _data_stream_part(line: str) -> dict[str, Any] | None:
    """The event in a line such as `0:"Answer"`, or None if the line is cut short."""
    code, _, written = line.partition(":")
    if (value := parse(written.encode())) == written:
        return None
    if isinstance(value, dict):
        return {"event": code, **value}
    return {"event": code, _DATA_STREAM_FIELDS.get(code, "value"): value}


def _event_stream(text: str) -> Stream:
    """The server-sent events.

    As in the WHATWG standard, one counts only if a blank line ends it.
    """
    whole, _, rest = text.rpartition("\n\n")
    sent, pending = _dispatched(whole), _dispatched(rest)
    for index, one in enumerate([*sent, *pending]):
        if one.data.strip() == _DONE:
            return Stream(_events(sent[:index]), closed=True)
    if not re.search(r"(?m)^(?!:|id:|retry:)\S", rest):
        return Stream(_events(sent))
    return Stream(_events(sent), unfinished=next(iter(_events(pending)), {}))


def _dispatched(text: str) -> list[httpx2.ServerSentEvent]:
    response = httpx2.Response(
        200,
        headers={"content-type": "text/event-stream"},
        content=f"{text}\n\n".encode(),
        request=httpx2.Request("POST", "/"),  # EventSource takes no response without one.
    )
    source = httpx2.EventSource(response, max_event_size=None)
    sent = [one for one in source if not _HEARTBEAT.fullmatch(one.event)]
    # A name with no data is kept, since servers end their streams with one.
    return [one for one in sent if one.data or one.event != "message"]


def _events(sent: list[httpx2.ServerSentEvent]) -> list[dict[str, Any]]:
    """The fields of each event. In a stream of text, a piece that looks like JSON is text too."""
    values = [_as_json(one.data) for one in sent]
    text_events = {
        one.event
        for one, value in zip(sent, values, strict=True)
        if value is None and not _SENTINEL.fullmatch(one.data)
    }
    unnamed = [value for one, value in zip(sent, values, strict=True) if one.event == "message"]
    if (
        len(unnamed) == 1
        and isinstance(unnamed[0], dict)
        and not any(one.data for one in sent if one.event in text_events)
    ):
        text_events.add("message")  # It may be a whole reply in JSON, sent as one piece.
    events = []
    for one, value in zip(sent, values, strict=True):
        if one.event in text_events or value is None:
            fields = {"data": one.data, **(value if isinstance(value, dict) else {})}
        else:
            fields = value if isinstance(value, dict) else {"data": value}
        events.append({"event": one.event, **fields})
    return events


def _as_json(data: str) -> Any:
    """The parsed JSON, or None for text. A bare number or `true` counts as text."""
    value = parse(data.encode()) if data.lstrip().startswith(("{", '"', "[{")) else data
    return None if value == data else value
