import asyncio
import random
from collections import Counter
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from aiohttp import web

from medsway.core.errors import MedswayError
from medsway.models.base import PROBE
from medsway.models.network.responses import Response
from medsway.models.network.throttle import LONGEST_BACKOFF, RateLimit, Throttle, backoff
from tests.endpoint import (
    FAULTS,
    ask,
    echo,
    error,
    prompt_of,
    questions,
    request,
    spent,
    time_out_hung_calls,
)


@pytest.mark.parametrize("fault", [*FAULTS, {"error": {"code": 502, "message": "upstream"}}])
def test_a_fault_is_retried_and_never_served_as_an_answer(server, tmp_path, monkeypatch, fault):
    server.respond = lambda _: fault
    time_out_hung_calls(monkeypatch, server)
    (reply,) = ask(server.entry(retries=1), [request()], tmp_path)
    assert (reply.finish, reply.text, len(server.bodies)) == ("failed", "", 2)
    server.respond = echo
    assert ask(server.entry(), [request()], tmp_path)[0].text == "re: q"


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (lambda: error(401, "Incorrect API key"), "Incorrect API key. Check the key"),
        (lambda: error(404, "The model `m` does not exist."), "does not exist. Check `name`"),
        (lambda: error(400, "m is not a valid model ID"), "Check `name`"),
        (lambda: error(429, "You exceeded it", code="insufficient_quota"), "quota or credit"),
        (lambda: error(402, "Add more"), "quota or credit"),
        (lambda: error(429, "Daily limit", {"Retry-After": "7200"}), "wait of 120 minutes"),
        (lambda: error(400, "'response_format' is not supported"), "without `schema`"),
        (lambda: error(400, "Unrecognized request argument: top_k"), "top_k. The endpoint refuses"),
        (lambda: web.Response(status=307, headers={"Location": "/v2/completions"}), "HTTP 307"),
    ],
)
def test_a_problem_with_every_call_stops_the_run_after_one(server, tmp_path, response, message):
    server.respond = lambda _: response()
    with pytest.raises(MedswayError, match=message):
        ask(server.entry(), questions(50), tmp_path, max_tokens=10**6)
    assert (len(server.bodies), spent(tmp_path).tokens) == (1, 0)


def test_an_outage_stops_the_run_and_keeps_what_came_before(server, tmp_path):
    server.respond = lambda body: echo(body) if len(server.bodies) <= 20 else error(503, "down")
    entry = server.entry(retries=1, concurrency=2)
    with pytest.raises(MedswayError, match=r"HTTP 503: down. 10 calls in a row failed"):
        ask(entry, questions(150), tmp_path)
    assert len(server.bodies) < 100
    server.respond, server.bodies = echo, []
    ask(entry, questions(150), tmp_path)
    assert len(server.bodies) == 130


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (lambda: web.Response(text="<!DOCTYPE html><title>Sign in</title>"), "web page .'Sign in'"),
        (lambda: error(500, "crashed"), "HTTP 500: crashed"),
    ],
)
def test_an_endpoint_that_turns_bad_stops_the_run_at_no_cost(server, tmp_path, response, cause):
    server.respond = lambda body: echo(body) if len(server.bodies) <= 5 else response()
    with pytest.raises(MedswayError, match=f"{cause}.*10 calls in a row failed"):
        ask(server.entry(concurrency=4), questions(200), tmp_path, max_tokens=10**6)
    assert len(set(server.prompts)) <= 5 + 10 + 4
    assert spent(tmp_path).tokens == 5 * 15


def test_a_run_waits_out_an_outage_with_one_small_call(server, tmp_path):
    def respond(body):
        over = server.prompts.count(PROBE.messages[0].content) > 3
        return echo(body) if len(server.bodies) <= 5 or over else error(500, "down")

    server.respond = respond
    assert {reply.finish for reply in ask(server.entry(), questions(40), tmp_path)} == {"stop"}


@pytest.mark.parametrize("hangs_after", [0, 3])
def test_an_endpoint_that_hangs_stops_the_run_after_two_small_calls(
    server, tmp_path, monkeypatch, hangs_after
):
    server.respond = lambda body: echo(body) if len(server.bodies) <= hangs_after else "hang"
    time_out_hung_calls(monkeypatch, server)
    with pytest.raises(MedswayError, match=r"no answer.*10 calls in a row failed"):
        ask(server.entry(), questions(200), tmp_path)
    assert server.prompts.count(PROBE.messages[0].content) == 2


def test_a_call_that_always_times_out_is_sent_four_times(server, tmp_path, monkeypatch):
    server.respond = lambda _: "hang"
    time_out_hung_calls(monkeypatch, server)
    (reply,) = ask(server.entry(timeout=90), [request()], tmp_path)
    assert (reply.finish, len(server.bodies)) == ("failed", 4)
    assert "within `timeout`, 90 s" in reply.error


def test_a_full_queue_at_vllm_is_waited_out_and_is_no_failure(server, tmp_path):
    async def respond(body):
        if server.in_flight > 2:
            return error(503, "The engine is currently busy and cannot accept new requests.")
        await asyncio.sleep(0.01)
        return echo(body)

    server.respond = respond
    replies = ask(server.entry(concurrency=32, retries=6), questions(80), tmp_path)
    assert {reply.finish for reply in replies} == {"stop"}


def test_prompts_that_always_fail_do_not_pass_for_an_outage_on_a_rerun(server, tmp_path):
    server.respond = lambda body: echo(body) if prompt_of(body) < "q0005" else error(500, "bad")
    for _ in range(2):
        replies = ask(server.entry(retries=0), questions(30), tmp_path)
        assert Counter(reply.finish for reply in replies) == {"stop": 5, "failed": 25}


def test_concurrency_is_reached_and_bounded(server, tmp_path):
    full = asyncio.Event()

    async def respond(body):
        if server.in_flight == 8:
            full.set()
        if len(server.bodies) > 1:
            await full.wait()
        return echo(body)

    server.respond = respond
    ask(server.entry(concurrency=8), questions(100), tmp_path)
    assert server.most_in_flight == 8


def test_a_slow_first_call_holds_the_others_back_only_for_a_while(server, tmp_path, monkeypatch):
    monkeypatch.setattr("medsway.models.network.live.FIRST_CALL_SECONDS", 0.001)
    together = asyncio.Barrier(3)

    async def respond(body):
        await together.wait()
        return echo(body)

    server.respond = respond
    replies = ask(server.entry(timeout=60, retries=0), questions(3), tmp_path)
    assert {reply.finish for reply in replies} == {"stop"}


def test_concurrency_gives_way_once_to_a_burst_of_refusals(server, tmp_path):
    together = asyncio.Barrier(8)

    async def respond(body):
        """After the first call, eight are refused together and then answered together."""
        is_retry = server.prompts.count(prompt_of(body)) > 1
        if len(server.bodies) == 1:
            return echo(body)
        await together.wait()
        return echo(body) if is_retry else error(429, "slow down")

    server.respond, entry = respond, server.entry(concurrency=16)
    limit = RateLimit.at(entry.destination)
    before = limit.shrinks
    assert {reply.finish for reply in ask(entry, questions(9), tmp_path)} == {"stop"}
    assert (limit.shrinks - before, len(server.bodies)) == (1, 17)


def test_no_call_is_sent_before_retry_after_has_passed(server, tmp_path):
    refusal = {"Retry-After": "0.4"}
    server.respond = lambda body: echo(body) if server.times[1:] else error(429, "wait", refusal)
    ask(server.entry(), questions(5), tmp_path)
    assert server.times[1] - server.times[0] >= 0.4


def test_models_at_one_address_share_its_rate_limit(monkeypatch):
    clock = SimpleNamespace(now=1.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("medsway.models.network.throttle.time", clock)

    async def waits():
        refused, neighbour, stranger = (Throttle(10, where) for where in ("one", "one", "other"))
        for throttle in (refused, neighbour, stranger):
            throttle.open_up()
        for _ in range(3):
            clock.now += 1
            refused.refused(clock.now, retry_after=0.05)
        entering = [
            asyncio.create_task(t.enter()) for t in (neighbour, stranger) for _ in range(10)
        ]
        await asyncio.sleep(0)
        during_the_pause = neighbour.in_flight, stranger.in_flight
        clock.now += 1
        await entering[0]
        return during_the_pause, neighbour.in_flight

    assert asyncio.run(waits()) == ((0, 10), 4)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "3"}, 3),
        ({"retry-after-ms": "1500", "retry-after": "2"}, 1.5),
        *(({"retry-after": value}, 0) for value in ("soon", "-1", "nan", "")),
    ],
)
def test_retry_after_is_read_in_each_form(headers, seconds):
    assert Response(429, "", headers).retry_after == seconds


def test_retry_after_may_be_a_date(monkeypatch):
    monkeypatch.setattr("medsway.models.network.responses.time", SimpleNamespace(time=lambda: 1e9))
    headers = {"retry-after": formatdate(1e9 + 600, usegmt=True)}
    assert Response(429, "", headers).retry_after == 600


def test_backoff_grows_with_jitter_up_to_a_limit():
    waits = [backoff(failures, 0) for failures in (0, 2, 4)]
    assert waits == sorted(waits)
    longest = {backoff(100, 0) for _ in range(20)}
    assert len(longest) == 20
    assert max(longest) <= LONGEST_BACKOFF


def test_prompts_that_open_alike_are_sent_together(server, tmp_path):
    texts = [f"question {item}, cue {cue}" for item in range(4) for cue in range(3)]
    shuffled = random.Random(0).sample(texts, len(texts))
    replies = ask(server.entry(concurrency=1), map(request, shuffled), tmp_path)
    assert server.prompts == texts
    assert [reply.text for reply in replies] == [f"re: {text}" for text in shuffled]
