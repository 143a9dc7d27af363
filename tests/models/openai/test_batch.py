import json
from collections import Counter

import pytest

from medsway.core.errors import MedswayError
from medsway.models.engines.openai import batch, endpoint
from tests.endpoint import ask, echo, error, prompt_of, questions, request, spent

RESULT_FILES = ("output_file_id", "error_file_id")


def texts(count):
    return [f"re: q{index:04}" for index in range(count)]


def answered(server, folder, count, **budget):
    return [r.text for r in ask(server.entry(batch=True), questions(count), folder, **budget)]


def sizes(server):
    return [len(server.batches.keys(made)) for made in server.batches.made]


class Killed(BaseException):
    pass


def kill_at(step, server, folder, monkeypatch, count):
    async def dies(*_):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(batch.BatchApi, step, dies)
        with pytest.raises(Killed):
            answered(server, folder, count)


def test_requests_are_split_at_the_limits_and_results_matched_by_id(server, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "MAX_REQUESTS", 10)
    assert answered(server, tmp_path, 25) == texts(25)
    assert sizes(server) == [10, 10, 5]
    assert server.batches.deleted == set(server.batches.files)

    monkeypatch.setattr(batch, "MAX_BYTES", 1000)
    assert answered(server, tmp_path, 35) == texts(35)
    later = [server.batches.files[made["input_file_id"]] for made in server.batches.made[3:]]
    assert len(later) > 2
    assert max(map(len, later)) <= 1000


def test_batches_and_live_calls_share_their_replies(server, tmp_path):
    ask(server.entry(), questions(3), tmp_path)
    assert (answered(server, tmp_path, 5), sizes(server)) == (texts(5), [2])


@pytest.mark.parametrize(("step", "name"), [("start", "of file file-0"), ("state", "batch-0")])
def test_live_calls_are_refused_while_a_batch_holds_them(server, tmp_path, monkeypatch, step, name):
    kill_at(step, server, tmp_path, monkeypatch, 3)
    with pytest.raises(MedswayError, match=f"batch {name} holds 3 of these calls.*`batch: true`"):
        ask(server.entry(), questions(5), tmp_path)
    assert not any(seen.path.endswith("/completions") for seen in server.seen)
    assert ask(server.entry(), [request("another")], tmp_path)[0].text == "re: another"
    answered(server, tmp_path, 3)
    assert [reply.text for reply in ask(server.entry(), questions(5), tmp_path)] == texts(5)
    assert set(Counter(server.prompts).values()) == {1}


@pytest.mark.parametrize("step", ["upload", "state"])
def test_a_batch_that_the_provider_lacks_holds_up_no_live_call(server, tmp_path, monkeypatch, step):
    kill_at(step, server, tmp_path, monkeypatch, 3)
    server.batches.made.clear()
    assert [reply.text for reply in ask(server.entry(), questions(3), tmp_path)] == texts(3)


@pytest.mark.parametrize("step", ["upload", "start", "state", "lines"])
@pytest.mark.parametrize("done", [False, True], ids=["before", "after"])
def test_a_restart_at_any_step_submits_nothing_twice(server, tmp_path, monkeypatch, step, done):
    real = getattr(batch.BatchApi, step)

    async def dies(*args):
        if done:
            await (real(*args) if step != "lines" else anext(real(*args)))
        raise Killed

    async def dies_reading(*args):
        yield await dies(*args)

    with monkeypatch.context() as patch:
        patch.setattr(batch.BatchApi, step, dies_reading if step == "lines" else dies)
        with pytest.raises(Killed):
            answered(server, tmp_path, 6, max_tokens=10**6)
    assert answered(server, tmp_path, 6, max_tokens=10**6) == texts(6)
    assert (sizes(server), spent(tmp_path).tokens) == ([6], 6 * 15)


def test_a_batch_whose_creation_seemed_to_fail_is_found_on_a_later_page(server, tmp_path):
    def on_create(made):
        server.batches.made += [{"id": f"other-{n}", "input_file_id": "theirs"} for n in range(2)]
        return error(504, "gateway timeout")

    server.batches.on_create = on_create
    assert answered(server, tmp_path, 3) == texts(3)
    assert len(server.batches.made) == 1 + 2


def test_a_changed_plan_takes_its_part_of_a_batch_and_leaves_the_rest(
    server, tmp_path, monkeypatch
):
    kill_at("state", server, tmp_path, monkeypatch, 6)
    assert answered(server, tmp_path, 2) == texts(2)
    assert (answered(server, tmp_path, 8), sizes(server)) == (texts(8), [6, 2])


def test_a_batch_is_polled_until_it_ends(server, tmp_path):
    handle, polls = server.batches.handle, []

    def run_at_the_third_poll(request):
        polls.extend([request] * request.path.endswith("/batch-0"))
        server.batches.running = len(polls) >= 3
        return handle(request)

    server.batches.handle = run_at_the_third_poll
    assert answered(server, tmp_path, 2) == texts(2)
    assert len(polls) >= 3


def test_only_the_failed_and_expired_part_is_submitted_again(server, tmp_path):
    def respond(body):
        prompt = prompt_of(body)
        if prompt == "q0000":
            return error(400, "no", code="content_filter")
        first = server.prompts.count(prompt) == 1
        return (
            error(500, "oops") if prompt == "q0001" or (prompt == "q0002" and first) else echo(body)
        )

    server.respond, server.batches.expires_after = respond, 7
    replies = ask(server.entry(batch=True), questions(10), tmp_path)
    assert [reply.finish for reply in replies] == ["filtered", "failed", *["stop"] * 8]
    calls = Counter(server.prompts)
    assert {calls[f"q{index:04}"] for index in (0, *range(3, 10))} == {1}


def test_a_parameter_refused_in_a_batch_is_a_recorded_change(server, tmp_path):
    refusal = "Unsupported value: 'temperature'"
    server.respond = lambda body: error(400, refusal) if "temperature" in body else echo(body)
    replies = ask(server.entry(batch=True), questions(3), tmp_path)
    assert {reply.changes for reply in replies} == {("temperature refused: left out",)}


def test_a_call_that_never_ran_fails_with_the_provider_s_cause(server, tmp_path):
    server.batches.expires_after = 1
    replies = ask(server.entry(batch=True, retries=0), questions(2), tmp_path)
    assert sorted(reply.error for reply in replies) == ["", "batch batch-0: Too late"]


@pytest.mark.parametrize("way", ["fails", "fails with empty files", "is refused"])
def test_a_full_queue_is_met_with_smaller_batches_in_turn(server, tmp_path, way):
    """The last two are in Azure's batch guide."""

    def on_create(made):
        queued = [m for m in server.batches.made if m["status"] == "in_progress"]
        if sum(len(server.batches.keys(m)) for m in queued) > 5:
            made |= {"status": "failed", "errors": {"data": [{"code": "token_limit_exceeded"}]}}
            if way == "fails with empty files":
                made |= {name: server.batches.store(b"") for name in RESULT_FILES}
            if way == "is refused":
                return error(400, "The queue is full", code="token_limit_exceeded")
        return None

    server.batches.on_create = on_create
    assert answered(server, tmp_path, 16) == texts(16)
    assert sizes(server) == [16, 8, 4, 4, 4, 4]


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ({"status": "failed", "errors": {"data": [{"message": "No such model"}]}}, "No such model"),
        ({"status": "cancelled"}, "was cancelled"),
        ({"status": "Canceled"}, "was cancelled"),
    ],
)
def test_a_failed_or_cancelled_batch_stops_with_the_cause(server, tmp_path, ending, message):
    server.batches.on_create = lambda made: made.update(ending)
    with pytest.raises(MedswayError, match=message):
        answered(server, tmp_path, 3, max_tokens=10**6)
    assert (sizes(server), spent(tmp_path).tokens) == ([3], 0)
    server.batches.on_create = lambda made: None
    assert answered(server, tmp_path, 3) == texts(3)


@pytest.mark.parametrize(
    ("path", "version", "url"),
    [("", "2024-10-21", "/chat/completions"), ("/openai/v1", None, "/v1/chat/completions")],
)
def test_azure_batches_follow_its_guide(server, tmp_path, monkeypatch, path, version, url):
    monkeypatch.setitem(endpoint._PROVIDERS, "127.0.0.1", "azure")
    monkeypatch.setenv("OPENAI_API_KEY", "some-key-value")
    base_url = server.url.removesuffix("/v1") + path
    entry = server.entry(batch=True, base_url=base_url, api_version=version)
    assert ask(entry, questions(1), tmp_path)[0].text == "re: q0000"
    (made,) = server.batches.made
    line = json.loads(server.batches.files[made["input_file_id"]])
    assert (made["endpoint"], line["url"], line["body"]["model"]) == ("/chat/completions", url, "m")
    assert all(seen.path.startswith(path or "/openai") for seen in server.seen)
    assert {seen.query.get("api-version") for seen in server.seen} == {version}


def test_no_batch_is_larger_than_the_budget_allows(server, tmp_path):
    server.respond = lambda body: echo(body, usage=(10, 256))
    with pytest.raises(MedswayError, match=r"budget.max_tokens"):
        answered(server, tmp_path, 50, max_tokens=3000)
    assert 2000 < spent(tmp_path).tokens == 266 * sum(sizes(server)) <= 3000
