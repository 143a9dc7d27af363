"""A token limit that is too high for the model, in each service's words."""

import pytest

from tests.endpoint import ask, completion, error, prompt_of, questions, request

OUTPUT_LIMITS = [
    "max_tokens is too large: {sent}. This model supports at most 2000 completion tokens",
    "max_tokens: {sent} > 2000, which is the maximum allowed number of output tokens for c-3-5",
    "Invalid max_tokens value, the valid range of max_tokens is [1, 2000]",
    "<400> InternalError.Algo.InvalidParameter: Range of max_tokens should be [1, 2000]",
    "`max_tokens` must be less than or equal to `2000`",
    "max_tokens={sent} cannot be greater than max_model_len=max_total_tokens=2000.",
    "The maximum tokens you requested exceeds the model limit of 2000.",
]
CONTEXTS = [
    "This model's maximum context length is 2000 tokens. However, you requested 9999 tokens "
    "({prompt} in the messages, {sent} in the completion).",
    "'max_tokens' is too large: {sent}. This model's maximum context length is 2000 tokens and "
    "your request has {prompt} input tokens.",
    "input length and `max_tokens` exceed context limit: {prompt} + {sent} > 2000",
    "`inputs` tokens + `max_new_tokens` must be <= 2000. Given: {prompt} `inputs` tokens",
]


@pytest.mark.parametrize("words", OUTPUT_LIMITS)
def test_a_model_s_own_limit_is_learnt_once(server, tmp_path, words):
    server.respond = lambda body: (
        error(400, words.format(sent=body["max_tokens"]))
        if body["max_tokens"] > 2000
        else completion("B")
    )
    entry = server.entry(reasoning_tokens=3000)
    for count in (1, 3):
        replies = ask(entry, questions(count, max_tokens=1000), tmp_path)
    assert [body["max_tokens"] for body in server.bodies] == [4000, 2000, 2000, 2000]
    assert {reply.changes[-1] for reply in replies} == {
        "max_tokens lowered to 2000 to fit the model"
    }
    assert ask(server.entry(), [request()], tmp_path)[0].changes == ()


@pytest.mark.parametrize("words", CONTEXTS)
def test_each_prompt_gets_what_the_context_has_left(server, tmp_path, words):
    def respond(body):
        prompt, sent = int(prompt_of(body)), body["max_tokens"]
        fits = prompt + sent <= 2000
        return completion(str(sent)) if fits else error(400, words.format(prompt=prompt, sent=sent))

    server.respond = respond
    asked = [request(size, max_tokens=4096) for size in ("1500", "1999", "200")]
    replies = ask(server.entry(concurrency=1), asked, tmp_path)
    assert [one.text or one.finish for one in replies] == ["500", "too_long", "1800"]


def test_a_limit_that_is_not_named_skips_the_call(server, tmp_path):
    server.respond = lambda _: error(400, "max_tokens is too large")
    (reply,) = ask(server.entry(), [request()], tmp_path)
    assert (reply.finish, len(server.bodies)) == ("too_long", 1)
