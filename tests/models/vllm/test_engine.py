"""Submission, scoring and faults, with a function in vLLM's place. See also test_setup.py."""

import asyncio
import math
from types import SimpleNamespace

import pytest

from medsway.core.errors import MedswayError
from medsway.core.records import Message, Request
from medsway.models.engines.vllm import engine as vllm_engine
from medsway.models.engines.vllm.engine import BusyError, RequestError, VllmEngine
from medsway.models.weights.prompts import Prompt
from medsway.models.weights.thinking import Thinking
from tests.models.ledger import Ledger


class Bytes:
    """A prompter whose tokens are bytes."""

    stop_tokens = frozenset({0})
    thinking = Thinking()

    def prompts(self, requests):
        return map(self._prompt, requests)

    def _prompt(self, request):
        forms = ("", " ") if request.mode == "letters" else ("",)
        choices = [[tuple((f + c).encode()) for f in forms] for c in request.choices]
        return Prompt(tuple(request.messages[0].content.encode()), choices, ())

    def text(self, prompt, written):
        return bytes(written).decode()


def ask(complete, texts, ledger=None, **fields):
    ledger = ledger or Ledger()
    engine = VllmEngine(complete, Bytes(), 20, "model@1")
    try:
        engine.answer({t: Request((Message("user", t),), **fields) for t in texts}, ledger)
    finally:
        engine.close()
    return ledger.replies


def output(tokens=(65, 0), finish="stop", logprobs=None):
    return SimpleNamespace(token_ids=tokens, finish_reason=finish, logprobs=logprobs)


class Counting:
    def __init__(self):
        self.now = self.most = self.calls = 0

    async def __call__(self, prompt, sampling):
        self.calls, self.now = self.calls + 1, self.now + 1
        self.most = max(self.most, self.now)
        await asyncio.sleep(0)
        self.now -= 1
        return output()


@pytest.mark.parametrize(("room", "most"), [(vllm_engine.QUEUED, 300), (7, 7)])
def test_the_whole_list_is_submitted_up_to_the_memory_bound(monkeypatch, room, most):
    monkeypatch.setattr(vllm_engine, "QUEUED", room)
    complete = Counting()
    replies = ask(complete, map(str, range(300)))
    assert (len(replies), complete.most) == (300, most)
    assert {(r.text, r.completion_tokens, r.version) for r in replies.values()} == {
        ("A", 2, "model@1")
    }


@pytest.mark.parametrize("busy_at_first", [0, 3])
def test_what_overflows_the_queue_waits(busy_at_first):
    counting, refusals = Counting(), []

    async def complete(prompt, sampling):
        if counting.now >= 8 or len(refusals) < busy_at_first:
            refusals.append(prompt)
            raise BusyError
        return await counting(prompt, sampling)

    replies = ask(complete, map(str, range(300)))
    assert ({reply.finish for reply in replies.values()}, len(replies)) == ({"stop"}, 300)
    assert (counting.calls, counting.most) == (300, 8)
    assert len(refusals) < 3 * 300


def test_a_trace_that_the_template_opened_gets_room_and_is_no_answer(monkeypatch):
    async def complete(prompt, sampling):
        return output(tuple(b"Answer: A, or"[: sampling["max_tokens"]]), "length")

    monkeypatch.setattr(Bytes, "thinking", Thinking(tokens=7))
    monkeypatch.setattr(Bytes, "_prompt", lambda *_: Prompt((1,), (), (), opened="<think>"))
    (reply,) = ask(complete, ["?"], max_tokens=2).values()
    assert (reply.text, reply.reasoning, reply.finish) == ("", "Answer: A", "length")


def test_nothing_is_sent_past_the_budget():
    complete = Counting()
    assert len(ask(complete, "abcdef", Ledger(allowance=4))) == complete.calls == 4


async def by_position(prompt, sampling):
    """Each token's log-probability tells which token it is and where it stood."""
    ids = sampling["logprob_token_ids"]
    scores = {token: SimpleNamespace(logprob=-len(prompt) - token / 1000) for token in ids}
    return output(finish="length", logprobs=[scores])


def test_a_continuation_is_the_sum_of_its_tokens():
    reply = ask(by_position, ["?"], mode="continuations", choices=("ab", "ac", "d"))["?"]
    assert reply.logprobs == pytest.approx([-3.195, -3.196, -1.1])
    assert reply.choice_tokens == (2, 2, 1)


def test_a_letter_is_the_sum_of_its_spellings():
    reply = ask(by_position, ["?"], mode="letters", choices=("A",))["?"]
    assert math.exp(reply.logprobs[0]) == pytest.approx(math.exp(-1.065) + math.exp(-3.097))


@pytest.mark.parametrize("given", [None, [{}], [{65: SimpleNamespace(logprob=math.nan)}]])
def test_a_missing_score_fails_the_call(given):
    async def complete(prompt, sampling):
        return output(logprobs=given)

    assert ask(complete, ["?"], mode="continuations", choices=("A",))["?"].finish == "failed"


def test_a_problem_with_one_request_marks_it_alone():
    async def complete(prompt, sampling):
        if (text := bytes(prompt).decode()) == "schema":
            raise RequestError("unsupported", "no such keyword")
        return output((65,) * sampling["max_tokens"], text) if text != "fine" else output()

    replies = ask(complete, ["fine", "schema", "abort", "length", "x" * 20])
    assert {text: reply.finish for text, reply in replies.items()} == {
        "fine": "stop",
        "schema": "unsupported",
        "abort": "failed",
        "length": "length",
        "x" * 20: "too_long",
    }
    assert replies["length"].changes == ("max_tokens lowered to 14 to fit the context",)


def test_when_the_engine_dies_finished_replies_are_kept_and_the_rest_given_up():
    async def complete(prompt, sampling):
        if prompt == tuple(b"dies"):
            raise MedswayError("died")
        if prompt == tuple(b"hangs"):
            await asyncio.Event().wait()
        return output()

    ledger = Ledger()
    with pytest.raises(MedswayError, match="died"):
        ask(complete, ["dies", "fine", "hangs"], ledger)
    assert list(ledger.replies) == ["fine"]
