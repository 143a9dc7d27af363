import gzip
import json
import math

import pytest
from aiohttp import web

from medsway.core.errors import MedswayError
from medsway.core.records import Message, Request, Tool, ToolCall
from tests.endpoint import ask, completion, echo, error, prompt_of, questions, request, spent

LETTERS = request(mode="letters", choices=("A", "B", "C", "D"))
BLOCKS = ("SAFETY", "RECITATION", "BLOCKLIST", "guardrail_intervened", "sensitive")


def part(kind, text):
    return {"type": kind, "text": text}


def top(*pairs):
    return {"content": [{"top_logprobs": [{"token": t, "logprob": p} for t, p in pairs]}]}


def test_a_reply_keeps_its_provenance_and_every_decoding_value_is_sent(server, tmp_path):
    body = completion("B", model="m-2026-01-01") | {"system_fingerprint": "fp_1"}
    server.respond = lambda _: web.json_response(body, headers={"x-request-id": "req-7"})
    (reply,) = ask(server.entry(), [request(temperature=0.5, seed=3, max_tokens=9)], tmp_path)
    assert (reply.text, reply.version, reply.fingerprint) == ("B", "m-2026-01-01", "fp_1")
    assert (reply.request_id, reply.prompt_tokens, reply.completion_tokens) == ("req-7", 10, 5)
    assert reply.time.endswith("Z")
    assert server.bodies == [
        {"model": "m", "messages": [{"role": "user", "content": "q"}]}
        | {"max_tokens": 9, "temperature": 0.5, "top_p": 1.0, "seed": 3, "store": False}
    ]


def test_a_letter_that_is_missing_or_given_as_minus_9999_is_unknown(server, tmp_path):
    logprobs = top(("A", math.log(0.3)), (" A", math.log(0.2)), ("B", -9999.0), ("C", math.nan))
    server.respond = lambda _: completion("A", "length", logprobs=logprobs)
    (reply,) = ask(server.entry(abilities=["letters"]), [LETTERS], tmp_path)
    assert reply.logprobs == (pytest.approx(math.log(0.5)), None, None, None)
    assert reply.finish == "stop"


def test_letters_are_read_from_a_plain_completion(server, tmp_path):
    choice = {"text": " B", "logprobs": {"top_logprobs": [{" B": -0.5, " A": -1.5}]}}
    server.respond = lambda _: {"choices": [choice]}
    raw = request(mode="letters", choices=("A", "B"), raw=True, prefill="\nAnswer:")
    (reply,) = ask(server.entry(abilities=["letters", "raw", "prefill"]), [raw], tmp_path)
    assert (reply.logprobs, server.prompts) == ((-1.5, -0.5), ["q\nAnswer:"])


@pytest.mark.parametrize(("token", "text"), [("<think>", "<think>"), ("<think>", None), ("<", "<")])
def test_the_first_token_of_a_trace_is_no_answer(server, tmp_path, token, text):
    logprobs = top((token, -0.001), ("A", -14.0), ("B", -15.0))
    server.respond = lambda _: completion(text, "length", logprobs=logprobs)
    (reply,) = ask(server.entry(abilities=["letters"]), [LETTERS], tmp_path)
    assert (reply.finish, reply.logprobs) == ("length", (None,) * 4)


def test_log_probabilities_dropped_in_silence_are_an_error(server, tmp_path):
    with pytest.raises(MedswayError, match=r"no log-probabilities.*without `letters`"):
        ask(server.entry(abilities=["letters"]), [LETTERS], tmp_path)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (completion("B", reasoning_content="hm"), ("B", "hm", "stop")),
        (completion("B", reasoning="hm"), ("B", "hm", "stop")),
        (completion("<think>hm</think>B"), ("<think>hm</think>B", "", "stop")),
        (completion([{"thinking": [{"text": "hm"}]}, {"text": "B"}]), ("B", "hm", "stop")),
        (completion([part("reasoning", "It is C"), part("text", "B")]), ("B", "It is C", "stop")),
        (completion([part("summary_text", "C"), part("output_text", "B")]), ("B", "C", "stop")),
        (completion([{"type": "reasoning", "summary": [part("x", "C")]}, "B"]), ("B", "C", "stop")),
        (completion(None, "content_filter: PROHIBITED_CONTENT"), ("", "", "filtered")),
        *((completion("A", word), ("A", "", "filtered")) for word in BLOCKS),
        (completion("A", "refusal"), ("A", "", "refused")),
        (completion("A", "MAX_TOKENS"), ("A", "", "length")),
        (completion(None, "length", reasoning="hm"), ("", "hm", "length")),
        (completion(None, "length"), ("", "", "length")),
        (completion(None, refusal="I cannot"), ("I cannot", "", "refused")),
        (completion(None, "content_filter"), ("", "", "filtered")),
        (completion("B B B", "repetition"), ("B B B", "", "length")),
        (completion("B", "a word of its own", usage=(10, 255)), ("B", "", "stop")),
        (completion("B", "a word of its own", usage=(10, 256)), ("B", "", "length")),
        (completion(""), ("", "", "stop")),
        (completion("a\ud83d\0b", reasoning="\udc00"), ("a\\ud83d\0b", "\\udc00", "stop")),
    ],
)
def test_each_shape_of_reply_is_journalled_and_not_asked_again(server, tmp_path, body, expected):
    server.respond = lambda _: body
    for _ in range(2):
        (reply,) = ask(server.entry(), [request()], tmp_path)
        assert (reply.text, reply.reasoning, reply.finish) == expected
    assert len(server.bodies) == 1


def test_tool_calls_go_out_and_come_back(server, tmp_path):
    call = {"id": "c1", "type": "function", "function": {"name": "read", "arguments": '{"n": 1}'}}
    server.respond = lambda _: completion(None, "tool_calls", tool_calls=[call])
    made = ToolCall("c1", "read", '{"n": 1}')
    turns = (Message("assistant", "", (made,)), Message("tool", "text", tool_call_id="c1"))
    tools = (Tool("read", "Reads.", {"type": "object"}),)
    (reply,) = ask(server.entry(), [Request(turns, tools=tools)], tmp_path)
    assert (reply.tool_calls, reply.finish) == ((made,), "stop")
    (body,) = server.bodies
    assert body["messages"][0]["tool_calls"] == [call]
    assert body["messages"][1]["tool_call_id"] == "c1"
    assert body["tools"][0]["function"]["name"] == "read"


def call_back(server, folder, *calls):
    turns = (Message("user", "q"), Message("assistant", "", calls), Message("tool", "", (), "c1"))
    return ask(server.entry(), [Request(turns)], folder)[0]


@pytest.mark.parametrize("field", ["extra_content", "reasoning_details", "reasoning_content"])
def test_what_a_service_wants_back_with_a_tool_call_goes_back(server, tmp_path, field):
    call = {"id": "c1", "function": {"name": "read", "arguments": "{}"}}
    message = {"tool_calls": [call]}
    (call if field == "extra_content" else message)[field] = "signed"
    server.respond = lambda _: completion(None, "tool_calls", **message)
    (made,) = ask(server.entry(), [request()], tmp_path)[0].tool_calls
    demand = "The `reasoning_content` in the thinking mode must be passed back to the API."
    server.respond = lambda body: echo(body) if "signed" in str(body) else error(400, demand)
    assert call_back(server, tmp_path, made).finish == "stop"
    # A trace in the open is sent only to a service that has asked for it.
    assert len(server.bodies) == 2 + (field == "reasoning_content")


@pytest.mark.parametrize(("waived", "finish"), [(True, "stop"), (False, "unsupported")])
def test_a_tool_call_that_gemini_did_not_sign_is_waived_or_skipped(
    server, tmp_path, waived, finish
):
    words = "Function call is missing a thought_signature in functionCall parts."
    server.respond = lambda body: (
        echo(body)
        if waived and "skip_thought_signature_validator" in str(body)
        else web.json_response([{"error": {"code": 400, "message": words}}], status=400)
    )
    reply = call_back(server, tmp_path, ToolCall("c1", "read", "{}"))
    assert (reply.finish, words in reply.error, len(server.bodies)) == (finish, not waived, 2)


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 3, "total_tokens": 1553},
        {"completion_tokens": 3, "completion_tokens_details": {"reasoning_tokens": 1500}},
        {"completion_tokens": 1503, "completion_tokens_details": {"reasoning_tokens": 1500}},
    ],
)
def test_reasoning_is_billed_once_however_it_is_counted(server, tmp_path, usage):
    server.respond = lambda _: completion("B") | {"usage": {"prompt_tokens": 50, **usage}}
    ask(server.entry(price={"input": 100, "output": 1000}), [request()], tmp_path)
    assert spent(tmp_path) == (1553, pytest.approx(1.508))


@pytest.mark.parametrize(
    ("size", "packed", "limit"),
    [
        (1_000_001, False, "1,000,000 characters"),
        (17_000_000, False, "16 MB"),
        (17_000_000, True, "16 MB"),
    ],
)
def test_a_reply_past_the_limit_fails_after_one_call(server, tmp_path, size, packed, limit):
    body = json.dumps(completion("B" * size)).encode()
    headers = {"Content-Encoding": "gzip"} if packed else {}
    server.respond = lambda _: web.Response(
        body=gzip.compress(body, 1) if packed else body, headers=headers
    )
    (reply,) = ask(server.entry(), [request()], tmp_path, max_tokens=9999)
    assert (reply.finish, limit in reply.error, len(server.bodies)) == ("failed", True, 1)
    assert spent(tmp_path).tokens > 256


def test_only_a_schema_that_strict_mode_takes_is_sent_as_strict(server, tmp_path):
    loose = {"type": "object", "properties": {"a": {"type": "string"}}}
    closed = loose | {"required": ["a"], "additionalProperties": False}
    ask(
        server.entry(concurrency=1),
        [request("a", schema=loose), request("b", schema=closed)],
        tmp_path,
    )
    sent = [body["response_format"]["json_schema"] for body in server.bodies]
    assert [(one["schema"], one["strict"]) for one in sent] == [(loose, False), (closed, True)]


def reasoning_model(body):
    if "max_tokens" in body:
        message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        return error(400, message, param="max_tokens")
    if "temperature" in body:
        return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    return echo(body)


def test_a_refused_parameter_is_a_recorded_change_and_is_learnt_once(server, tmp_path, caplog):
    server.respond = reasoning_model
    entry = server.entry(reasoning_tokens=1000)
    ask(entry, questions(3, max_tokens=8), tmp_path)
    replies = ask(entry, questions(6, max_tokens=8), tmp_path)
    assert {reply.changes for reply in replies} == {
        (
            "token limit raised by 1000 for reasoning",
            "max_tokens refused: sent as max_completion_tokens",
            "temperature refused: left out",
        )
    }
    assert len(server.bodies) == 6 + 2
    assert server.bodies[-1]["max_completion_tokens"] == 1008
    assert "'temperature' does not support 0" in caplog.text


def test_no_call_goes_without_a_token_limit(server, tmp_path):
    server.respond = lambda body: error(400, f"Unsupported parameter: {sorted(body)[0]}")
    with pytest.raises(MedswayError, match="without a token limit"):
        ask(server.entry(), [request()], tmp_path)


@pytest.mark.parametrize(("raw", "name"), [(False, "top_logprobs"), (True, "logprobs")])
def test_fewer_log_probabilities_are_asked_for_where_fewer_are_allowed(server, tmp_path, raw, name):
    def respond(body):
        if body[name] > 5:
            return error(400, "Invalid value for 'top_logprobs': must be less than or equal to 5.")
        return {
            "choices": [{"text": "A", "message": {"content": "A"}, "logprobs": top(("A", -0.1))}]
        }

    server.respond = respond
    asked = request(mode="letters", choices=("A", "B"), raw=raw)
    (reply,) = ask(server.entry(abilities=["letters", "raw"]), [asked], tmp_path)
    assert (reply.logprobs[0], reply.changes) == (-0.1, (f"{name} refused: set to 5",))


def test_extra_fields_are_sent_and_an_override_is_recorded(server, tmp_path):
    entry = server.entry(extra_body={"top_k": 5, "temperature": 0.7, "seed": None})
    (reply,) = ask(entry, [request()], tmp_path)
    (body,) = server.bodies
    assert (body["top_k"], body["temperature"], "seed" in body) == (5, 0.7, False)
    assert reply.changes == ("temperature set to 0.7 by entry", "seed left out by entry")


@pytest.mark.parametrize(
    ("response", "finish"),
    [
        (lambda: error(400, "Too much.", code="context_length_exceeded"), "too_long"),
        (lambda: web.Response(status=413, text="<html>Too large</html>"), "too_long"),
        (lambda: echo({"prompt": ""}, usage=(512, 1)), "too_long"),
        (lambda: error(400, "The response was filtered", code="content_filter"), "filtered"),
        (lambda: error(400, "max_tokens or model output limit was reached."), "length"),
        (lambda: error(400, "Something about this one"), "failed"),
    ],
)
def test_a_problem_with_one_prompt_marks_that_trial_alone(server, tmp_path, response, finish):
    server.respond = lambda body: response() if len(prompt_of(body)) > 9 else echo(body)
    replies = ask(server.entry(), [request("word " * 1000), *questions(2)], tmp_path)
    assert [reply.finish for reply in replies] == [finish, "stop", "stop"]
    assert replies[0].error
    assert (replies[0].text, len(server.bodies)) == ("", 3)
