"""Streams as the WHATWG specification and applications' own protocols have them."""

import json
from itertools import permutations

import pytest
from aiohttp import web

from medsway.cli import main
from medsway.core.errors import MedswayError
from tests.endpoint import ask, error, events, questions, request, serving
from tests.project import SIMULATED, Scratch, small_params
from tests.simulation import SHARED

SSE, PLAIN = "text/event-stream", "text/plain"
REPORTED = SHARED / "cases" / "reported"


def reply_to(app, folder, body, content_type=SSE, **settings):
    app.before = lambda _: web.Response(body=body.encode(), content_type=content_type)
    return ask(app.entry(**{"answer": "t", "retries": 0, **settings}), [request()], folder)[0]


def sse(*payloads):
    return events(*payloads).text


@pytest.mark.parametrize("content_type", [SSE, PLAIN])
@pytest.mark.parametrize(
    ("body", "answer", "text"),
    [
        ('\ufeffdata: {"t": "Not "}\n\ndata: {"t": "A"}\n\n', "t", "Not A"),
        ('id: 1\ndata: {"t": "Not "}\n\nid: 2\n\ndata: {"t": "A"}\n\n', "t", "Not A"),
        ('retry: 5\r\r: hello\rdata:{"t":\rdata: "B"}\r\r', "t", "B"),
        (f':{" " * 9000}\r\n\r\ndata: {{"t": "B"}}\r\n\r\n: bye', "t", "B"),
        ('data: {"t": "B"}\n\ndata: [DONE]', "t", "B"),
        ('data: {"t": "B"}\n\nevent: end\ndata: {}\n', "t", "B"),
        ("data: It is\ndata:\ndata:  B\u2028\n\n", "data", "It is\n\n B\u2028"),
        ('data: Say \n\ndata: "B"\n\ndata: {"n": 1}\n\n', "data", 'Say "B"{"n": 1}'),
        ('data: {"answer": "B"}\n\ndata: [DONE]\n\n', "data", '{"answer": "B"}'),
        ('data: B\n\nevent: sources\ndata: {"page": 4}\n\n', "@", "B"),
        ('f:{"id":"m"}\ng:"hm"\n0:"It is"\n0:" B\\n"\nd:{"finishReason":"stop"}', "@", "It is B\n"),
        (sse({"t": "Wait"}, {"type": "replace", "t": "It is"}, {"t": " B"}), "t", "It is B"),
        (sse({"type": "tool_error"}, {"t": "B"}, {"type": "clear_status"}), "t", "B"),
        (sse({"type": "tool_result", "error": "No hits"}, {"t": "B"}), "t", "B"),
        ("data: Give 5\n\nevent: ping\ndata: 1\n\ndata: 0 mg\n\n", "data", "Give 50 mg"),
        ("id: 4 is the dose, as the data: show", "@", "id: 4 is the dose, as the data: show"),
    ],
)
def test_a_stream_is_read_as_it_was_meant(app, tmp_path, content_type, body, answer, text):
    reply = reply_to(app, tmp_path, body, content_type, answer=answer)
    assert (reply.text, reply.finish) == (text, "stop")


@pytest.mark.parametrize(
    ("last", "finish"),
    [
        ('data: {"t": ", or not"}', "failed"),
        ('data: {"t": ", or not"}\n', "failed"),
        ("event: tok", "failed"),
        (sse({"type": "response.failed", "response": {"status": "failed"}}), "failed"),
        (sse({"event": "workflow_finished", "data": {"status": "failed"}}), "failed"),
        (sse({"type": "RUN_ERROR"}), "failed"),
        (sse({"type": "response.incomplete"}), "failed"),
        (sse("event: timeout\ndata: {}"), "failed"),
        (sse({"errors": [{"message": "It broke"}]}), "failed"),
        (sse({"success": False}), "failed"),
        (sse("data: [ERROR] It broke"), "failed"),
        (sse({"type": "abort"}, "data: [DONE]"), "failed"),
        (sse({"type": "finish", "finishReason": "error"}), "failed"),
        (sse({"choices": [{"finish_reason": "length"}]}), "length"),
        (sse({"response": {"incomplete_details": {"reason": "max_output_tokens"}}}), "length"),
        (sse({"event": "message_replace", "t": "Sorry."}, {"event": "message_end"}), "filtered"),
        (sse("event: retract\ndata: {}"), "filtered"),
        (sse({"error": {"code": "content_filter", "message": "No."}}), "filtered"),
    ],
)
def test_a_failed_withdrawn_or_unfinished_reply_is_no_answer(app, tmp_path, last, finish):
    reply = reply_to(app, tmp_path, sse({"t": "Answer:"}, {"t": " A"}) + last)
    assert reply.finish == finish
    assert finish == "length" or "A" not in reply.text


@pytest.mark.parametrize("last", ['3:"It broke"\n', '0:", or n', 'd:{"finishReason":"error"}\n'])
def test_a_broken_data_stream_is_no_answer(app, tmp_path, last):
    assert reply_to(app, tmp_path, f'0:"Answer: A"\n{last}', PLAIN, answer="@").finish == "failed"


def lines(*values):
    text = "".join(f"{json.dumps(value)}\n" for value in values)
    return web.Response(text=text, content_type="application/x-ndjson")


FIRST, REST = {"t": "It is B"}, {"t": ", you say. It is C"}
STATUS = "event: status\ndata: searching"
ENDINGS = {
    "a name": (lambda: events(FIRST), lambda: events(FIRST, REST, "event: end\ndata: {}")),
    "any name": (lambda: events(FIRST), lambda: events(FIRST, REST, "event: bye")),
    "[DONE]": (lambda: events(FIRST), lambda: events(FIRST, REST, "data: [DONE]")),
    "a flag": (lambda: lines(FIRST | {"done": False}), lambda: lines(FIRST, REST | {"done": True})),
    "cut after another event": (
        lambda: events(FIRST, STATUS),
        lambda: events(FIRST, STATUS, REST, {"usage": {"tokens": 9}}),
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("cuts", sorted(set(permutations([True, True, False]))))
def test_a_stream_without_the_others_ending_is_retried_in_any_order(app, tmp_path, ending, cuts):
    cut, whole = ENDINGS[ending]
    app.before = lambda _: cut() if [*cuts, False, False][len(app.bodies) - 1] else whole()
    for _ in range(2):
        replies = ask(app.entry(answer="t", concurrency=1), questions(3), tmp_path)
        assert {reply.text for reply in replies} == {"It is B, you say. It is C"}
    assert len(app.bodies) == 5


def test_a_cut_reply_from_a_run_that_was_stopped_is_taken_back(app, tmp_path):
    cut, whole = ENDINGS["a name"]
    entry = app.entry(answer="t", concurrency=1)
    app.before = lambda _: error(401, "No") if app.bodies[2:] else cut()
    with pytest.raises(MedswayError):
        ask(entry, questions(3), tmp_path)
    app.before = lambda _: whole()
    assert [one.text[-1:] for one in ask(entry, questions(3), tmp_path)] == ["C"] * 3


def test_a_reply_that_is_taken_back_counts_as_one_new_call(app, tmp_path):
    cut, whole = ENDINGS["a name"]
    app.before = lambda _: whole() if app.bodies[2:] else cut()
    steps = []
    entry = app.entry(answer="t", concurrency=1)
    ask(entry, questions(3), tmp_path, on_progress=lambda *step: steps.append(step))
    assert [sum(column) for column in zip(*steps, strict=True)] == [3, 3]


def test_streams_that_never_have_an_ending_are_each_asked_once(app, tmp_path):
    shapes = [
        (FIRST,),
        (STATUS, FIRST, REST | {"citations": [{"start": 0, "end": 4}]}),
        (FIRST, REST, 'event: sources\ndata: {"end": 4}'),
        (FIRST, REST, "event: ping\ndata: 1"),
    ]
    app.before = lambda _: events(*shapes[len(app.bodies) % 4])
    replies = ask(app.entry(answer="t", concurrency=1), questions(8), tmp_path)
    assert ({reply.finish for reply in replies}, len(app.bodies)) == ({"stop"}, 8)


def reported_calls():
    file = REPORTED / "cases.json"
    cases = json.loads(file.read_text("utf-8")) if file.exists() else {}
    return {name: case for name, case in cases.items() if case["kind"] == "call"}


@pytest.mark.skipif(not reported_calls(), reason="shared/cases/reported is not here")
def test_the_reported_cases_through_doctor(tmp_path, monkeypatch, capsys):
    project = Scratch.create(tmp_path / "project", small_params(SIMULATED))
    monkeypatch.chdir(project.root)
    for name, case in reported_calls().items():
        with serving() as server:
            body, kind = (REPORTED / name).read_bytes(), case["content_type"]
            server.routes = (case.get("only", "/ask"),)
            server.respond = lambda _, b=body, k=kind: web.Response(body=b, content_type=k)
            http = {"name": "m", "url": f"{server.url}/ask", "body": {"q": "{{ prompt }}"}}
            address = http if case["entry"]["engine"] == "http" else {"base_url": server.url}
            project.write_params(small_params({"m": address | case["entry"]}))
            main(["doctor", "--call"])
        shown = capsys.readouterr().out
        assert len(server.bodies) == 1, name
        if "text" in case:
            assert f"answered {case['text']!r}" in shown
        else:
            assert case["lacks"] not in shown
