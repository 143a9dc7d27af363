"""Calls Claude. The SDK signs and routes each call, and the shared loop does the retrying."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import parse_qsl

import httpx2
from anthropic import AsyncAnthropic, AsyncAnthropicBedrock, AsyncAnthropicVertex, omit

from medsway.core.errors import MedswayError, first_line
from medsway.core.records import Reply, Request
from medsway.models.base import Ledger
from medsway.models.engines.claude.messages import LONGEST_UNSTREAMED, body_for, read_message
from medsway.models.engines.claude.settings import OWN_HOST, ClaudeSettings
from medsway.models.engines.claude.stream import bedrock_stream, message_of
from medsway.models.network.diagnosis import Fault, diagnose
from medsway.models.network.endpoint import WebEndpoint
from medsway.models.network.live import Attempt, LiveEngine
from medsway.models.network.refusals import RefusalLearner
from medsway.models.network.responses import Response, dig
from medsway.models.network.secrets import headers_in_environment
from medsway.models.network.streams import Stream, read_body
from medsway.models.network.transport import http_client, response_of

Sdk: TypeAlias = AsyncAnthropic | AsyncAnthropicBedrock | AsyncAnthropicVertex

API_VERSIONS = {
    "anthropic": "2023-06-01",
    "bedrock": "bedrock-2023-05-31",
    "vertex": "vertex-2023-10-16",
}
"""The SDK's version, 2026-10-21, takes no temperature, and Bedrock lacks it before Claude 4.7."""

_SECONDS_PER_TOKEN = 3600 / 128_000
"""The time that the SDK allows for each written token."""
_CREDENTIAL_HEADERS = ("authorization", "x-amz-security-token")


class ClaudeEngine(LiveEngine):
    endpoint: WebEndpoint

    def __init__(self, entry: ClaudeSettings, root: Path) -> None:
        super().__init__(WebEndpoint(entry, root))
        self._entry = entry
        self._learner = RefusalLearner(self.endpoint)
        secrets, variable = self.endpoint.secrets, entry.key_variable
        secrets.add_environment()
        self._key = secrets.read(variable) if variable else ""
        # The clouds have credentials of their own, and gateways take theirs in a header.
        keyless = entry.platform != "anthropic" or (entry.base_url and self.endpoint.own_headers)
        if not self._key and (entry.api_key_env or not keyless):
            raise MedswayError(f"the environment variable {variable} is not set")

    def seconds_for(self, request: Request) -> float:
        """A streamed reply gets time for each token, so that `timeout` bounds only its silences."""
        limit, timeout = self._entry.token_limit(request), self._entry.timeout
        return timeout + limit * _SECONDS_PER_TOKEN if limit > LONGEST_UNSTREAMED else timeout

    @asynccontextmanager
    async def connect(self, ledger: Ledger) -> AsyncIterator[Attempt]:
        self._learner.recall(ledger)

        async def attempt(key: str, request: Request) -> Reply | Fault:
            body, changes = body_for(request, self._entry, self._learner.refusals)
            response = _as_whole(await self._post(sdk, body))
            if response.ok:
                return read_message(response, self.endpoint, changes)
            # The token limit has no other name here.
            sent = {name: value for name, value in body.items() if name != "max_tokens"}
            fault = diagnose(response, sent, "`name` and the address")
            if fault.action == "adapt":
                self._learner.adapt(fault, ledger)
            return self.endpoint.reply_or_fault(fault, changes=changes)

        async with http_client(self.endpoint) as http:
            http.event_hooks["request"].append(self._note_credentials)
            sdk = self._sdk(http)
            yield attempt

    def _sdk(self, http: httpx2.AsyncClient) -> Sdk:
        entry, address, key = self._entry, self.endpoint.address, self._key or None
        # The SDK would send these to any address. They are for Anthropic alone.
        custom = headers_in_environment("ANTHROPIC_CUSTOM_HEADERS")
        for_anthropic = self.endpoint.host == OWN_HOST
        unasked = {
            name: self.endpoint.secrets.add(value) if for_anthropic else omit
            for name, value in custom.items()
        }
        shared: dict[str, Any] = {
            "base_url": address._replace(query="").geturl(),
            "default_query": dict(parse_qsl(address.query)),
            "default_headers": {**unasked, **self.endpoint.own_headers},
            "http_client": http,
            "max_retries": 0,
            # Its traces can hold whole prompts, and would go to a place that nobody allowed.
            "open_telemetry": False,
        }
        if entry.platform == "bedrock":
            return AsyncAnthropicBedrock(aws_region=entry.region, api_key=key, **shared)
        if entry.platform == "vertex":
            region, project = str(entry.region), str(entry.project)
            return AsyncAnthropicVertex(
                region=region, project_id=project, access_token=key, **shared
            )
        # The key goes in the header that gateways written for this version read.
        ours = {"anthropic-version": API_VERSIONS["anthropic"], "x-api-key": key or omit}
        own = self.endpoint.own_headers
        shared["default_headers"] = {**unasked, "authorization": omit, **ours, **own}
        return AsyncAnthropic(api_key="set in the headers", **shared)

    async def _note_credentials(self, request: httpx2.Request) -> None:
        """The clouds' tokens are found by the SDK, and must be hidden like any other secret."""
        for name in _CREDENTIAL_HEADERS:
            if not (value := request.headers.get(name, "")).startswith("AWS4"):
                self.endpoint.secrets.add(value.removeprefix("Bearer "))

    async def _post(self, sdk: Sdk, body: dict[str, Any]) -> Response:
        if (platform := self._entry.platform) != "anthropic":
            body = {"anthropic_version": API_VERSIONS[platform], **body}
        framed = platform == "bedrock" and "stream" in body
        try:
            # The SDK takes fields out of the body that it is given.
            call = sdk.post("/v1/messages", cast_to=httpx2.Response, body=dict(body))
            return await response_of(call, raw=framed)
        except Exception as error:  # Each of the clouds' sources of credentials fails in its way.
            cause = f"the SDK could not make the call: {first_line(error)}"
            raise self.endpoint.error(Fault("stop", cause, "Check the credentials.")) from None


def _as_whole(response: Response) -> Response:
    """The response with any stream joined into one message. An error inside a 200 is an error."""
    body, kind = response.body, response.headers.get("content-type", "")
    if isinstance(body, bytes):
        body = bedrock_stream(body) if "amazon.eventstream" in kind else read_body(body, kind)
    if isinstance(body, Stream):
        body = message_of(body)
    if response.ok and (error := dig(body, "error")):
        return response.failed_with(error)
    return replace(response, body=body)
