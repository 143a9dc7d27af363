"""What came back over HTTP."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

NO_RESPONSE = 0
TOO_LARGE = 1
"""This and `NO_RESPONSE` stand in the place of an HTTP status."""
LARGEST_BODY = 16_000_000
"""In bytes, once unpacked."""

_WEB_PAGE = re.compile(r"(?i)\s*<(!doctype|html|head|body|title|meta|form|h1|!--)")
_EVENT_STREAM = re.compile(rb"\s*(:.*\n\s*)*(data|event):")


@dataclass(frozen=True, slots=True)
class Stream:
    """A body of server-sent events, or of one JSON value a line."""

    events: list[Any]
    """An event is its JSON object, with its name as `event`; other data is put under `data`."""
    closed: bool
    """Whether it ended in `[DONE]`."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    body: Any
    """Parsed JSON, a `Stream`, or else text. Without a response, it says why."""
    headers: Mapping[str, str] = field(default_factory=dict)
    sent: bool = True
    """False when no connection was made, so that nothing can have been charged."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def transient(self) -> bool:
        return self.status in (NO_RESPONSE, 408, 409, 424, 429) or 500 <= self.status != 501

    @property
    def error(self) -> Any:
        """Most servers put it under `error`; for some it is the whole body."""
        body = dig(self.body, 0) or self.body  # Gemini wraps it in a list.
        return dig(body, "error") or body

    def failed_with(self, error: Any) -> "Response":
        """An error that came inside a good response, as if it had had a status of its own."""
        code = dig(error, "http_status") or dig(error, "code") or dig(error, "status")
        status = code if isinstance(code, int) and 400 <= code < 600 else 502
        return Response(status, {"error": error}, self.headers)

    @property
    def web_page(self) -> str:
        """What to say if the body is a page for people, which no model wrote."""
        if not (isinstance(self.body, str) and _WEB_PAGE.match(self.body)):
            return ""
        title = re.search(r"(?is)<title>(.{1,100}?)</title>", self.body)
        named = f" ('{title[1].strip()}')" if title else ""
        return f"HTTP {self.status} with a web page{named} and no reply: is it a proxy's login?"

    @property
    def cause(self) -> str:
        """The failure in the endpoint's words, which may quote a secret."""
        error = self.error
        words = dig(error, "message") or dig(error, "detail") or error or "an empty body"
        # OpenRouter's own message may say no more than that the provider returned an error.
        if upstream := dig(error, "metadata", "raw"):
            words = f"{words}: {upstream}"
        return f"HTTP {self.status}: {words}" if self.status > TOO_LARGE else str(words)

    @property
    def retry_after(self) -> float:
        """The seconds that the endpoint asks us to wait, or 0."""
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            if value := self.headers.get(name):
                seconds = _seconds(value) * unit
                return max(seconds, 0.0) if math.isfinite(seconds) else 0.0
        return 0.0


def too_large() -> Response:
    return Response(TOO_LARGE, f"the body is over {LARGEST_BODY // 10**6} MB")


def read_body(content: bytes, content_type: str) -> Any:
    """Some servers stream under any type of content, so the body's opening counts too."""
    if _EVENT_STREAM.match(content[:4096]) or (
        "event-stream" in content_type and b"data:" in content
    ):
        return _event_stream(content)
    body = parse(content)
    if isinstance(body, str) and re.match(r"\{.*\}\r?\n\s*\{", body[:100_000]):
        return Stream([parse(line) for line in content.splitlines() if line.strip()], closed=False)
    return body


def _event_stream(content: bytes) -> Stream:
    headers = {"content-type": "text/event-stream"}
    unsent = httpx2.Request("POST", "/")  # EventSource takes no response without one.
    # The blank line ends a last event that the server left open.
    whole = httpx2.Response(200, headers=headers, content=content + b"\n\n", request=unsent)
    events: list[Any] = []
    for sent in httpx2.EventSource(whole, max_event_size=None):
        if sent.data.strip() == "[DONE]":
            return Stream(events, closed=True)
        # A bare number or `true` is more likely a piece of the text than JSON.
        is_json = sent.data.lstrip().startswith(("{", '"', "[{"))
        data = parse(sent.data.encode()) if is_json else sent.data
        events.append({"event": sent.event, **(data if isinstance(data, dict) else {"data": data})})
    return Stream(events, closed=False)


def parse(content: bytes) -> Any:
    # Not msgspec: it rejects lone surrogates and NaN, and servers send both.
    text = content.decode("utf-8-sig", "replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def dig(value: Any, *path: str | int) -> Any:
    """The part of a JSON value at `path`, or None wherever its shape is not as expected."""
    for step in path:
        if isinstance(step, str) and isinstance(value, dict):
            value = value.get(step)
        elif isinstance(step, int) and isinstance(value, list) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def listed(value: Any, *path: str | int) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def count(value: Any) -> int:
    """A number of tokens, or 0 for anything that cannot be one."""
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**31 else 0


def _seconds(value: str) -> float:
    try:
        return float(value)
    except ValueError:
        try:
            return parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0.0
