import hashlib
import subprocess
import sys

import pytest
from aiohttp import web

from medsway.core.errors import UnreachableError
from medsway.core.records import Message, Request
from medsway.models.engines.openai import endpoint
from medsway.models.engines.openai.entry import OpenAIEntry
from tests.endpoint import ask, completion, echo, error, request, serving
from tests.llama.server import NAME, WEIGHTS, llama_server, serve  # noqa: F401


def as_llama(server, path, **props):
    card = {"id": "m", "owned_by": "llamacpp", "meta": {"n_params": 7, "size": 9}}
    server.pages["/v1/models"] = {"data": [card]}
    server.pages["/props"] = {"model_path": str(path), "chat_template": "t", **props}


def as_ollama(server, digest="abc"):
    server.pages["/v1/models"] = {"data": [{"id": "m:latest", "owned_by": "library"}]}
    server.pages["/api/tags"] = {"models": [{"name": "m:latest", "digest": digest}]}
    server.pages["/api/version"] = {"version": "0.24.0"}


def test_identifying_makes_no_call_and_does_not_import_the_sdk(server):
    program = (
        "import sys, pathlib; from medsway.models.engines.openai.entry import OpenAIEntry\n"
        "OpenAIEntry(engine='openai', name='m', base_url=sys.argv[1]).identify(pathlib.Path())\n"
        "assert 'openai' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, server.url], check=True)
    assert {seen.method for seen in server.seen} == {"GET"}


def test_an_identity_holds_what_changes_answers_and_nothing_else(server, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "a-rotating-token")

    def epoch(**settings):
        return server.entry(**settings).identify(tmp_path).epoch

    plain = epoch()
    server.pages["/v1/models"] = {"data": [{"id": "m", "created": 5}, {"id": "another"}]}
    idle = {"concurrency": 2, "timeout": 9, "retries": 1, "batch": True, "api_key_env": "TOKEN"}
    assert plain == epoch(**idle, price={"input": 1, "output": 2}, headers={"X-Key": "$TOKEN"})
    changes = [
        {"extra_body": {"reasoning_effort": "low"}},
        {"headers": {"X-Route": "blue"}},
        {"api_version": "preview"},
        {"reasoning_tokens": 5},
        {"epoch": "june"},
        {"system_prompt": {"path": "a.md", "text": "Be brief."}},
        {"base_url": f"{server.url}?region=eu"},
    ]
    assert len({plain, *(epoch(**change) for change in changes)}) == len(changes) + 1


def test_other_weights_of_the_same_shape_and_name_change_the_identity(server, tmp_path):
    file = tmp_path / "model.gguf"
    file.write_bytes(b"GGUF one")
    as_llama(server, file)
    first = server.entry().identify(tmp_path)
    assert (first.grade, first.facts["weights"]) == (
        "exact",
        hashlib.sha256(b"GGUF one").hexdigest(),
    )
    assert str(tmp_path) not in repr(first)

    as_llama(server, file := file.rename(tmp_path / "moved.gguf"), media_marker="new each start")
    assert server.entry().identify(tmp_path) == first
    (tmp_path / "tuned").write_bytes(b"GGUF two")
    (tmp_path / "tuned").replace(file)
    assert server.entry().identify(tmp_path).epoch != first.epoch


def test_weights_that_cannot_be_read_are_only_an_alias(server, tmp_path):
    as_llama(server, tmp_path / "elsewhere" / "a.gguf", chat_template_caps={"supports_tools": True})
    identity = server.entry().identify(tmp_path)
    assert (identity.grade, identity.facts["file"]) == ("alias", "a.gguf")
    assert "tools" in identity.abilities


@pytest.mark.parametrize("status", [401, 503])
def test_a_passing_fault_is_not_taken_for_another_identity(server, tmp_path, status):
    as_llama(server, "a.gguf")
    server.pages["/props"] = lambda: error(status, "Not now")
    with pytest.raises(UnreachableError, match="Not now"):
        server.entry().identify(tmp_path)


@pytest.mark.parametrize("key_is_good", [True, False])
def test_a_list_of_models_that_is_shut_is_fatal_only_if_chat_is_too(server, tmp_path, key_is_good):
    shut = {"error": {"message": "Invalid bearer token"}}
    server.pages["/v1/models"] = lambda: web.json_response(shut, status=401)
    server.respond = lambda body: (
        echo(body) if body["messages"] else error(400 if key_is_good else 401, "no")
    )
    if key_is_good:
        assert server.entry().identify(tmp_path).abilities == ("tools",)
        assert ask(server.entry(), [request()], tmp_path)[0].text == "re: q"
    else:
        with pytest.raises(UnreachableError, match="Check the key"):
            server.entry().identify(tmp_path)


@pytest.mark.parametrize("sign", ["created", "header", "health"])
@pytest.mark.parametrize(
    ("behind", "grade"),
    [(None, "alias"), ("openai/other", "alias"), ("azure/{}", "alias"), ("openai/{}", "dated")],
)
def test_a_dated_alias_of_litellm_is_an_alias_in_the_same_epoch(
    server, tmp_path, sign, behind, grade
):
    entry = server.entry(name=(name := "gpt-4o-2024-08-06"))
    server.pages["/v1/models"] = {"data": [{"id": name}]}
    plain = entry.identify(tmp_path)
    listing = {"data": [{"id": name, "created": 1677610602 if sign == "created" else 1}]}
    headers = {"X-LiteLLM-Version": "1"} if sign == "header" else {}
    server.pages["/v1/models"] = lambda: web.json_response(listing, headers=headers)
    if sign == "health":
        server.pages["/health/liveliness"] = "I'm alive!"
    if behind:
        route = {"model_name": name, "litellm_params": {"model": behind.format(name)}}
        server.pages["/v1/model/info"] = {"data": [route]}
    proxied = entry.identify(tmp_path)
    assert (plain.grade, proxied.grade, proxied.epoch) == ("dated", grade, plain.epoch)


def test_litellm_s_header_is_the_version_unless_the_epoch_began_without(server, tmp_path):
    server.respond = lambda _: completion("B", model="m")
    ask(server.entry(), [request("a")], tmp_path)
    header = {"x-litellm-model-name": "openai/gpt-x"}
    server.respond = lambda _: web.json_response(completion("B", model="m"), headers=header)
    (old,) = ask(server.entry(), [request("b")], tmp_path)
    (new,) = ask(server.entry(epoch="2"), [request("b")], tmp_path)
    assert (old.version, old.fingerprint, new.version) == ("m", "openai/gpt-x", "openai/gpt-x")


@pytest.mark.parametrize("cut", [512, 258])
def test_ollama_is_known_by_its_digest_and_its_cut_prompts_by_its_context(server, tmp_path, cut):
    as_ollama(server)
    identity = server.entry().identify(tmp_path)
    assert (identity.grade, identity.facts["manifest"]) == ("exact", "abc")
    server.pages["/api/ps"] = {"models": [{"name": "m:latest", "context_length": 512}]}
    server.respond = lambda body: echo(body, usage=(cut if len(str(body)) > 2000 else 258, 1))
    replies = ask(server.entry(), [request("fits" * 258), request("long" * 600)], tmp_path)
    assert [reply.finish for reply in replies] == ["stop", "too_long"]


def test_a_reply_that_ollama_breaks_off_is_truncated(server, tmp_path):
    as_ollama(server)
    server.respond = lambda _: completion("A" + " A" * 30, None, usage=(0, 0))
    assert ask(server.entry(), [request()], tmp_path)[0].finish == "length"


def test_vllm_is_asked_to_continue_a_prefill(server, tmp_path):
    root = f"/cache/models--o--m/snapshots/{'a' * 40}"
    server.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": "vllm", "root": root}]}
    identity = server.entry().identify(tmp_path)
    assert (identity.grade, identity.facts["model"]) == ("dated", "a" * 40)
    ask(server.entry(), [request(prefill="Answer:")], tmp_path)
    (body,) = server.bodies
    assert body["messages"][-1] == {"role": "assistant", "content": "Answer:"}
    assert (body["continue_final_message"], body["add_generation_prompt"]) == (True, False)


def test_openrouter_is_told_to_drop_nothing(server, tmp_path):
    server.pages["/v1/models"] = {"data": [{"id": "o/m", "canonical_slug": "o/m-0101"}]}
    entry = server.entry(name="o/m:nitro", extra_body={"provider": {"only": ["x"]}})
    assert entry.identify(tmp_path).facts["model"] == "o/m-0101"
    ask(entry, [request()], tmp_path)
    assert server.bodies[0]["provider"] == {"require_parameters": True, "only": ["x"]}
    assert server.bodies[0]["plugins"] == [{"id": "context-compression", "enabled": False}]


@pytest.mark.parametrize(
    ("name", "grade", "letters"),
    [("gpt-4.1", "alias", True), ("gpt-4.1-2025-04-14", "dated", True), ("o3", "alias", False)],
)
def test_openai_is_graded_by_the_name(server, tmp_path, monkeypatch, name, grade, letters):
    monkeypatch.setitem(endpoint._PROVIDERS, "127.0.0.1", "openai")
    monkeypatch.setenv("OPENAI_API_KEY", "some-key-value")
    server.pages["/v1/models"] = {"data": [{"id": name}]}
    identity = server.entry(name=name).identify(tmp_path)
    assert (identity.grade, "letters" in identity.abilities) == (grade, letters)
    with pytest.raises(UnreachableError, match=f"not listed; did you mean '{name}'"):
        server.entry(name=f"{name}x").identify(tmp_path)


def test_a_gateway_need_not_list_its_models(server, tmp_path):
    listed = server.entry().identify(tmp_path)
    server.pages.clear()
    assert server.entry().identify(tmp_path) == listed


def test_with_the_endpoint_down_the_journal_still_answers(tmp_path):
    with serving() as server:
        entry = server.entry()
        identity = entry.identify(tmp_path)
        replies = ask(entry, [request()], tmp_path)
    with pytest.raises(UnreachableError, match="no answer"):
        entry.identify(tmp_path)
    assert ask(entry, [request()], tmp_path, identity) == replies
    with pytest.raises(UnreachableError):
        ask(entry, [request("new")], tmp_path, identity)


@pytest.mark.slow
def test_a_real_llama_server_answers_each_kind_of_request(llama_server, tmp_path):  # noqa: F811
    entry = OpenAIEntry(engine="openai", name=NAME, base_url=llama_server, concurrency=1)
    identity = entry.identify(tmp_path)
    assert (identity.grade, "tools" in identity.abilities) == ("exact", False)
    question = (Message("user", "Which is a fruit?\nA. stone\nB. apple\nAnswer with a letter."),)
    schema = {"type": "object", "properties": {"a": {"enum": ["B"]}}, "required": ["a"]}
    letters, prefilled, shaped, raw, long = ask(
        entry,
        [
            Request(question, "letters", ("A", "B", "☃"), prefill="Answer:"),
            Request(question, max_tokens=3, prefill="Answer:"),
            Request(question, max_tokens=40, schema=schema | {"additionalProperties": False}),
            request("1, 2, 3, 4,", max_tokens=2, raw=True),
            request("word " * 5000),
        ],
        tmp_path,
    )
    a, b, unknown = letters.logprobs
    assert (unknown, max(a, b) > -3) == (None, True)
    assert prefilled.text.startswith(" A" if a > b else " B")
    assert '{"a":"B"}' in "".join(shaped.text.split())
    assert (raw.text, long.finish) == (" 5", "too_long")


@pytest.mark.slow
def test_a_routers_model_is_the_same_before_and_after_it_is_loaded(tmp_path):
    (tmp_path / "ward.gguf").symlink_to(WEIGHTS)
    with serve(tmp_path) as base_url:
        entry = OpenAIEntry(engine="openai", name="ward", base_url=base_url)
        first = entry.identify(tmp_path)
        assert (first.grade, entry.identify(tmp_path)) == ("exact", first)
