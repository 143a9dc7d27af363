"""The real SDK against a local server. Every platform is given credentials and that address."""

import asyncio
import json
import struct
import sys
from base64 import b64encode
from unittest import mock
from zlib import crc32

import pytest
from aiohttp import web
from msgspec.structs import replace
from pydantic import ValidationError

from medsway.core.errors import MedswayError
from medsway.core.records import Message, Request, Tool, ToolCall
from medsway.models.engines.claude.entry import ClaudeEntry
from tests.endpoint import ask, events, questions, request

KEY = "zq-planted-0123456789"
THINKING = {"type": "thinking", "thinking": "C? No.", "signature": "c2ln"}


def text(words):
    return {"type": "text", "text": words}


def message(*content, reason="end_turn"):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 4, "output_tokens": 90}
    return {
        "id": "msg_1",
        "model": "claude-x",
        "content": content,
        "stop_reason": reason,
        "usage": usage,
    }


def refusal(status, kind, words, headers=None):
    body = {"type": "error", "error": {"type": kind, "message": words}}
    return web.json_response(body, status=status, headers=headers)


@pytest.fixture
def claude(server, monkeypatch, tmp_path):
    for name in ("ANTHROPIC_API_KEY", "CLOUD_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMY")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    for name in ("AWS_BEARER_TOKEN_BEDROCK", "AWS_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    server.respond = lambda _: message(THINKING, text("B"))
    usual = {"engine": "anthropic", "name": "claude-x", "base_url": server.url.removesuffix("/v1")}
    return lambda **settings: ClaudeEntry(**usual | settings)


@pytest.mark.parametrize(
    ("settings", "path", "header", "opening"),
    [
        ({}, "/v1/messages", "x-api-key", KEY),
        (
            {"platform": "bedrock", "region": "eu-west-1", "name": "eu.claude-v1:0"},
            *("/model/eu.claude-v1:0/invoke", "authorization", "AWS4-HMAC-SHA256 Credential=DUMMY"),
        ),
        (
            {"platform": "bedrock", "region": "eu-west-1", "api_key_env": "CLOUD_TOKEN"},
            *("/model/claude-x/invoke", "authorization", f"Bearer {KEY}"),
        ),
        (
            {"platform": "vertex", "region": "eu", "project": "p", "api_key_env": "CLOUD_TOKEN"},
            "/projects/p/locations/eu/publishers/anthropic/models/claude-x:rawPredict",
            *("authorization", f"Bearer {KEY}"),
        ),
    ],
)
def test_each_platform_is_called_in_its_way(
    claude, server, tmp_path, settings, path, header, opening
):
    server.respond = lambda _: message(THINKING, text("B "), text(KEY))
    asked = Request((Message("system", "Be brief"), Message("user", "q")), max_tokens=9)
    (reply,) = ask(claude(**settings), [asked], tmp_path)
    (call,), (body,) = server.seen, server.bodies
    assert (call.path, call.headers[header][: len(opening)]) == (path, opening)
    assert (body["system"], body["max_tokens"], body["temperature"]) == ("Be brief", 9, 0)
    assert body["messages"] == [{"role": "user", "content": [text("q")]}]
    # Later versions of the API refuse any temperature.
    assert "2023" in (body.get("anthropic_version") or call.headers["anthropic-version"])
    assert (reply.text, reply.reasoning, reply.version) == ("B [secret]", "C? No.", "claude-x")
    assert (reply.prompt_tokens, reply.completion_tokens) == (14, 90)


@pytest.mark.parametrize(
    ("response", "finish", "calls"),
    [
        (lambda: message(THINKING, reason="max_tokens"), "length", 1),
        (lambda: message(text("B"), reason="model_context_window_exceeded"), "length", 1),
        (lambda: message(text("The answer"), reason="refusal"), "filtered", 1),
        (
            lambda: message(text("No")) | {"amazon-bedrock-guardrailAction": "INTERVENED"},
            "filtered",
            1,
        ),
        (lambda: message(text("{"), reason="schema_enforcement_failed"), "failed", 2),
        (lambda: message(text("Wait"), reason="pause_turn"), "failed", 2),
        (lambda: refusal(529, "overloaded_error", "Overloaded"), "failed", 2),
        (lambda: refusal(400, "invalid_request_error", "prompt is too long: 9 > 8"), "too_long", 1),
        (lambda: "cut body", "failed", 2),
        (lambda: refusal(200, "overloaded_error", "Overloaded"), "failed", 2),
        (lambda: refusal(200, "invalid_request_error", "prompt is too long"), "too_long", 1),
        (lambda: refusal(500, "api_error", "No", {"x-should-retry": "false"}), "failed", 1),
        (lambda: refusal(400, "api_error", "Again", {"x-should-retry": "true"}), "failed", 2),
    ],
)
def test_each_way_to_end_is_counted_as_what_it_is(
    claude, server, tmp_path, response, finish, calls
):
    server.respond = lambda _: response()
    (reply,) = ask(claude(retries=1), [request()], tmp_path)
    assert (reply.finish, len(server.bodies)) == (finish, calls)


@pytest.mark.parametrize(
    "words",
    [
        "`temperature` is deprecated for this model.",
        "temperature: Extra inputs are not permitted",
        "`temperature` may only be set to 1 when thinking is enabled.",
    ],
)
def test_a_refused_temperature_is_left_out_and_recorded(claude, server, tmp_path, words):
    server.respond = lambda body: (
        refusal(400, "invalid_request_error", words)
        if "temperature" in body
        else message(text("B"))
    )
    extra = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    replies = ask(claude(extra_body=extra, reasoning_tokens=1024), questions(3), tmp_path)
    assert all("temperature refused: left out" in reply.changes for reply in replies)
    assert [body["max_tokens"] for body in server.bodies] == [1024 + 256] * 4


def test_an_error_inside_a_good_response_is_shown(claude, server, tmp_path):
    server.respond = lambda _: refusal(200, "api_error", "The upstream went away")
    (reply,) = ask(claude(retries=0), [request()], tmp_path)
    assert reply.error == "HTTP 200 with an error: The upstream went away"


def delta(index, **piece):
    return {"type": "content_block_delta", "index": index, "delta": piece}


def start(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


STREAMED = [
    {"type": "message_start", "message": message(reason=None) | {"content": []}},
    start(0, type="thinking", thinking="", signature=""),
    *(delta(0, thinking="C? "), delta(0, thinking="No."), delta(0, signature="c2ln")),
    *(
        {"type": "ping"},
        start(1, type="text", text=""),
        delta(1, text="It is"),
        delta(1, text=" B"),
    ),
    start(2, type="tool_use", id="t1", name="read", input={}),
    *(delta(2, partial_json='{"n"'), delta(2, partial_json=": 1}")),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}},
    {"type": "message_stop"},
]
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
PLATFORMS = {
    "/v1/messages": {},
    "/invoke-with-response-stream": {"platform": "bedrock", "region": "r"},
    ":streamRawPredict": {
        "platform": "vertex",
        "region": "eu",
        "project": "p",
        "api_key_env": "CLOUD_TOKEN",
    },
}


def amazon_frame(event):
    if event["type"] == "error":
        fields, payload = {":exception-type": "modelStreamErrorException"}, event["error"]
    else:
        fields = {":event-type": "chunk"}
        payload = {"bytes": b64encode(json.dumps(event).encode()).decode()}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    rest = headers + json.dumps(payload).encode()
    frame = struct.pack(">II", len(rest) + 16, len(headers))
    frame += struct.pack(">I", crc32(frame)) + rest
    return frame + struct.pack(">I", crc32(frame))


def streaming(server, sent):
    def respond(_):
        if "/invoke" not in server.seen[-1].path:
            return events(*(f"event: {one['type']}\ndata: {json.dumps(one)}" for one in sent))
        frames = b"".join(map(amazon_frame, sent))
        return web.Response(body=frames, content_type="application/vnd.amazon.eventstream")

    server.respond = respond


@pytest.mark.parametrize("path", PLATFORMS)
def test_a_long_reply_is_streamed_and_only_a_whole_one_counts(claude, server, tmp_path, path):
    entry = claude(reasoning_tokens=64000, retries=0, **PLATFORMS[path])
    for sent, cause in [(STREAMED[:-1], "unfinished"), ([*STREAMED[:9], OVERLOADED], "Overloaded")]:
        streaming(server, sent)
        (reply,) = ask(entry, [request(max_tokens=16)], tmp_path)
        assert (reply.finish, reply.text, cause in reply.error) == ("failed", "", True)
    streaming(server, STREAMED)
    (reply,) = ask(entry, [request(max_tokens=16)], tmp_path)
    assert server.seen[-1].path.endswith(path)
    assert server.bodies[-1].get("stream") or "invoke" in path
    assert (reply.text, reply.reasoning, reply.version) == ("It is B", "C? No.", "claude-x")
    assert (reply.prompt_tokens, reply.completion_tokens, reply.finish) == (14, 7, "stop")
    (call,) = reply.tool_calls
    assert replace(call, carried="") == ToolCall("t1", "read", '{"n": 1}')
    assert json.loads(call.carried)[0] == THINKING


def test_a_stream_may_outlast_the_timeout_while_it_is_not_silent(
    claude, server, tmp_path, monkeypatch
):
    async def respond(_):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(server.seen[-1])
        for event in STREAMED:
            await response.write(f"data: {json.dumps(event)}\n\n".encode())
        return response

    server.respond = respond
    monkeypatch.setattr(asyncio, "timeout", limit := mock.Mock(wraps=asyncio.timeout))
    (reply,) = ask(claude(reasoning_tokens=64000, timeout=100), [request()], tmp_path)
    assert (reply.text, len(server.bodies)) == ("It is B", 1)
    assert limit.call_args_list[0].args[0] > 10 * 100


@pytest.mark.parametrize("settings", PLATFORMS.values())
def test_anthropic_s_custom_headers_go_nowhere_else(
    claude, server, tmp_path, monkeypatch, settings
):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Tenant: theirs\nX-Ward: theirs")
    ask(claude(headers={"X-Ward": "4"}, **settings), [request()], tmp_path)
    (call,) = server.seen
    assert (call.headers["X-Ward"], "theirs" in str(call.headers)) == ("4", False)


def test_anthropic_itself_gets_its_custom_headers(claude, server, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Tenant: theirs")
    monkeypatch.setattr("medsway.models.engines.claude.engine.OWN_HOST", "127.0.0.1")
    ask(claude(), [request()], tmp_path)
    assert server.seen[0].headers["X-Tenant"] == "theirs"


def test_thinking_goes_back_within_a_tool_turn_and_never_after_it(claude, server, tmp_path):
    uses = [{"type": "tool_use", "id": f"t{n}", "name": "read", "input": {"n": n}} for n in (1, 2)]
    server.respond = lambda _: message(THINKING, text("Looking."), *uses, reason="tool_use")
    opening = request(tools=(Tool("read", "Reads.", {"type": "object"}),))
    (reply,) = ask(claude(), [opening], tmp_path)
    results = [Message("tool", "found", tool_call_id=call.id) for call in reply.tool_calls]
    loop = (*opening.messages, Message("assistant", "", reply.tool_calls), *results)
    later = (*loop, Message("assistant", "Read."), Message("user", "So?"))
    schema = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 0}}}
    ask(claude(), [replace(opening, messages=loop)], tmp_path)
    ask(claude(), [Request(later, schema=schema)], tmp_path)
    _, within, after = server.bodies
    assert within["messages"][1]["content"] == [THINKING, text("Looking."), *uses]
    assert [block["tool_use_id"] for block in within["messages"][2]["content"]] == ["t1", "t2"]
    assert (after["messages"][1]["content"], after["tool_choice"]) == (uses, {"type": "none"})
    assert "minimum" not in after["output_config"]["format"]["schema"]["properties"]["n"]


def test_a_missing_key_or_extra_is_named_and_a_gateway_needs_no_key(
    claude, server, tmp_path, monkeypatch
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(MedswayError, match="ANTHROPIC_API_KEY is not set"):
        ask(claude(), [request()], tmp_path)
    ask(claude(headers={"X-Gateway-Key": "$CLOUD_TOKEN"}), [request()], tmp_path)
    (call,) = server.seen
    assert call.headers["X-Gateway-Key"] == KEY
    assert not any(name in call.headers for name in ("x-api-key", "authorization"))
    ask(claude(headers={"Authorization": "Bearer $CLOUD_TOKEN"}), [request("again")], tmp_path)
    assert server.seen[-1].headers["Authorization"] == f"Bearer {KEY}"
    monkeypatch.setitem(sys.modules, "anthropic", None)
    monkeypatch.delitem(sys.modules, "medsway.models.engines.claude.engine")
    with pytest.raises(MedswayError, match=r"pip install 'anthropic\[bedrock,vertex\]"):
        ask(claude(), [request("new")], tmp_path)


@pytest.mark.parametrize(
    ("settings", "grade"),
    [
        ({"name": "claude-haiku-4-5-20251001"}, "dated"),
        ({"name": "claude-haiku-4-5"}, "alias"),
        ({"name": "claude-haiku-4-5@20251001"}, "dated"),
        ({"name": "arn:aws:bedrock:r:120240101234:application-inference-profile/x"}, "alias"),
        ({"name": "claude-opus-5"}, "dated"),
        (
            {"name": "eu.anthropic.claude-opus-4-6-v1", "platform": "bedrock", "region": "r"},
            "dated",
        ),
        ({"name": "claude-opus-5", "base_url": "http://localhost"}, "alias"),
    ],
)
def test_only_a_fixed_snapshot_at_its_provider_is_dated(tmp_path, settings, grade):
    assert ClaudeEntry(engine="anthropic", **settings).identify(tmp_path).grade == grade


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"platform": "bedrock"}, "needs `region`"),
        ({"platform": "vertex", "region": "eu"}, "needs `project`"),
        ({"region": "eu"}, "only for"),
        ({"base_url": "http://localhost/v1"}, "the SDK adds it"),
        ({"extra_body": {"thinking": {"budget_tokens": 2000}}}, "reasoning_tokens: 2000"),
    ],
)
def test_a_mistaken_entry_is_refused_with_its_cause(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        ClaudeEntry(engine="anthropic", name="claude-x", **settings)
