import pytest
from aiohttp import web

from medsway.core.records import ToolCall
from tests.endpoint import ask, error, events, questions, request

DONE = "data: [DONE]"


def chunk(finish=None, logprobs=None, **delta):
    choice = {"delta": delta, "finish_reason": finish, "logprobs": logprobs}
    return {"id": "c-1", "model": "m-1", "choices": [choice], "usage": None}


WHOLE = (
    *(": keep-alive", chunk(role="assistant", content=""), chunk(reasoning_content="hm")),
    *(chunk(content="Answer:"), chunk(content=" é\u2028B"), chunk("stop")),
    *({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}, DONE),
)


@pytest.mark.parametrize("content_type", ["text/event-stream", "application/json"])
def test_a_server_that_always_streams_is_read(server, tmp_path, content_type):
    server.respond = lambda _: events(*WHOLE, content_type=content_type)
    (reply,) = ask(server.entry(), [request()], tmp_path)
    assert (reply.text, reply.reasoning, reply.finish) == ("Answer: é\u2028B", "hm", "stop")
    assert (reply.version, reply.completion_tokens, len(server.bodies)) == ("m-1", 5, 1)


@pytest.mark.parametrize(
    "refusal",
    [
        lambda: web.json_response({"detail": "Stream must be set to true"}, status=400),
        lambda: error(400, "This model only support stream mode"),
    ],
)
def test_a_server_that_insists_on_a_stream_is_found_once(server, tmp_path, refusal):
    server.respond = lambda body: events(*WHOLE) if body.get("stream") else refusal()
    for count in (2, 4):
        replies = ask(server.entry(), questions(count), tmp_path)
    assert {(reply.finish, reply.changes) for reply in replies} == {("stop", ())}
    assert len(server.bodies) == 5


def test_the_setting_asks_for_a_stream_and_starts_no_new_epoch(server, tmp_path):
    unknown = "Unrecognized request argument supplied: stream_options"
    server.respond = lambda body: (
        error(400, unknown) if "stream_options" in body else events(*WHOLE)
    )
    assert ask(server.entry(stream=True), [request()], tmp_path)[0].finish == "stop"
    assert [body["stream"] for body in server.bodies] == [True, True]
    assert server.entry(stream=True).identify(tmp_path) == server.entry().identify(tmp_path)


@pytest.mark.parametrize("end", [(), ({"error": {"message": "upstream"}}, DONE), ('data: {"cho',)])
def test_a_stream_that_breaks_off_is_no_answer(server, tmp_path, end):
    server.respond = lambda _: events(chunk(content="Answer: A"), *end)
    (reply,) = ask(server.entry(retries=1), [request()], tmp_path)
    assert (reply.finish, reply.text, len(server.bodies)) == ("failed", "", 2)


def test_a_stream_that_a_gateway_closed_before_its_model_finished_is_asked_again(server, tmp_path):
    server.respond = lambda _: (
        events(*WHOLE) if server.bodies[1:] else events(chunk(content="Answer: A"), DONE)
    )
    replies = ask(server.entry(), questions(3), tmp_path)
    assert ({reply.text for reply in replies}, len(server.bodies)) == ({"Answer: é\u2028B"}, 4)


def test_tool_calls_and_letters_are_put_together(server, tmp_path):
    def piece(index, arguments, **opening):
        return chunk(tool_calls=[{"index": index, **opening, "function": arguments}])

    server.respond = lambda _: events(
        piece(0, {"name": "read", "arguments": '{"n"'}, id="a"),
        piece(1, {"name": "find", "arguments": "{}"}, id="b"),
        piece(0, {"arguments": ": 1}"}),
        chunk("tool_calls"),
    )
    (reply,) = ask(server.entry(), [request()], tmp_path)
    assert reply.tool_calls == (ToolCall("a", "read", '{"n": 1}'), ToolCall("b", "find", "{}"))
    top = {"content": [{"token": "B", "logprob": -0.5}]}
    server.respond = lambda _: events(chunk(content=""), chunk("length", top, content="B"))
    letters = request(mode="letters", choices=("A", "B"))
    assert ask(server.entry(abilities=["letters"]), [letters], tmp_path)[0].logprobs == (None, -0.5)
