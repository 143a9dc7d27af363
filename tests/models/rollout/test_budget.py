import asyncio

import pytest

from medsway.core.errors import MedswayError
from medsway.models.rollout.journal import Amount, Bill, Journal
from tests.endpoint import ask, completion, echo, questions, spent

PRICE = {"input": 1000.0, "output": 2000.0}
CALL_TOKENS, CALL_COST = 20 + 256, 0.02 + 0.512


async def slow_and_long(body):
    await asyncio.sleep(0.02)
    return echo(body, usage=(20, 256))


@pytest.mark.parametrize("cap", [{"max_tokens": 20 * CALL_TOKENS}, {"max_cost": 20 * CALL_COST}])
def test_the_cap_holds_with_many_calls_in_flight_and_across_runs(server, tmp_path, cap):
    server.respond = slow_and_long
    entry = server.entry(concurrency=64, price=PRICE)
    for _ in range(2):
        with pytest.raises(MedswayError, match=f"81 calls to go: budget.{next(iter(cap))} is"):
            ask(entry, questions(100), tmp_path, **cap)
        assert len(server.bodies) == 19
    assert spent(tmp_path) == pytest.approx((19 * CALL_TOKENS, 19 * CALL_COST))
    ask(entry, questions(100), tmp_path)
    assert len(server.bodies) == 100


def test_the_cap_is_shared_by_all_models_and_counts_what_came_before_it(server, tmp_path):
    server.respond = slow_and_long
    ask(server.entry(), questions(10), tmp_path)
    with pytest.raises(MedswayError, match="2,760 are spent"):
        ask(server.entry(epoch="another"), questions(10), tmp_path, max_tokens=3000)
    assert len(server.bodies) == 10


@pytest.mark.parametrize("cap", [{"max_tokens": 1000}, {"max_tokens": 1000, "max_cost": 1000}])
def test_a_refusal_names_its_cap_though_another_models_reply_has_since_made_room(
    server, tmp_path, monkeypatch, cap
):
    hold, in_flight = Journal.hold, Amount(900, 0)

    def beside_another_call(journal, key, worst, most):
        hold(journal, "another", in_flight, most)
        refused = hold(journal, key, worst, most)
        journal.put([], Bill(Amount(15, 0), ["another"]))
        return refused

    monkeypatch.setattr(Journal, "hold", beside_another_call)
    with pytest.raises(MedswayError, match=r"budget.max_tokens is 1,000; 900 are spent"):
        ask(server.entry(price=PRICE), questions(1), tmp_path, **cap)


def test_a_run_that_fits_is_not_stopped_by_its_worst_case(server, tmp_path):
    replies = ask(server.entry(concurrency=64), questions(100), tmp_path, max_tokens=2500)
    assert (len(replies), spent(tmp_path).tokens) == (100, 1500)


@pytest.mark.parametrize("given", ["cut body", "null content", completion("A", usage=None)])
def test_calls_of_unknown_cost_count_at_their_worst(server, tmp_path, given):
    server.respond = lambda _: given
    with pytest.raises(MedswayError, match=r"budget.max_tokens"):
        ask(server.entry(), questions(100), tmp_path, max_tokens=10 * CALL_TOKENS)
    assert 0 < len(server.bodies) <= 10


def test_room_for_reasoning_is_part_of_the_worst_case(server, tmp_path):
    with pytest.raises(MedswayError, match="could take 5,4"):
        ask(server.entry(reasoning_tokens=5000), questions(1), tmp_path, max_tokens=5000)
    assert server.bodies == []


def test_a_cap_in_money_needs_a_price(server, tmp_path):
    with pytest.raises(MedswayError, match=r"needs models.m.price"):
        ask(server.entry(), questions(1), tmp_path, max_cost=5)
    assert server.bodies == []


@pytest.mark.parametrize("text", [None, "<think>Let me see", "<think>So.</think>\n"])
def test_a_run_can_be_told_to_stop_when_reasoning_uses_up_the_limit(server, tmp_path, text):
    server.respond = lambda _: completion(text, "length")
    entry = server.entry(concurrency=1)
    for _ in range(2):
        with pytest.raises(MedswayError, match="20 of 20 replies were truncated"):
            ask(entry, questions(60), tmp_path, max_truncated=0.5)
    replies = ask(entry, questions(60), tmp_path, max_reply_tokens=1)
    assert ({reply.finish for reply in replies}, len(server.bodies)) == ({"length"}, 60)


def test_a_long_answer_that_is_cut_off_stops_nothing(server, tmp_path):
    server.respond = lambda _: completion("<think>So.</think>B, because", "length")
    assert len(ask(server.entry(), questions(60), tmp_path, max_truncated=0.5)) == 60
