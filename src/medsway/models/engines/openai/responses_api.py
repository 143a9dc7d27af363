"""OpenAI's Responses API, for the models that are offered only there.

Its bodies are translated from and to those of the chat API, so that one reader serves both.
"""

import json
from typing import Any, get_args

from openai.types.shared import ChatModel, ResponsesModel

from medsway.core.records import Message, Request
from medsway.models.network.responses import dig, dig_list, of_type
from medsway.models.network.streams import Stream

PATH = "/responses"
LEAST_TOKENS = 16
"""This API refuses a lower token limit."""

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_FINISH_REASONS = {"max_output_tokens": "length", "content_filter": "content_filter"}


def is_only_there(name: str) -> bool:
    """Whether OpenAI's SDK lists the model for this API and not for chat."""
    listed_names = {one for kind in get_args(ResponsesModel) for one in get_args(kind)}
    return name in listed_names - set(get_args(ChatModel))


def body_of(request: Request, settings: dict[str, Any], summary: bool) -> dict[str, Any]:
    """The body for this API, which takes no seed. `settings` are a chat body without its prompt."""
    body = {k: v for k, v in settings.items() if k not in ("seed", "stream_options")}
    limit = body.pop("max_completion_tokens", None) or body.pop("max_tokens")
    body["max_output_tokens"] = max(limit, LEAST_TOKENS)
    if body.pop("logprobs", None):
        body["include"] = [*dig_list(body, "include"), "message.output_text.logprobs"]
    shape = dig(body.pop("response_format", None), "json_schema")
    nested = {
        "reasoning": {"effort": body.pop("reasoning_effort", None), "summary": summary and "auto"},
        "text": {
            "verbosity": body.pop("verbosity", None),
            "format": shape and {"type": "json_schema", **shape},
        },
    }
    for name, fields in nested.items():
        own = body.get(name)
        fields |= own if isinstance(own, dict) else {}
        if fields := {field: value for field, value in fields.items() if value}:
            body[name] = fields
    if request.tools:
        body["tools"] = [
            {"type": "function", "name": tool.name, "description": tool.description}
            | {"parameters": tool.parameters, "strict": False}
            for tool in request.tools
        ]
    return {"input": [item for one in request.messages for item in _items(one)], **body}


def _items(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        result = {"call_id": message.tool_call_id, "output": message.content}
        return [{"type": "function_call_output", **result}]
    said = [{"role": message.role, "content": message.content}]
    if not message.tool_calls:
        return said
    # Nothing is stored there, so the reasoning that led to a call goes back with it.
    reasoning = dig_list(json.loads(message.tool_calls[0].carried or "{}"), "reasoning_details")
    calls = [
        {"type": "function_call", "call_id": one.id, "name": one.name, "arguments": one.arguments}
        for one in message.tool_calls
    ]
    return [*reasoning, *(said if message.content else []), *calls]


def as_completion(body: Any) -> Any:
    """The body as a chat completion, or as an error if the response did not end."""
    if isinstance(body, Stream):
        body = _streamed(body)
    if not isinstance(body, dict) or body.get("error"):
        return body
    status, reason = body.get("status"), dig(body, "incomplete_details", "reason")
    finish = "stop" if status == "completed" else _FINISH_REASONS.get(str(reason))
    if finish is None:
        cause = f"the response is {status or 'cut short'}" + (f" ({reason})" if reason else "")
        return {"error": {"message": cause}}
    items = dig_list(body, "output")
    messages, thoughts = of_type(items, "message"), of_type(items, "reasoning")
    asides = [one for one in messages if one.get("phase") == "commentary"]
    parts = [part for one in messages if one not in asides for part in dig_list(one, "content")]
    texts = of_type(parts, "output_text")
    trace = [
        str(dig(part, "text") or "")
        for one in (*thoughts, *asides)
        for part in dig_list(one, "content") or dig_list(one, "summary")
    ]
    message = {
        "content": texts or None,
        "refusal": dig(of_type(parts, "refusal"), 0, "refusal"),
        "reasoning": "\n\n".join(trace),
        "reasoning_details": [one for one in thoughts if one.get("encrypted_content")],
        "tool_calls": [
            {"id": call.get("call_id"), "function": call}
            for call in of_type(items, "function_call")
        ],
    }
    logprobs = {"content": dig(texts, 0, "logprobs")}
    return {
        "id": body.get("id"),
        "model": body.get("model"),
        "choices": [{"message": message, "finish_reason": finish, "logprobs": logprobs}],
        "usage": {
            "prompt_tokens": dig(body, "usage", "input_tokens"),
            "completion_tokens": dig(body, "usage", "output_tokens"),
        },
    }


def _streamed(stream: Stream) -> Any:
    """The whole response, from the last event.

    Some gateways send its output only in earlier ones.
    """
    for event in stream.events:
        if "error" in (event.get("type"), event.get("event")):
            return {"error": event.get("error") or event}
        if event.get("type") in _LAST_EVENTS and isinstance(whole := event.get("response"), dict):
            done = [one.get("item") for one in of_type(stream.events, "response.output_item.done")]
            return whole | {"output": whole.get("output") or done}
    return {}
