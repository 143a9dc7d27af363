"""What came back over HTTP."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

NO_RESPONSE = 0
TOO_LARGE = 1
"""This and `NO_RESPONSE` stand in the place of an HTTP status."""
LARGEST_BODY = 16_000_000
"""In bytes, once unpacked."""

_WEB_PAGE = re.compile(r"(?i)\s*<(!doctype|html|head|body|title|meta|form|h1|!--)")
_STATUS_OF_KIND = {
    **dict.fromkeys(("invalid_request_error", "validationException"), 400),
    **dict.fromkeys(("rate_limit_error", "rate_limit_exceeded", "throttlingException"), 429),
    **{"authentication_error": 401, "billing_error": 402, "permission_error": 403},
    **{"not_found_error": 404, "overloaded_error": 529},
}
_QUEUE_IS_FULL = re.compile(r"cannot accept new requests|backlog limit")
"""vLLM's words for a 503 that only asks for patience."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    body: Any
    """Parsed JSON, a `Stream`, or text. If no response came, the text says why."""
    headers: Mapping[str, str] = field(default_factory=dict)
    sent: bool = True
    """False when no connection was made, so that nothing can have been charged."""
    timed_out: bool = False
    came_as_ok: bool = False
    """Whether the error came inside a good response, so that its status is only inferred."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def transient(self) -> bool:
        if not self.ok and (told := self.headers.get("x-should-retry")) in ("true", "false"):
            return told == "true"
        return self.status in (NO_RESPONSE, 408, 409, 424, 429) or 500 <= self.status != 501

    @property
    def busy(self) -> bool:
        """Whether the call was turned away because too many are being made."""
        return self.status == 429 or bool(self.status == 503 and _QUEUE_IS_FULL.search(self.cause))

    @property
    def error(self) -> Any:
        """The error object.

        Most servers put it under `error`, and some send it as the whole body.
        """
        body = dig(self.body, 0) or self.body  # Gemini wraps it in a list.
        return dig(body, "error") or body

    def failed_with(self, error: Any) -> "Response":
        """An error response for an error that came inside a 200, with a status inferred from it."""
        code = dig(error, "http_status") or dig(error, "code") or dig(error, "status")
        if not (isinstance(code, int) and 400 <= code < 600):
            code = _STATUS_OF_KIND.get(str(code)) or _STATUS_OF_KIND.get(str(dig(error, "type")))
        return Response(code or 502, {"error": error}, self.headers, came_as_ok=True)

    @property
    def web_page(self) -> str:
        """An error message if the body is an HTML page, such as a proxy's login. Otherwise ""."""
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
        if self.came_as_ok:
            return f"HTTP 200 with an error: {words}"
        return f"HTTP {self.status}: {words}" if self.status > TOO_LARGE else str(words)

    @property
    def retry_after(self) -> float:
        """The seconds that the endpoint asks us to wait, or 0."""
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            if value := self.headers.get(name):
                seconds = _seconds(value) * unit
                return max(seconds, 0.0) if math.isfinite(seconds) else 0.0
        return 0.0


def timed_out(seconds: float) -> Response:
    return Response(NO_RESPONSE, f"no answer within `timeout`, {seconds:g} s", timed_out=True)


def too_large() -> Response:
    return Response(TOO_LARGE, f"the body is over {LARGEST_BODY // 10**6} MB")


def parse(content: bytes) -> Any:
    """The parsed JSON, or the text if it is no JSON."""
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


def dig_list(value: Any, *path: str | int) -> list[Any]:
    """The list at `path`, or an empty one if there is none."""
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def of_type(items: list[Any], *types: str) -> list[Any]:
    """The items whose `type` field is one of these."""
    return [item for item in items if dig(item, "type") in types]


def token_count(value: Any) -> int:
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
