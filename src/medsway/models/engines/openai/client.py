"""The openai SDK, giving every outcome as a `Response`."""

from typing import Any, Self

import httpx2
import msgspec
import openai

from medsway.models.engines.openai.endpoint import ACCOUNT_HEADERS, CUSTOM_HEADERS, OpenAIEndpoint
from medsway.models.network.responses import LARGEST_BODY, Response
from medsway.models.network.secrets import headers_in_environment
from medsway.models.network.transport import http_client, response_of

# Given with each call, because the SDK deep-copies the default of every option left out.
_OPTIONS: dict[str, Any] = {"timeout": None, "max_retries": 0, "params": {}}


class Client:
    """Sends and receives untyped JSON, because the SDK's typed layer is slower than the call."""

    def __init__(self, endpoint: OpenAIEndpoint, largest_body: float = LARGEST_BODY) -> None:
        self._endpoint = endpoint
        unasked = ("authorization", *ACCOUNT_HEADERS, *headers_in_environment(CUSTOM_HEADERS))
        self._omitted: dict[str, Any] = dict.fromkeys(unasked, openai.omit)
        self._sdk = openai.AsyncOpenAI(
            api_key="set for each call",
            base_url=endpoint.entry.destination,
            http_client=http_client(endpoint, largest_body),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._sdk.close()

    async def post(self, url: str, body: dict[str, Any]) -> Response:
        return await self._send("post", url, content=msgspec.json.encode(body))

    async def get(self, url: str) -> Response:
        return await self._send("get", url)

    async def download(self, url: str) -> Response:
        """As `get`, but the body of a successful response stays bytes."""
        return await self._send("get", url, raw=True)

    async def upload(self, url: str, content: bytes) -> Response:
        files = [("file", ("medsway.jsonl", content, "application/octet-stream"))]
        return await self._send("post", url, body={"purpose": "batch"}, files=files)

    async def delete(self, url: str) -> Response:
        return await self._send("delete", url)

    async def _send(self, method: str, url: str, raw: bool = False, **parts: Any) -> Response:
        headers = {**self._omitted, **self._endpoint.headers()}
        if "files" in parts:
            headers["Content-Type"] = "multipart/form-data"
        options = {**_OPTIONS, "headers": headers}
        send = getattr(self._sdk, method)
        return await response_of(send(url, cast_to=httpx2.Response, options=options, **parts), raw)
