"""The HTTP client under every SDK: httpx's interface on aiohttp, which is several times faster."""

from collections.abc import Awaitable

import aiohttp
import httpx2
from yarl import URL

from medsway.models.network.endpoint import WebEndpoint
from medsway.models.network.responses import LARGEST_BODY, NO_RESPONSE, Response, too_large
from medsway.models.network.streams import read_body

CONNECT_TIMEOUT = 20.0

_UNSENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
)
# aiohttp has unpacked the body. A cookie could join separate conversations into one.
_DROPPED_HEADERS = (b"content-encoding", b"content-length", b"transfer-encoding", b"set-cookie")


class _TooLargeError(Exception):
    pass


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: WebEndpoint, largest_body: float) -> None:
        self._proxy, self._largest_body = endpoint.proxy, largest_body
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=endpoint.entry.concurrency, keepalive_timeout=4, ssl=endpoint.verify
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(
                sock_connect=CONNECT_TIMEOUT, sock_read=endpoint.entry.timeout
            ),
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        async with self._session.request(
            request.method,
            URL(str(request.url), encoded=True),
            headers=request.headers.multi_items(),
            data=await request.aread() or None,
            proxy=self._proxy,
            # A redirect would carry the prompt to a place that nobody configured.
            allow_redirects=False,
        ) as got:
            content = bytearray()
            async for chunk in got.content.iter_any():
                content += chunk
                if len(content) > self._largest_body:
                    raise _TooLargeError
        headers = [pair for pair in got.raw_headers if pair[0].lower() not in _DROPPED_HEADERS]
        return httpx2.Response(got.status, headers=headers, content=bytes(content))

    async def aclose(self) -> None:
        await self._session.close()


def http_client(endpoint: WebEndpoint, largest_body: float = LARGEST_BODY) -> httpx2.AsyncClient:
    """A client for the endpoint. Call this inside the event loop that will use it."""
    return httpx2.AsyncClient(
        transport=_Transport(endpoint, largest_body),
        headers={"accept-encoding": "gzip"},
        trust_env=False,
    )


async def response_of(call: Awaitable[httpx2.Response], raw: bool = False) -> Response:
    """The response to a call on that client, direct or through an SDK, even if it failed.

    With `raw`, the body of a successful response stays bytes.
    """
    try:
        got = await call
    except Exception as error:
        # An SDK raises its own errors: with the response, or from the transport's.
        if not isinstance(refusal := getattr(error, "response", None), httpx2.Response):
            return _no_response(error)
        got, raw = refusal, False
    body = got.content if raw else read_body(got.content, got.headers.get("content-type", ""))
    return Response(got.status_code, body, got.headers)


def _no_response(error: Exception) -> Response:
    """The response that stands for a connection error. Any other error is raised again."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, aiohttp.ClientError | OSError | _TooLargeError):
        cause = cause.__cause__
    if cause is None:
        raise error
    if isinstance(cause, _TooLargeError):
        return too_large()
    words = f"no answer ({str(cause) or type(cause).__name__})"
    sent, silent = not isinstance(cause, _UNSENT), isinstance(cause, TimeoutError)
    return Response(NO_RESPONSE, words, sent=sent, timed_out=silent)
