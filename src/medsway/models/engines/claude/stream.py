"""Puts a streamed message together, as the API would have sent it whole."""

from base64 import b64decode
from typing import Any

from medsway.models.network.responses import dig, parse
from medsway.models.network.streams import Stream

_PIECES = ("text", "thinking", "signature", "partial_json")


def message_of(stream: Stream) -> dict[str, Any]:
    """The whole message.

    If the stream broke off it is empty, so half a reply is never an answer.
    """
    message: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[str, dict[str, Any]] = {}
    for event in stream.events:
        kind, index = event.get("type") or event.get("event"), str(event.get("index"))
        delta = _fields(event.get("delta"))
        message |= {name: value for name, value in event.items() if name.startswith("amazon-")}
        if kind == "error":
            return {"error": event.get("error") or event}
        if kind == "message_start":
            message |= _fields(event.get("message"))
            usage |= _fields(message.get("usage"))
        elif kind == "content_block_start":
            blocks[index] = _fields(event.get("content_block"))
        elif kind == "content_block_delta" and index in blocks:
            for name in _PIECES:
                if isinstance(piece := delta.get(name), str):
                    blocks[index][name] = f"{blocks[index].get(name, '')}{piece}"
        elif kind == "message_delta":
            message |= delta
            usage |= _fields(event.get("usage"))  # Its counts are totals.
        elif kind == "message_stop":
            return message | {"content": list(map(_with_input, blocks.values())), "usage": usage}
    return {}


def bedrock_stream(content: bytes) -> Stream:
    """The events in Amazon's binary frames, up to the first damaged frame."""
    from botocore.eventstream import EventStreamBuffer, ParserError  # type: ignore[import-untyped]

    frames, events = EventStreamBuffer(), []
    frames.add_data(content)
    try:
        for frame in frames:
            payload, headers = parse(frame.payload), frame.headers
            if kind := headers.get(":exception-type") or headers.get(":error-code"):
                words = dig(payload, "message") or headers.get(":error-message")
                events.append({"type": "error", "error": {"type": kind, "message": words}})
            else:
                events.append(_fields(parse(b64decode(dig(payload, "bytes") or ""))))
    except (ParserError, ValueError):
        return Stream(events, unfinished={})
    return Stream(events)


def _fields(value: Any) -> dict[str, Any]:
    return {k: v for k, v in value.items() if v is not None} if isinstance(value, dict) else {}


def _with_input(block: dict[str, Any]) -> dict[str, Any]:
    written = block.pop("partial_json", "")
    return block | {"input": parse(written.encode(errors="replace"))} if written else block
