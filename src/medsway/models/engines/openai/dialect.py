"""Turns a request into the body that one kind of server takes, and lists what had to change."""

import json
from dataclasses import dataclass, field
from typing import Any

from medsway.core.changes import (
    SEED_LEFT_OUT,
    overridden_parameter,
    raised_limit,
    refused_parameter,
    renamed_parameter,
)
from medsway.core.records import Message, Request
from medsway.models.engines.openai import responses_api
from medsway.models.engines.openai.settings import OpenAISettings
from medsway.models.network.refusals import Refusals

TOP_LOGPROBS = 20
"""The most that OpenAI, Ollama and vLLM give by default."""

CHAT = "/chat/completions"
"""The chat route. As a key of `Refusals`, it means that only the Responses API has the model."""

ECHOED_FIELDS = ("thought_signature", "reasoning_content")
"""Fields that some services want back with an earlier tool call. They are sent once demanded."""

_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
"""What Gemini takes for a tool call that it did not sign itself."""
_OWN_SERVERS = ("llama.cpp", "vllm", "ollama")
MAY_BE_OPENAI = ("openai", "azure", "other")
"""The servers that may be OpenAI's, or a gateway to it."""
_DEFAULTS: dict[str, dict[str, Any]] = {
    # These two would otherwise add sampling filters of their own or from the model's files.
    "llama.cpp": {"top_k": 0, "min_p": 0.0, "repeat_penalty": 1.0},
    "vllm": {"top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0},
    # OpenRouter would otherwise drop parameters, and the middle of a long prompt, in silence.
    "openrouter": {
        "provider": {"require_parameters": True},
        "plugins": [{"id": "context-compression", "enabled": False}],
    },
}
_PREFILL: dict[str, dict[str, Any]] = {
    "vllm": {"continue_final_message": True, "add_generation_prompt": False},
    # Keeps a prefill with think tags in one piece, so that its echo can be cut off the reply.
    "llama.cpp": {"reasoning_format": "none"},
}


@dataclass(frozen=True, slots=True)
class Payload:
    path: str
    body: dict[str, Any]
    changes: tuple[str, ...]
    refusals: Refusals = field(default_factory=dict)
    """The refusals that the body was adapted to."""


def payload(request: Request, entry: OpenAISettings, server: str, refusals: Refusals) -> Payload:
    asked = _decoding(request, entry, server)
    body = {**_DEFAULTS.get(server, {}), **asked}
    if entry.stream or "stream" in refusals:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    if server in MAY_BE_OPENAI and not request.raw:
        body["store"] = False  # An account may keep every call that does not say so.
    changes = []
    if request.mode == "generate" and entry.reasoning_tokens:
        changes.append(raised_limit(entry.reasoning_tokens))
    for name, value in entry.extra_body.items():
        if name in asked and value != asked[name]:
            changes.append(overridden_parameter(name, value))
        both = isinstance(value, dict) and name not in asked and isinstance(body.get(name), dict)
        body[name] = body[name] | value if both else value
    by_responses = CHAT in refusals and not request.raw
    if "store" in refusals and not by_responses:
        body.pop("store", None)
    changes += _apply_refusals(body, refusals)
    body = {name: value for name, value in body.items() if value is not None}
    if by_responses:
        changes += [SEED_LEFT_OUT] if body.get("seed") else []
        path = responses_api.PATH
        body = responses_api.body_of(request, body, summary="summary" not in refusals)
    else:
        path = "/completions" if request.raw else CHAT
        body = _prompt(request, server, refusals) | body
    return Payload(path, {"model": entry.name, **body}, tuple(changes), refusals)


def _decoding(request: Request, entry: OpenAISettings, server: str) -> dict[str, Any]:
    modern = server == "openai" and not request.raw
    letters = request.mode == "letters"
    limit = 1 if letters and server in _OWN_SERVERS else entry.token_limit(request)
    body: dict[str, Any] = {
        "max_completion_tokens" if modern else "max_tokens": limit,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "seed": request.seed,
    }
    if letters and request.raw:
        body["logprobs"] = TOP_LOGPROBS
    elif letters:
        body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
    if request.schema:
        schema = {
            "name": "reply",
            "schema": request.schema,
            "strict": _allows_strict_mode(request.schema),
        }
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body


def _apply_refusals(body: dict[str, Any], refusals: Refusals) -> list[str]:
    """Edit the body to suit the refusals, and return the changes that this made."""
    changes = []
    for refused, limit in refusals.items():
        # A raw completion takes that number in `logprobs`.
        in_logprobs = refused == "top_logprobs" and body.get("logprobs") == TOP_LOGPROBS
        name = "logprobs" if in_logprobs else refused
        if name in ("stream", "store") or body.get(name) is None:
            continue
        if name.startswith("max_"):
            other = "max_tokens" if name != "max_tokens" else "max_completion_tokens"
            body[other] = body.pop(name)
            changes.append(renamed_parameter(name, other))
        else:
            body[name] = limit
            changes.append(refused_parameter(name, limit))
    return changes


def _prompt(request: Request, server: str, refusals: Refusals) -> dict[str, Any]:
    if request.raw:
        text = "\n\n".join(message.content for message in request.messages)
        return {"prompt": text + request.prefill}
    body: dict[str, Any] = {"messages": [_message(one, refusals) for one in request.messages]}
    if request.prefill:
        body["messages"].append({"role": "assistant", "content": request.prefill})
        body |= _PREFILL.get(server, {})
    if request.tools:
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in request.tools
        ]
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    return body


def _message(message: Message, refusals: Refusals) -> dict[str, Any]:
    body: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_call_id:
        body["tool_call_id"] = message.tool_call_id
    if not message.tool_calls:
        return body
    carried = [json.loads(call.carried or "{}") for call in message.tool_calls]
    if "thought_signature" in refusals:
        carried[0].setdefault("extra_content", _UNSIGNED)
    if "reasoning_content" in refusals:
        body["reasoning_content"] = carried[0].get("reasoning_content", "")
    if details := carried[0].get("reasoning_details"):
        body["reasoning_details"] = details
    body["tool_calls"] = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
            **({"extra_content": kept["extra_content"]} if "extra_content" in kept else {}),
        }
        for call, kept in zip(message.tool_calls, carried, strict=True)
    ]
    return body


def _allows_strict_mode(schema: Any) -> bool:
    """Whether every object requires all its fields and allows no other, as strict mode demands."""
    if isinstance(schema, list):
        return all(map(_allows_strict_mode, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(_allows_strict_mode, schema.values()))
