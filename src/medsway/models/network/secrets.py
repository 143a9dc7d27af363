"""Secrets enter as `$NAME` from the environment, and are cut out of all that comes back."""

import os
import re
from base64 import b64encode
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from medsway.core.errors import MedswayError

HIDDEN = "[secret]"

# Keyless servers are given placeholders such as `EMPTY` or `anything`, and replies use those words.
_PLACEHOLDER = re.compile(r".{0,7}|[A-Za-z]{0,12}")
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)")
_FILLED_IN = re.compile(rf"{_VARIABLE.pattern}|\{{\{{ *session *\}}\}}")
_SECRET_NAME = re.compile(
    r"(?i)(key|token|secret|password|passwd|authorization|cookie|signature)$|^(auth|sig|code)$"
)
# Providers quote a wrong key with its middle starred out, which still gives away both ends.
_MASKED_KEY = re.compile(r"[\w-]{3,}\*{4,}[\w-]{2,}")


def is_literal_secret(name: str, value: object) -> bool:
    """Whether a header, query or body field holds a credential that is written out."""
    named = _SECRET_NAME.search(name) and not name.endswith(("_cache_key", "os_token"))
    return bool(named and isinstance(value, str) and value and not _FILLED_IN.search(value))


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text))


def holds_literal_secret(url: str) -> bool:
    parts = urlsplit(url)
    return (
        is_literal_secret("password", parts.password or parts.username)
        or any(is_literal_secret(name, value) for name, value in parse_qsl(parts.query))
        or bool(re.search(r"[/=]sk-[\w-]{8,}", url))
    )


def headers_in_environment(variable: str) -> dict[str, str]:
    """The headers that an SDK would add to every call, from a variable's `Name: value` lines."""
    lines = (line.partition(":") for line in os.environ.get(variable, "").split("\n"))
    return {name.strip().lower(): value.strip() for name, colon, value in lines if colon}


def _pattern_for(secret: str) -> str:
    """A pattern for the secret, in which any punctuation may be escaped or URL-encoded."""
    return "".join(
        char if char.isalnum() else rf"(?:\\?{re.escape(char)}|(?i:%{ord(char):02x}))"
        for char in secret
    )


class Secrets:
    """Remembers every secret that it hands out, so that `redact` can take them out again."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def add(self, secret: str) -> str:
        if secret not in self._known and not is_placeholder(secret):
            self._known.add(secret)
            longest_first = sorted(self._known, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(_pattern_for, longest_first)))
        return secret

    def add_environment(self) -> None:
        """Treat every variable named like a credential as a secret.

        Users' code may read any of them.
        """
        for name, value in os.environ.items():
            if _SECRET_NAME.search(name):
                self.add(value.strip())

    def read(self, variable: str) -> str:
        """The variable's value, or nothing if it is unset."""
        value = self.add(os.environ.get(variable, "").strip())
        if not (value.isascii() and value.isprintable()):
            raise MedswayError(f"${variable} holds a line break or a character outside ASCII")
        return value

    def expand(self, template: str, safe: str | None = None) -> str:
        """Fill in each `$NAME`. With `safe`, all other special characters are URL-encoded."""

        def value(match: re.Match[str]) -> str:
            if not (found := self.read(match[1])):
                raise MedswayError(f"the environment variable {match[1]} is not set")
            return found if safe is None else quote(found, safe=safe)

        return _VARIABLE.sub(value, template)

    def basic_auth(self, url: str) -> str:
        """The Authorization header that a URL's user and password stand for, if it has any."""
        parts = urlsplit(url)
        if not (parts.username or parts.password):
            return ""
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        self.add(password or user)
        return f"Basic {self.add(b64encode(f'{user}:{password}'.encode()).decode())}"

    def redact(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self._pattern else text

    def redact_error(self, text: str) -> str:
        """One short line that is safe to print and to store."""
        line = " ".join(self.redact(text).split())[:400]
        return _MASKED_KEY.sub(HIDDEN, line)
