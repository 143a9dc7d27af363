"""The calls of the Batch API, retried wherever that cannot submit anything twice."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import quote

import msgspec

from medsway.core.errors import MedswayError
from medsway.models.engines.openai import responses_api
from medsway.models.engines.openai.client import Client
from medsway.models.engines.openai.dialect import CHAT
from medsway.models.engines.openai.negotiation import Negotiation
from medsway.models.network.diagnosis import Fault, diagnose
from medsway.models.network.responses import Response, dig, dig_list, parse
from medsway.models.network.throttle import backoff

SETTLE_SECONDS = 5.0
"""How long a batch whose creation was cut off gets to show up in the list."""


class Batch(msgspec.Struct, eq=False):
    keys: list[str]
    """The calls in it whose results have not been handed over."""
    refusals: dict[str, int | None]
    """The endpoint's refusals at the time when the batch's bodies were written."""
    file: str = ""
    id: str = ""


class BatchApi:
    def __init__(self, client: Client, negotiation: Negotiation) -> None:
        self._client = client
        self._negotiation = negotiation
        self._url = negotiation.endpoint.url
        route = responses_api.PATH if CHAT in negotiation.refusals else CHAT
        self.path = route if "/deployments/" in self._url(CHAT) else f"/v1{route}"
        """What each line of a file calls."""
        # Azure's guide names the batch's endpoint without /v1 even where the lines have it.
        azure = negotiation.endpoint.provider == "azure"
        self._endpoint = route if azure else self.path

    async def upload(self, batch: Batch, content: bytes) -> None:
        file = await self._get_json(lambda: self._client.upload(self._url("/files"), content))
        url = self._url(f"/files/{_quoted(file.get('id'))}")
        while file.get("status") in ("pending", "running"):  # Azure checks a file first.
            await asyncio.sleep(SETTLE_SECONDS)
            file = await self._get_json(lambda: self._client.get(url))
        batch.file = str(file.get("id"))

    async def start(self, batch: Batch, maybe_started: bool) -> Response | None:
        """Set the batch's id, or return the provider's refusal.

        Creation has no idempotency key. After any doubt the batch is looked for by its file.
        """
        body = {"input_file_id": batch.file, "endpoint": self._endpoint, "completion_window": "24h"}
        for failures in range(self._negotiation.entry.retries + 1):
            if (maybe_started or failures) and await self._find(batch):
                return None
            response = await self._client.post(self._url("/batches"), body)
            if response.ok and dig(response.body, "id"):
                batch.id = str(response.body["id"])
                return None
            if not (response.ok or diagnose(response, {}).action == "retry"):
                return response
            await asyncio.sleep(backoff(failures, response.retry_after))
        raise self._error(response)

    async def state(self, batch: Batch) -> dict[str, Any]:
        state = await self._get_json(partial(self._client.get, self._batch_url(batch)))
        # Azure's guide also shows statuses with a capital, and "canceled".
        status = str(state.get("status")).lower().replace("canceled", "cancelled")
        return state | {"status": status}

    async def has_lost(self, batch: Batch) -> bool:
        """Whether the provider no longer knows a batch that it took."""
        return (await self._client.get(self._batch_url(batch))).status == 404

    async def lines(self, file: str) -> AsyncIterator[Any]:
        """The file's parsed lines. An expired file has none, so its calls count as unanswered."""
        url = self._url(f"/files/{_quoted(file)}/content")
        response = await self._retried(lambda: self._client.download(url), bytes)
        if response.status == 404:
            return
        if not response.ok:
            raise self._error(response)
        for line in response.body.splitlines():
            yield parse(line)

    async def delete(self, file: str) -> None:
        """Remove a file of prompts or replies from the provider. A failure is ignored."""
        await self._client.delete(self._url(f"/files/{_quoted(file)}"))

    def _batch_url(self, batch: Batch) -> str:
        return self._url(f"/batches/{_quoted(batch.id)}")

    async def _find(self, batch: Batch) -> bool:
        await asyncio.sleep(SETTLE_SECONDS)
        url = self._url("/batches", limit="100")
        while True:
            page = await self._get_json(partial(self._client.get, url))
            found = dig_list(page, "data")
            for other in found:
                if dig(other, "input_file_id") == batch.file:
                    batch.id = str(other["id"])
                    return True
            if not (found and page.get("has_more")):
                return False
            url = self._url("/batches", limit="100", after=str(dig(found[-1], "id")))

    async def _get_json(self, send: Callable[[], Awaitable[Response]]) -> dict[str, Any]:
        response = await self._retried(send, dict)
        if not (response.ok and isinstance(response.body, dict)):
            raise self._error(response)
        return response.body

    async def _retried(self, send: Callable[[], Awaitable[Response]], kind: type) -> Response:
        response = await send()
        for failures in range(self._negotiation.entry.retries):
            if isinstance(response.body, kind) if response.ok else not response.transient:
                break
            await asyncio.sleep(backoff(failures, response.retry_after))
            response = await send()
        return response

    def _error(self, response: Response) -> MedswayError:
        advice = "That was the Batch API. Any batch already submitted is found by the next run."
        return self._negotiation.endpoint.error(Fault("stop", response.cause, advice))


def _quoted(name: Any) -> str:
    return quote(str(name), safe="")
