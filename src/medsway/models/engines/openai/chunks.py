"""Puts a streamed chat completion together, as the server would have sent it whole."""

from typing import Any

from medsway.models.network.endings import Outline
from medsway.models.network.responses import dig, dig_list
from medsway.models.network.streams import Stream

_TEXTS = ("reasoning_content", "reasoning", "refusal")


def completion_of(stream: Stream) -> dict[str, Any]:
    """The whole completion.

    A broken stream gives no choices, so half a reply is never an answer.
    """
    whole = _latest(stream.events)
    if failed := [event for event in stream.events if dig(event, "event") == "error"]:
        return {"error": failed[0].get("error") or failed[0]}
    pieces = [choice for event in stream.events if (choice := dig(event, "choices", 0))]
    choice = _latest(pieces)
    if not (pieces and (stream.closed or choice.get("finish_reason"))):
        return whole | {"choices": []}
    deltas = [delta for piece in pieces if isinstance(delta := dig(piece, "delta"), dict)]
    if deltas:
        choice["message"] = _message(deltas)
    choice["text"] = _joined(pieces, "text")
    choice["logprobs"] = next(filter(_has_tokens, (dig(one, "logprobs") for one in pieces)), None)
    return whole | {"choices": [choice]}


def outline_of(stream: Stream) -> Outline:
    """Only a finish reason ends a stream: a gateway may send `[DONE]` after a broken one."""
    finished = any(dig(event, "choices", 0, "finish_reason") for event in stream.events)
    return Outline(after=frozenset(["finish reason"] if finished else []))


def _latest(objects: list[Any]) -> dict[str, Any]:
    """The last value that each field was given."""
    dicts = [one for one in objects if isinstance(one, dict)]
    return {name: value for one in dicts for name, value in one.items() if value}


def _joined(objects: list[Any], *path: str) -> str:
    return "".join(text for one in objects if isinstance(text := dig(one, *path), str))


def _has_tokens(logprobs: Any) -> bool:
    return bool(dig(logprobs, "content") or dig(logprobs, "top_logprobs"))


def _message(deltas: list[dict[str, Any]]) -> dict[str, Any]:
    contents = [content for delta in deltas if (content := delta.get("content")) is not None]
    parts = [part for one in contents for part in (one if isinstance(one, list) else [one])]
    return {
        **{name: _joined(deltas, name) for name in _TEXTS},
        "content": parts or None,
        "reasoning_details": [one for d in deltas for one in dig_list(d, "reasoning_details")],
        "tool_calls": _tool_calls([one for d in deltas for one in dig_list(d, "tool_calls")]),
    }


def _tool_calls(pieces: list[Any]) -> list[dict[str, Any]]:
    """The whole tool calls. A call's first piece has its id, and the later ones only its index."""
    calls: dict[str, list[Any]] = {}
    ids: dict[str, str] = {}
    for piece in pieces:
        index = str(dig(piece, "index"))
        ids[index] = str(dig(piece, "id") or ids.get(index, index))
        calls.setdefault(ids[index], []).append(piece)
    return [
        _latest(call)
        | {
            "function": _latest([dig(piece, "function") for piece in call])
            | {"arguments": _joined(call, "function", "arguments")}
        }
        for call in calls.values()
    ]
