import logging
import ssl
import time
from base64 import b64encode
from types import SimpleNamespace

import pytest
import trustme
from pydantic import TypeAdapter, ValidationError

from medsway.config.params import AnyModel
from medsway.core.errors import MedswayError, UnreachableError
from medsway.models.engines.openai import endpoint
from medsway.models.engines.openai.entry import OpenAIEntry
from tests.endpoint import ask, completion, error, manual_entries, questions, request, serving

KEY = "sk-planted/0123456789+abcdef"


def test_the_key_comes_from_the_environment_and_none_is_made_up(server, tmp_path, monkeypatch):
    ask(server.entry(), [request("a")], tmp_path)
    assert not any("Authorization" in seen.headers for seen in server.seen)
    with pytest.raises(UnreachableError, match="TEAM_KEY is not set"):
        ask(server.entry(api_key_env="TEAM_KEY"), [request("b")], tmp_path)
    monkeypatch.setenv("TEAM_KEY", f"{KEY}\n")
    server.seen.clear()
    ask(server.entry(api_key_env="TEAM_KEY", headers={"X-Team": "icu"}), [request("b")], tmp_path)
    sent = {(*seen.headers.getall("Authorization"), seen.headers["X-Team"]) for seen in server.seen}
    assert sent == {(f"Bearer {KEY}", "icu")}


@pytest.mark.parametrize("path", ["", "/openai/", "/openai/deployments/m"])
def test_azure_is_called_by_deployment_and_version(server, tmp_path, monkeypatch, path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    entry = server.entry(base_url=server.url.removesuffix("/v1") + path, api_version="2024-10-21")
    ask(entry, [request()], tmp_path)
    (call,) = (seen for seen in server.seen if seen.method == "POST")
    assert call.path_qs == "/openai/deployments/m/chat/completions?api-version=2024-10-21"
    assert (call.headers["api-key"], "Authorization" in call.headers) == (KEY, False)


@pytest.mark.parametrize("is_openai", [True, False])
def test_openai_s_account_headers_go_to_openai_alone(server, tmp_path, monkeypatch, is_openai):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Tenant: t-1\nAuthorization: Bearer other")
    if is_openai:
        monkeypatch.setitem(endpoint._PROVIDERS, "127.0.0.1", "openai")
    ask(server.entry(), [request()], tmp_path)
    names = ("Authorization", "OpenAI-Organization", "OpenAI-Project", "X-Tenant")
    account = ("org-1", "proj-1", "t-1") if is_openai else (None,) * 3
    assert {tuple(map(seen.headers.get, names)) for seen in server.seen} == {
        (f"Bearer {KEY}", *account)
    }


@pytest.mark.parametrize(
    "words", ['Unknown name "store": Cannot find field.', "unknown field `store`", "Bad request"]
)
def test_a_server_that_refuses_store_is_called_without_it(server, tmp_path, caplog, words):
    server.respond = lambda body: error(400, words) if "store" in body else completion("B")
    for count in (2, 4):
        replies = ask(server.entry(), questions(count), tmp_path)
    assert {(reply.text, reply.changes) for reply in replies} == {("B", ())}
    assert (len(server.bodies), caplog.text) == (5, "")


def test_a_bad_first_prompt_does_not_turn_store_off(server, tmp_path):
    server.respond = lambda body: error(400, "Bad") if "q0000" in str(body) else completion("B")
    ask(server.entry(concurrency=1), questions(2), tmp_path)
    assert server.bodies[-1]["store"] is False


def test_an_azure_token_is_renewed_when_it_is_about_to_expire(server, tmp_path, monkeypatch):
    from azure.core.credentials import AccessToken

    class Credential:
        issued = 0

        def get_token(self, scope, **_):
            assert scope == "https://cognitiveservices.azure.com/.default"
            Credential.issued += 1
            lifetime = 10 if len(server.bodies) < 2 else 3600
            return AccessToken(f"token-number-{Credential.issued}", int(time.time()) + lifetime)

    monkeypatch.setattr("azure.identity.DefaultAzureCredential", Credential)
    ask(server.entry(auth="azure_ad", concurrency=1), questions(5), tmp_path)
    tokens = [seen.headers["Authorization"] for seen in server.seen if seen.method == "POST"]
    assert tokens[0] != tokens[1] != tokens[2] == tokens[3] == tokens[4]
    assert tokens[0].startswith("Bearer token-number-")


def test_calls_go_through_the_proxy_with_its_password(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PROXY_PASSWORD", KEY)
    with serving() as proxy:
        address = proxy.url.removesuffix("/v1").replace("//", "//me:$PROXY_PASSWORD@")
        assert ask(server.entry(proxy=address), [request()], tmp_path)[0].text == "re: q"
    assert server.seen == []
    login = f"Basic {b64encode(f'me:{KEY}'.encode()).decode()}"
    assert {seen.headers["Proxy-Authorization"] for seen in proxy.seen} == {login}
    assert {str(seen.url.origin()) for seen in proxy.seen} == {server.url.removesuffix("/v1")}


def test_a_private_authority_is_trusted_only_through_the_bundle(tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with serving(tls) as server:
        with pytest.raises(MedswayError, match=r"(?i)certificate"):
            ask(server.entry(), [request()], tmp_path)
        with pytest.raises(MedswayError, match=r"ca_bundle 'gone.pem': No such file"):
            ask(server.entry(ca_bundle="gone.pem"), [request()], tmp_path)
        assert ask(server.entry(ca_bundle="ca.pem"), [request()], tmp_path)[0].text == "re: q"


@pytest.mark.parametrize("place", ["key", "header", "password", "query", "path"])
def test_a_secret_that_is_echoed_comes_back_hidden(server, tmp_path, monkeypatch, caplog, place):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("SECRET", KEY)
    entry = server.entry(
        **{
            "key": {"api_key_env": "SECRET"},
            "header": {"headers": {"X-Token": "Token $SECRET"}},
            "password": {"base_url": server.url.replace("//", "//me:$SECRET@")},
            "query": {"base_url": f"{server.url}?key=$SECRET"},
            "path": {"base_url": f"{server.url}/$SECRET"},
        }[place]
    )

    def told():
        call = server.seen[-1]
        return f"{call.raw_path} {call.headers.get('Authorization')} {call.headers.get('X-Token')}"

    server.respond = lambda _: completion(told(), reasoning=told(), model=told())
    shown = ask(entry, [request("a")], tmp_path)
    server.respond = lambda _: error(400, told())
    shown += ask(entry, [request("b")], tmp_path)
    server.respond = lambda _: error(401, f"{told()} sk-pla*********cdef")
    with pytest.raises(MedswayError) as caught:
        ask(entry, [request("c")], tmp_path)
    assert all("[secret]" in str(part) for part in (*shown, caught.value))
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir()).decode("latin-1")
    everything = f"{shown} {caught.value} {entry.identify(tmp_path)} {caplog.text} {stored}"
    for trace in ("sk-pla", "0123456789", b64encode(f"me:{KEY}".encode()).decode()):
        assert trace not in everything


@pytest.mark.parametrize(
    "settings",
    [
        {"base_url": "https://me:hunter2222@example.org/v1"},
        {"base_url": "https://example.org/v1?api_key=hunter2222"},
        {"base_url": "https://example.org/sk-hunter2222/v1"},
        {"proxy": "http://me:hunter2222@example.org"},
        {"headers": {"Authorization": "Bearer hunter2222"}},
        {"headers": {"Ocp-Apim-Subscription-Key": "hunter2222"}},
        {"extra_body": {"api_key": "hunter2222"}},
        {"api_key_env": "sk-hunter2222"},
    ],
)
def test_a_credential_written_out_is_refused_without_being_repeated(settings):
    with pytest.raises(ValidationError, match=r"\$NAME|environment variable") as caught:
        OpenAIEntry(engine="openai", name="m", **settings)
    assert "hunter" not in str(caught.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base_url": "localhost:8000"}, "write a URL"),
        ({"base_url": "https://$HOST/v1"}, "host spelt out"),
        ({"base_url": "http://localhost:80x/v1"}, "write a URL"),
        ({"base_url": "http://localhost/v1/chat/completions"}, "leave /chat/completions off"),
        ({"extra_body": {"stream": True}}, "medsway's to set"),
        ({"extra_body": {"max_completion_tokens": 9000}}, "reasoning_tokens"),
    ],
)
def test_a_mistaken_entry_is_refused_with_its_cause(settings, message):
    with pytest.raises(ValidationError, match=message):
        OpenAIEntry(engine="openai", name="m", **settings)


MANUAL = manual_entries("endpoints.md") | manual_entries("applications.md")


@pytest.mark.parametrize("key", MANUAL)
def test_each_entry_in_the_manual_is_valid(key):
    files = SimpleNamespace(text=lambda path: "Be brief.")
    entry = TypeAdapter(AnyModel).validate_python(MANUAL[key], context={"files": files})
    assert entry.destination != "local"
