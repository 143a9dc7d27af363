"""Identifies an endpoint, with requests that cost nothing.

A changed identity pays for every call again. So a fact is included only if it affects the answers
and is stable. `created`, which llama.cpp and vLLM fill from the clock, never is.
"""

import logging
import re
import time
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import httpx2

from medsway.core.errors import MedswayError, UnreachableError, nearest
from medsway.core.records import Ability, Grade, Identity, digest
from medsway.models.engines.openai.endpoint import OpenAIEndpoint
from medsway.models.engines.openai.gguf import weights_hash
from medsway.models.engines.openai.settings import USUAL_ABILITIES, OpenAISettings
from medsway.models.network.entry import DATED_NAME, as_fact
from medsway.models.network.responses import (
    LARGEST_BODY,
    NO_RESPONSE,
    Response,
    dig,
    dig_list,
    parse,
    too_large,
)

ATTEMPTS = 5
SILENCE_SECONDS = 10.0
"""Seconds after which a silent endpoint counts as down."""

_LITELLM_CREATED = 1677610602
"""The date that LiteLLM gives every model."""
_NOT_THE_MODEL = ("generation_prompt", "lora", "stream", "timings_per_token")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Profile:
    server: str
    grade: Grade = "alias"
    facts: dict[str, Any] = field(default_factory=dict)
    abilities: tuple[Ability, ...] = USUAL_ABILITIES
    hashed_grade: Grade | None = None


def describe(entry: OpenAISettings, root: Path) -> Identity:
    try:
        endpoint = OpenAIEndpoint(entry, root)
        headers = endpoint.headers()
    except MedswayError as error:
        # Someone without the keys can still rebuild the tables from the stored replies.
        raise UnreachableError(f"'{entry.name}' at {entry.destination}: {error}") from None
    with httpx2.Client(
        headers=headers,
        proxy=endpoint.proxy,
        verify=endpoint.verify,
        timeout=min(entry.timeout, SILENCE_SECONDS),
        trust_env=False,
    ) as http:
        profile = _Inspector(endpoint, http, root).profile()
    reported = {"server": profile.server, **profile.facts}
    facts = {
        name: endpoint.secrets.redact(as_fact(value)) for name, value in reported.items() if value
    }
    facts |= entry.facts(api_version=entry.api_version, extra_body=entry.extra_body)
    return Identity(
        "openai",
        entry.destination,
        entry.name,
        profile.grade,
        facts,
        abilities=_abilities(entry, profile),
        hashed_grade=profile.hashed_grade,
    )


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def _abilities(entry: OpenAISettings, profile: _Profile) -> tuple[Ability, ...]:
    if entry.abilities is not None:
        return tuple(sorted(set(entry.abilities)))
    # A model that thinks first has no answer in its first token.
    lacking = {"letters"} if entry.reasoning_tokens else set()
    return tuple(sorted(set(profile.abilities) - lacking))


class _Inspector:
    def __init__(self, endpoint: OpenAIEndpoint, http: httpx2.Client, root: Path) -> None:
        self._root = root
        self._endpoint = endpoint
        self._http = http
        self._name = endpoint.entry.name

    def profile(self) -> _Profile:
        listing = self._send(self._endpoint.url("/models"))
        if _wants_a_key(listing) and not self._endpoint.provider and self._takes_the_key():
            # Anthropic's list wants the key in another header, and its chat route ignores schemas.
            return self._other(listing, {}, ignores_schemas=True)
        cards = self._cards(listing)
        owners = {str(dig(card, "owned_by")) for card in cards.values()}
        provider = self._endpoint.provider
        if provider == "azure":
            # Azure lists base models, not deployments, and a deployment can upgrade itself.
            return _Profile(provider)
        if provider == "openai":
            return self._openai(cards)
        if provider == "openrouter" or any(dig(card, "canonical_slug") for card in cards.values()):
            return self._openrouter(cards)
        if owners == {"llamacpp"}:
            return self._llama(cards)
        if owners == {"vllm"}:
            return self._vllm(cards)
        if cards and all(":" in name for name in cards) and (ollama := self._ollama()):
            return ollama
        if cards and not {self._name, f"models/{self._name}"} & set(cards):
            # A gateway may serve more than it lists, so the first call decides.
            _warn_once(self._unlisted(cards))
        return self._other(listing, cards)

    def _cards(self, listing: Response) -> dict[str, Any]:
        return {str(dig(card, "id")): card for card in dig_list(self._body(listing), "data")}

    def _takes_the_key(self) -> bool:
        """Whether the chat route accepts the key.

        An empty call is free, and fails after that check.
        """
        body = {"model": self._name, "messages": []}
        response = self._send(self._endpoint.url("/chat/completions"), body)
        return response.status not in (401, 403, 407)

    def _other(
        self, listing: Response, cards: dict[str, Any], ignores_schemas: bool = False
    ) -> _Profile:
        profile = _Profile("other", self._grade_of_name())
        if ignores_schemas or self._endpoint.host == "api.anthropic.com":
            return replace(profile, abilities=("tools",))
        if profile.grade == "dated" and self._is_litellm(listing, cards) and not self._is_pinned():
            return replace(profile, grade="alias", hashed_grade="dated")
        return profile

    def _is_litellm(self, listing: Response, cards: dict[str, Any]) -> bool:
        return (
            {str(dig(card, "created")) for card in cards.values()} == {str(_LITELLM_CREATED)}
            or any(header.startswith("x-litellm-") for header in listing.headers)
            or self._send_once(self._endpoint.native_url("/health/liveliness")).body == "I'm alive!"
        )

    def _is_pinned(self) -> bool:
        """Whether LiteLLM shows that every deployment behind the name is the model of that name."""
        routes = dig_list(self._send_once(self._endpoint.url("/model/info")).body, "data")
        behind = [
            str(dig(route, "litellm_params", "model"))
            for route in routes
            if dig(route, "model_name") == self._name
        ]
        # After `azure/` comes a deployment's name, which is an alias itself.
        return bool(behind) and all(
            _last_part(model) == _last_part(self._name) and not model.startswith("azure")
            for model in behind
        )

    def _openai(self, cards: dict[str, Any]) -> _Profile:
        if cards:  # A restricted key may call models but not list them.
            self._card(cards, self._name)
        classic = self._name.removeprefix("ft:").startswith(("gpt-4", "gpt-3.5"))
        letters: tuple[Ability, ...] = ("letters",) if classic else ()
        return _Profile("openai", self._grade_of_name(), abilities=(*letters, "schema", "tools"))

    def _openrouter(self, cards: dict[str, Any]) -> _Profile:
        card = self._card(cards, self._name, self._name.partition(":")[0])
        return _Profile("openrouter", self._grade_of_name(), {"model": dig(card, "canonical_slug")})

    def _llama(self, cards: dict[str, Any]) -> _Profile:
        # With one model loaded, llama-server answers to any name.
        card = self._card(cards, self._name, *(cards if len(cards) == 1 else ()))
        props = self._native("/props", model=self._name)
        if dig(card, "meta") is None:
            # A router lists a model's sizes only while it is loaded, which asking has just done.
            listing = self._send(self._endpoint.url("/models"))
            card = self._cards(listing).get(str(dig(card, "id")), card)
        path = str(dig(props, "model_path") or "")
        weights = weights_hash(path, self._root) if path and self._endpoint.on_this_machine else ""
        defaults = dig(props, "default_generation_settings", "params") or {}
        adapters = dig_list(self._native("/lora-adapters", model=self._name))
        facts = {
            "weights": weights,
            "file": "" if weights else _last_part(path or dig(card, "id")),
            "parameters": dig(card, "meta", "n_params"),
            "bytes": dig(card, "meta", "size"),
            "adapters": [f"{_last_part(dig(one, 'path'))}*{dig(one, 'scale')}" for one in adapters],
            "chat_template": digest(as_fact(dig(props, "chat_template"))),
            "generation_defaults": digest(
                as_fact({name: defaults[name] for name in defaults if name not in _NOT_THE_MODEL})
            ),
            "server_version": dig(props, "build_info"),
        }
        # If the template has no place for tools, the server drops them without a word.
        has_tools = dig(props, "chat_template_caps", "supports_tools")
        tools: tuple[Ability, ...] = ("tools",) if has_tools else ()
        grade: Grade = "exact" if weights and not adapters else "alias"
        return _Profile("llama.cpp", grade, facts, ("letters", "prefill", "raw", "schema", *tools))

    def _vllm(self, cards: dict[str, Any]) -> _Profile:
        card = self._card(cards, self._name)
        source = str(dig(card, "root") or "")
        commit = re.search(r"/snapshots/([0-9a-f]{40})", source)
        facts = {
            "model": _last_part(source) if source.startswith(("/", ".")) else source,
            "parent": dig(card, "parent"),
            "server_version": dig(self._native("/version"), "version"),
        }
        abilities: tuple[Ability, ...] = ("letters", "prefill", "raw", "schema", "tools")
        return _Profile("vllm", "dated" if commit else "alias", facts, abilities)

    def _ollama(self) -> _Profile | None:
        tags = {str(dig(tag, "name")): tag for tag in dig_list(self._native("/api/tags"), "models")}
        if not tags:
            return None
        tag = self._card(tags, self._name, f"{self._name}:latest")
        version = str(dig(self._native("/api/version"), "version"))
        facts = {
            "manifest": dig(tag, "digest"),
            "precision": dig(tag, "details", "quantization_level"),
            "server_version": version,
        }
        recent = [int(part) for part in re.findall(r"\d+", version)[:3]] >= [0, 12, 11]
        letters: tuple[Ability, ...] = ("letters",) if recent else ()
        # A cloud model's manifest only points at weights that are elsewhere.
        grade: Grade = "alias" if dig(tag, "remote_host") else "exact"
        return _Profile("ollama", grade, facts, (*letters, "schema", "tools"))

    def _grade_of_name(self) -> Grade:
        return "dated" if DATED_NAME.search(self._name) else "alias"

    def _card(self, cards: dict[str, Any], *names: str) -> Any:
        """The listing of the first of these names that the server lists."""
        for name in names:
            if name in cards:
                return cards[name]
        raise UnreachableError(self._unlisted(cards))

    def _unlisted(self, cards: dict[str, Any]) -> str:
        return self._endpoint.explain(f"the model is not listed; {nearest(self._name, cards)}")

    def _native(self, path: str, **query: str) -> Any:
        return self._body(self._send(self._endpoint.native_url(path, **query)))

    def _body(self, response: Response) -> Any:
        """The body, or None if the path is absent or forbidden. Raises if the key is refused."""
        if _wants_a_key(response):
            raise UnreachableError(self._endpoint.explain(response.cause, "Check the key."))
        return response.body if response.ok else None

    def _send(self, url: str, body: Any = None) -> Response:
        """The response, after retries: a passing fault must not look like a new identity."""
        deadline = time.monotonic() + SILENCE_SECONDS
        for attempt in range(ATTEMPTS):
            time.sleep(0.05 * attempt)
            response = self._send_once(url, body)
            # A server may well crash on a call that is malformed on purpose.
            if not response.transient or (body and response.status == 500):
                return response
            if time.monotonic() > deadline:
                break
        raise UnreachableError(self._endpoint.explain(response.cause))

    def _send_once(self, url: str, body: Any = None) -> Response:
        content = bytearray()
        try:
            with self._http.stream("POST" if body else "GET", url, json=body) as got:
                for chunk in got.iter_bytes():
                    content += chunk
                    if len(content) > LARGEST_BODY:
                        raise UnreachableError(self._endpoint.explain(too_large().cause))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            return Response(NO_RESPONSE, f"no answer ({str(error) or type(error).__name__})")
        answer = parse(bytes(content))
        is_json = "json" in got.headers.get("content-type", "")
        if got.is_success and is_json and isinstance(answer, str) and content[:1] != b'"':
            return Response(NO_RESPONSE, "the answer was cut short")
        return Response(got.status_code, answer, got.headers)


def _wants_a_key(response: Response) -> bool:
    return response.status in (401, 407) and "scope" not in response.cause


def _last_part(path: Any) -> str:
    """A file's name without the folders of the machine that holds it."""
    return re.split(r"[/\\]", str(path).rstrip("/\\"))[-1]
