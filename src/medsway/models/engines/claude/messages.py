"""Translates requests into bodies of Anthropic's Messages API, and its messages into replies."""

import json
from itertools import groupby
from typing import Any

from anthropic import transform_schema

from medsway.core.changes import (
    SEED_LEFT_OUT,
    overridden_parameter,
    raised_limit,
    refused_parameter,
)
from medsway.core.records import Message, Reply, Request, Tool, ToolCall, utc_now
from medsway.models.engines.claude.settings import ClaudeSettings
from medsway.models.network.diagnosis import Fault, finish_of
from medsway.models.network.endpoint import Endpoint, within_limit
from medsway.models.network.refusals import Refusals
from medsway.models.network.responses import Response, dig, dig_list, of_type, token_count

LONGEST_UNSTREAMED = 8192
"""In tokens. It is the lowest limit past which the SDK refuses a call that is not streamed."""

_PROMPT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_UNFINISHED = ("pause_turn", "schema_enforcement_failed")


def body_for(
    request: Request, entry: ClaudeSettings, refusals: Refusals
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The body, and how it differs from the request. The API takes no seed."""
    sampling = {"temperature": request.temperature}
    if request.top_p != 1:
        sampling["top_p"] = request.top_p
    body: dict[str, Any] = {"max_tokens": entry.token_limit(request), **sampling}
    body |= entry.extra_body
    changes = [SEED_LEFT_OUT] if request.seed else []
    if entry.reasoning_tokens:
        changes.append(raised_limit(entry.reasoning_tokens))
    for name, asked in sampling.items():
        if name in refusals:
            body[name] = None
            changes.append(refused_parameter(name))
        elif (sent := body[name]) != asked:
            changes.append(overridden_parameter(name, sent))
    if request.schema:
        shape = {"type": "json_schema", "schema": transform_schema(request.schema)}
        own = body.get("output_config")
        body["output_config"] = {**(own if isinstance(own, dict) else {}), "format": shape}
    system = "\n\n".join(one.content for one in request.messages if one.role == "system")
    body |= {"model": entry.name, "system": system or None, "messages": _turns(request)}
    body |= _tools(request)
    if entry.token_limit(request) > LONGEST_UNSTREAMED or "stream" in refusals:
        body["stream"] = True
    return {name: value for name, value in body.items() if value is not None}, tuple(changes)


def _tools(request: Request) -> dict[str, Any]:
    """The body's fields for tools.

    Tools that the history calls must be defined, even if now barred.
    """
    called = {call.name: None for message in request.messages for call in message.tool_calls}
    tools = request.tools or [Tool(name, "", {"type": "object"}) for name in called]
    if not tools:
        return {}
    defined = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in tools
    ]
    return {"tools": defined, **({} if request.tools else {"tool_choice": {"type": "none"}})}


def _turns(request: Request) -> list[dict[str, Any]]:
    """The API's messages. Tool results go as the user's, and those of one turn share a message."""
    messages = [one for one in request.messages if one.role != "system"]
    if request.prefill:
        # The API refuses a prefill that ends in white space.
        messages.append(Message("assistant", request.prefill.rstrip()))
    last_asked = max((i for i, one in enumerate(messages) if one.role == "user"), default=0)
    turns = []
    for by_claude, run in groupby(enumerate(messages), lambda pair: pair[1].role == "assistant"):
        blocks = [block for i, one in run for block in _blocks(one, is_current=i > last_asked)]
        turns.append({"role": "assistant" if by_claude else "user", "content": blocks})
    return turns


def _blocks(message: Message, is_current: bool) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [
            {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.content}
        ]
    calls = message.tool_calls
    if is_current and calls and calls[0].carried:
        # Within a turn, Claude's thinking must come back, in the very message that it wrote.
        written: list[dict[str, Any]] = json.loads(calls[0].carried)
        if [dig(one, "id") for one in of_type(written, "tool_use")] == [c.id for c in calls]:
            return written
    uses = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call in calls
    ]
    return [{"type": "text", "text": message.content}, *uses] if message.content else uses


def read_message(response: Response, endpoint: Endpoint, changes: tuple[str, ...]) -> Reply | Fault:
    if page := response.web_page:
        return Fault("retry", page)
    body, text = response.body, endpoint.text
    blocks, reason = dig_list(body, "content"), dig(body, "stop_reason")
    if not reason or reason in _UNFINISHED:
        return Fault("retry", f"the reply is unfinished (stop reason {reason})", charged=True)
    # This stop reason is a classifier's. Where the model itself declines, it says so in words.
    guarded = reason == "refusal" or dig(body, "amazon-bedrock-guardrailAction") == "INTERVENED"
    thought = of_type(blocks, "thinking", "redacted_thinking")
    calls = [
        ToolCall(
            text(use.get("id")),
            text(use.get("name")),
            text(json.dumps(use.get("input"))),
            endpoint.carried(blocks if thought else None),
        )
        for use in of_type(blocks, "tool_use")
    ]
    reply = Reply(
        text="".join(text(block.get("text")) for block in of_type(blocks, "text")),
        finish="filtered" if guarded else finish_of(reason) or "stop",
        reasoning="\n".join(filter(None, (text(block.get("thinking")) for block in thought))),
        tool_calls=tuple(calls),
        prompt_tokens=sum(token_count(dig(body, "usage", name)) for name in _PROMPT_TOKENS),
        completion_tokens=token_count(dig(body, "usage", "output_tokens")),
        version=text(dig(body, "model")) or endpoint.entry.name,
        request_id=text(response.headers.get("request-id") or dig(body, "id")),
        time=utc_now(),
        changes=changes,
    )
    return within_limit(reply)
