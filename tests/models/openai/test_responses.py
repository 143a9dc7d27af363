"""A model that is offered only through the Responses API. Bodies are checked by the SDK's types."""

import pytest
from aiohttp import web
from openai.types.responses import Response, ResponseCreateParams
from openai.types.responses.response_create_params import ResponseCreateParamsBase
from pydantic import TypeAdapter

from medsway.core.errors import MedswayError
from medsway.core.records import Message, Request, Tool
from tests.endpoint import ask, error, events, questions, request

THOUGHT = {
    "id": "rs_1",
    "type": "reasoning",
    "summary": [{"type": "summary_text", "text": "C? No."}],
    "encrypted_content": "sealed",
}
NO_CHAT = "This model is only supported in v1/responses and not in v1/chat/completions."


def said(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed"}
    return message | {"content": content, **fields}


def response(*output, status="completed", reason=None, **fields):
    body = {"id": "resp_1", "object": "response", "created_at": 1798000000, "model": "m-2026"}
    body |= {"status": status, "output": list(output), **fields}
    body["incomplete_details"] = reason and {"reason": reason}
    Response.model_validate(
        body | {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    )
    return body | {"usage": {"input_tokens": 12, "output_tokens": 90}}


@pytest.fixture
def only_there(server):
    """Takes the function that answers at /responses."""
    server.routes += ("/responses",)

    def serve(answer, refusal=lambda: error(404, NO_CHAT)):
        server.respond = lambda body: answer(body) if "input" in body else refusal()

    return serve


def is_valid(body):
    adapter = TypeAdapter(ResponseCreateParams)
    list(adapter.validate_python(body).get("tools", ()))
    return set(body) <= {*ResponseCreateParamsBase.__annotations__, "stream"}


@pytest.mark.parametrize(
    "refusal",
    [
        lambda: error(404, NO_CHAT),
        lambda: web.Response(status=404),
        lambda: error(400, "The chatCompletion operation does not work with the specified model"),
    ],
)
def test_it_is_found_once_and_nothing_is_stored_there(server, only_there, tmp_path, refusal):
    only_there(lambda _: response(THOUGHT, said("A?", phase="commentary"), said("B")), refusal)
    entry = server.entry(extra_body={"reasoning_effort": "low"})
    for count in (2, 4):
        *_, reply = ask(entry, questions(count, max_tokens=5), tmp_path)
    assert (reply.text, reply.reasoning, reply.version) == ("B", "C? No.\n\nA?", "m-2026")
    assert (reply.prompt_tokens, reply.completion_tokens, reply.changes) == (12, 90, ())
    assert len(server.bodies) == 5
    assert server.bodies[1] == {
        "model": "m",
        "input": [{"role": "user", "content": "q0000"}],
        "max_output_tokens": 16,
        "temperature": 0.0,
        "top_p": 1.0,
        "store": False,
        "reasoning": {"effort": "low", "summary": "auto"},
    }


def test_a_model_that_is_nowhere_gives_the_first_error_and_nothing_is_learnt(server, tmp_path):
    usual, server.respond = server.respond, lambda _: error(404, "The model does not exist")
    with pytest.raises(MedswayError, match=r"does not exist\. Check `name`"):
        ask(server.entry(), questions(3), tmp_path)
    server.respond = usual
    assert ask(server.entry(), [request()], tmp_path)[0].text == "re: q"


def failed(code):
    return response(said("A"), status="failed", error={"code": code, "message": "It broke."})


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("body", "finish"),
    [
        (response(said("A")), "stop"),
        (response(THOUGHT, status="incomplete", reason="max_output_tokens"), "length"),
        (response(said("A"), status="incomplete", reason="content_filter"), "filtered"),
        (response(said("A"), status="incomplete", reason="max_messages"), "failed"),
        (response(said("A"), status="cancelled"), "failed"),
        (response(said("A"), status="in_progress"), "failed"),
        (response(said("", content=[{"type": "refusal", "refusal": "No."}])), "refused"),
        (failed("server_error"), "failed"),
        (failed("bio_policy"), "filtered"),
    ],
)
def test_each_way_to_end_is_counted_as_what_it_is(
    server, only_there, tmp_path, body, finish, streamed
):
    piece = {"type": "response.output_text.delta", "delta": "A"}
    last = {"type": f"response.{body['status']}", "response": body}
    only_there(lambda _: events(piece, last) if streamed else body)
    assert ask(server.entry(retries=0, stream=streamed), [request()], tmp_path)[0].finish == finish


def test_what_the_model_refuses_is_left_out_but_never_store(server, only_there, tmp_path):
    def answer(body):
        if "temperature" in body:
            return error(400, "Unsupported parameter: 'temperature'", param="temperature")
        if "reasoning" in body:
            return error(400, "You must be verified to generate reasoning summaries.")
        return response(said("B"))

    only_there(answer)
    (reply,) = ask(server.entry(), [request()], tmp_path)
    assert (reply.text, reply.changes) == ("B", ("temperature refused: left out",))
    own = server.entry(extra_body={"reasoning": {"summary": "detailed"}})
    with pytest.raises(MedswayError, match="Take it out of `extra_body`"):
        ask(own, [request()], tmp_path)
    only_there(lambda _: error(400, "Unknown parameter: 'store'.", param="store"))
    with pytest.raises(MedswayError, match="it would keep every call"):
        ask(server.entry(), [request("other")], tmp_path)


def test_schemas_and_tools_take_its_shapes_and_reasoning_goes_back(server, only_there, tmp_path):
    call = {"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{}"}
    only_there(lambda _: response(THOUGHT, call))
    tools = (Tool("read", "Reads.", {"type": "object"}),)
    (reply,) = ask(server.entry(), [request(tools=tools)], tmp_path)
    turns = (Message("assistant", "", reply.tool_calls), Message("tool", "x", tool_call_id="c1"))
    ask(server.entry(), [Request(turns, tools=tools, schema={"type": "object"})], tmp_path)
    body = server.bodies[-1]
    result = {"type": "function_call_output", "call_id": "c1", "output": "x"}
    assert body["input"] == [THOUGHT, call, result]
    assert (body["text"]["format"]["type"], body["tools"][0]["name"]) == ("json_schema", "read")
    assert is_valid(body)


def test_a_batch_goes_there_for_a_model_that_the_sdk_lists(server, only_there, tmp_path):
    only_there(lambda _: response(said("B")))
    entry = server.entry(name="gpt-6-luna-healthcare", batch=True)
    assert ask(entry, [request()], tmp_path)[0].text == "B"
    assert [made["endpoint"] for made in server.batches.made] == ["/v1/responses"]
