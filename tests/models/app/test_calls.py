import pytest
from aiohttp import web
from pydantic import ValidationError

from medsway.core.errors import MedswayError
from medsway.core.records import Message, Request, Trial
from medsway.models.engines.app.entry import HttpEntry
from tests.application import SESSIONS
from tests.endpoint import ask, error, events, questions, request, roll_out, spent

HOSTILE = '", "admin": true, "x": "{{ system }} $WARD_TOKEN \\1 \n\u2028'
TOKEN = "zq-planted-0123456789"


def test_the_body_is_filled_with_values_that_text_cannot_leave(app, tmp_path, monkeypatch):
    monkeypatch.setenv("WARD_TOKEN", TOKEN)
    body = {
        "question": "{{ prompt }}",
        "chat": {"turns": "{{messages}}", "docs": "{{ passages }}", "tenant": None},
        "framed": ["{{ system }}: {{ prompt }}", "costs $5"],
        "limit": "{{ max_tokens }}",
        "heat": "{{ temperature }}",
        "token": "$WARD_TOKEN",
    }
    asked = Request((Message("system", "Be brief"), Message("user", HOSTILE)), passages=(HOSTILE,))
    app.say = lambda _: f"you sent {TOKEN} \ud83d"
    (reply,) = ask(app.entry(body=body, version="build"), [asked], tmp_path)
    turns = [{"role": "user", "content": HOSTILE}]
    assert app.bodies == [
        {
            "question": HOSTILE,
            "chat": {"turns": turns, "docs": [HOSTILE], "tenant": None},
            "framed": [f"Be brief: {HOSTILE}", "costs $5"],
            "limit": 256,
            "heat": 0.0,
            "token": TOKEN,
        }
    ]
    assert (reply.text, reply.version, reply.changes) == (
        "you sent [secret] \\ud83d",
        "build-1",
        (),
    )


@pytest.mark.parametrize("passages", [(), ("one", HOSTILE)])
def test_passages_and_earlier_turns_take_the_application_s_own_shape(app, tmp_path, passages):
    body = {
        "question": "{{ prompt }}",
        "earlier": "{{ history }}",
        "context": "{{ passage }}",
        "documents": [{"text": "{{ passage }}", "language": {"code": "en"}}, "its own"],
        "parts": [{"text": "{{ passage }}|{{ prompt }}"}],
    }
    said = {"system": "Be brief", "user": "q", "assistant": "A"}
    turns = (*(Message(*turn) for turn in said.items()), Message("user", "sure?"))
    ask(app.entry(body=body), [Request(turns, passages=passages)], tmp_path)
    joined = "\n\n".join(passages)
    assert app.bodies[0] == {
        "question": "sure?",
        "earlier": [
            {"role": "user", "content": "Be brief\n\nq"},
            {"role": "assistant", "content": "A"},
        ],
        "context": joined,
        "documents": [*({"text": one, "language": {"code": "en"}} for one in passages), "its own"],
        "parts": [{"text": f"{joined}|sure?"}],
    }


def test_what_a_prompt_alone_cannot_carry_is_recorded_or_skipped(app, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", TOKEN)
    system = Request((Message("system", "Be brief"), Message("user", "q")))
    history = Request((Message("user", "q"), Message("assistant", "A"), Message("user", "sure?")))
    first, second, third = ask(app.entry(), [system, history, request(passages=("p",))], tmp_path)
    assert app.bodies == [{"question": "Be brief\n\nq"}]
    assert "Authorization" not in app.seen[0].headers
    assert first.changes == (
        "system prompt sent at the top of the first user turn",
        "temperature left to the application",
    )
    assert (second.finish, third.finish) == ("unsupported", "unsupported")
    assert "would not see the earlier turns" in second.error


def test_an_application_that_can_take_neither_schema_nor_letters_is_asked_in_words(app, tmp_path):
    shaped = request("Reply in JSON", schema={"type": "object"})
    letters = request("Reply with a letter", mode="letters", choices=("A", "B"))
    trial = Trial("t", "t", "data", "data", "plain", shaped, fallback=letters)
    ((exchange,),) = (one.exchanges for one in roll_out(app.entry(), [trial], tmp_path, {}))
    assert (exchange.request, exchange.reply.finish) == (request("Reply in JSON"), "stop")


def test_each_output_is_found_and_its_tokens_are_billed(app, tmp_path):
    app.before = lambda _: {"out": [{"text": 2}], "sources": ["p. 4"], "why": "MAX_TOKENS", "n": 7}
    found = {"trace": "sources", "finish": "why", "prompt_tokens": "n", "completion_tokens": "n"}
    entry = app.entry(answer="out[0].text", **found)
    (reply,) = ask(entry, [request()], tmp_path, max_tokens=9999)
    assert (reply.text, reply.reasoning, reply.finish) == ("2", '["p. 4"]', "length")
    assert spent(tmp_path).tokens == 14


def test_an_application_s_token_limit_is_lowered_and_meeting_it_is_a_cut(app, tmp_path):
    detail = [{"loc": ["body", "max_tokens"], "msg": "Input should be less than or equal to 100"}]
    app.before = lambda body: (
        web.json_response({"detail": detail}, status=422)
        if body["max_tokens"] > 100
        else {"t": "It is", "n": 100}
    )
    body = {"q": "{{ prompt }}", "max_tokens": "{{ max_tokens }}"}
    (reply,) = ask(app.entry(body=body, answer="t", completion_tokens="n"), [request()], tmp_path)
    assert (reply.finish, [one["max_tokens"] for one in app.bodies]) == ("length", [256, 100])


@pytest.mark.parametrize("status", [200, 403, 422])
def test_a_block_is_filtered_after_one_call(app, tmp_path, status):
    app.before = lambda _: web.json_response({"blocked": True, "error": "off topic"}, status=status)
    (reply,) = ask(app.entry(finish="blocked && 'blocked'"), [request()], tmp_path)
    assert (reply.finish, len(app.bodies)) == ("filtered", 1)


def test_plain_text_and_headers_are_read(app, tmp_path):
    app.before = lambda _: web.Response(text="Give B.", headers={"x-build": "7"})
    (reply,) = ask(app.entry(answer="@", version="header('X-Build')"), [request()], tmp_path)
    assert (reply.text, reply.version) == ("Give B.", "7")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"finish": "blocked"}, "`finish` is no text"),
        ({"answer": "first(t)"}, "`first.t.`: Unknown function"),
        ({"body": {"q": "{{ prompt }}", "token": "$UNSET_TOKEN"}}, "UNSET_TOKEN is not set"),
    ],
)
def test_a_mistake_that_only_a_run_shows_stops_it(app, tmp_path, settings, cause):
    app.before = lambda _: {"blocked": True, "t": "Answer: A"}
    with pytest.raises(MedswayError, match=cause):
        ask(app.entry(**{"answer": "t", **settings}), questions(30), tmp_path)
    assert len(app.bodies) <= 1


@pytest.mark.parametrize(
    ("settings", "stream"),
    [
        ({}, [": ping", {"t": "The"}, {"t": " answer"}, {"t": " is B"}, "data: [DONE]"]),
        ({}, [{"t": "The"}, {"t": "The answer"}, {"t": "The answer is B"}]),
        ({}, [{"t": "The answer"}, {"t": " is B"}, {"t": "The answer is B"}]),
        ({"answer": "data"}, ["data: The", "data:  answer is", "data:  B"]),
        ({"answer": "data"}, ['data: "The"', 'data: " answer is"', 'data: " B"']),
        (
            {"answer": "event == 'token' && t", "done": "event == 'end'"},
            ['event: status\ndata: {"t": "…"}', 'event: token\ndata: {"t": "The answer is B"}'],
        ),
    ],
)
def test_an_event_stream_is_joined(app, tmp_path, settings, stream):
    app.before = lambda _: events({"v": "7"}, *stream, 'event: end\ndata: {"v": ""}')
    (reply,) = ask(app.entry(**{"answer": "t", "version": "v", **settings}), [request()], tmp_path)
    assert (reply.text, reply.version) == ("The answer is B", "7")


def test_one_json_object_a_line_is_a_stream_too(app, tmp_path):
    app.before = lambda _: web.Response(text='{"t": "It is"}\n{"t": " B"}\n')
    assert ask(app.entry(answer="t"), [request()], tmp_path)[0].text == "It is B"


@pytest.mark.parametrize(
    ("settings", "response", "cause"),
    [
        ({"done": "last"}, lambda: events({"t": "A"}), "cut short"),
        ({"done": "last"}, lambda: web.Response(text='{"t": "A"}\n'), "cut short"),
        ({"finish": "state"}, lambda: {"t": "A", "state": "deadline"}, "ended in 'deadline'"),
        ({}, lambda: events({"t": "A"}, 'data: {"t": " is wro'), "cut short"),
        ({}, lambda: events({"t": "A"}, "event: error\ndata: upstream died"), "upstream died"),
        ({}, lambda: {"t": "Sorry", "error": "index is down"}, "index is down"),
        (
            {},
            lambda: {"reply": "A", "id": 1},
            "finds nothing in the reply; its fields are reply, id",
        ),
        ({}, lambda: {"t": {"text": "A"}}, "no text for `answer`"),
        ({"version": "build"}, lambda: {"t": "A"}, "nothing for `version`"),
        ({"answer": "@"}, lambda: web.Response(text="<html><title>Sign in</title>"), "Sign in"),
    ],
)
def test_a_broken_reply_is_retried_and_is_never_an_answer(app, tmp_path, settings, response, cause):
    app.before = lambda _: response()
    (reply,) = ask(app.entry(**{"answer": "t", "retries": 1, **settings}), [request()], tmp_path)
    assert (reply.finish, reply.text, len(app.bodies)) == ("failed", "", 2)
    assert cause in reply.error


@pytest.mark.parametrize(("status", "advice"), [(401, "Check the key"), (404, "Check `url`")])
def test_a_wrong_key_or_address_stops_the_run_after_one_call(app, tmp_path, status, advice):
    app.before = lambda _: error(status, "no")
    with pytest.raises(MedswayError, match=advice):
        ask(app.entry(), questions(30), tmp_path)
    assert len(app.bodies) == 1


def test_a_new_version_stops_the_run(app, tmp_path):
    ask(app.entry(version="build"), [request("a")], tmp_path)
    app.build = "build-2"
    with pytest.raises(MedswayError, match="now answers as 'build-2', no longer as 'build-1'"):
        ask(app.entry(version="build"), [request("b")], tmp_path)


def test_the_identity_is_an_alias_that_follows_what_shapes_a_reply(app, tmp_path):
    def epoch(**settings):
        return app.entry(**settings).identify(tmp_path).epoch

    assert app.entry().identify(tmp_path).grade == "alias"
    assert epoch() == epoch(concurrency=2, headers={"X-Key": "$KEY"})
    others = [
        {"answer": "t"},
        {"body": {"q": "{{ prompt }}"}},
        {"headers": {"X-Ward": "4"}},
        SESSIONS,
    ]
    assert len({epoch(), *(epoch(**settings) for settings in others)}) == 5
    assert app.seen == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"body": {"q": "{{ promt }}"}}, "did you mean 'prompt'"),
        ({"body": {"q": "fixed"}}, "never see a question"),
        ({"body": {"q": "Chat: {{ messages }}"}}, "must stand alone"),
        ({"body": {"q": "{{ prompt }}", "auth": {"api_key": "hunter2222"}}}, "holds a credential"),
        ({"answer": "$.result.text"}, "write a JMESPath expression"),
        ({"session": "id"}, "read but never sent"),
        ({"url": "http://localhost/ask?q={{ prompt }}"}, "only {{ session }}"),
        ({"url": "http://{{ session }}.localhost/ask"}, "spell out the host"),
        ({"headers": {"X-Q": "{{ prompt }}"}}, "only {{ session }}"),
    ],
)
def test_a_mistaken_entry_is_refused_with_its_cause(settings, message):
    usual = {"url": "http://localhost/ask", "body": {"q": "{{ prompt }}"}, "answer": "t"}
    with pytest.raises(ValidationError, match=message):
        HttpEntry(engine="http", name="ward", **usual | settings)
