"""The service that an engine calls: how to reach it, and how to quote it without its secrets."""

import ipaddress
import json
import logging
import ssl
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2
from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Finish, Reply, storable, utc_now
from medsway.core.withholding import quoted
from medsway.models.network.diagnosis import Fault
from medsway.models.network.entry import RemoteEntry, WebEntry
from medsway.models.network.secrets import Secrets

LONGEST_REPLY = 1_000_000
"""In characters, with the trace and any tool calls."""

# At INFO it logs each URL, and a URL may hold a secret.
logging.getLogger("httpx2").addFilter(lambda record: record.levelno > logging.INFO)


class Endpoint:
    """Knows the secrets. Whatever the service says must pass through a method here before use."""

    def __init__(self, entry: RemoteEntry) -> None:
        self.entry = entry
        self.secrets = Secrets()

    def text(self, value: Any) -> str:
        """The value without secrets, fit to be stored, or "" if it is no text."""
        return storable(self.secrets.redact(value)) if isinstance(value, str) else ""

    def carried(self, value: Any) -> str:
        """The value as JSON for `ToolCall.carried`, without secrets."""
        return self.secrets.redact(json.dumps(value, sort_keys=True)) if value else ""

    def explain(self, cause: str, advice: str = "") -> str:
        """An error message that names this endpoint.

        `cause` is withheld if it may quote hidden text.
        """
        words = self.secrets.redact_error(cause)
        if (said := quoted(words)) != words:
            advice = f"{advice} `medsway doctor --call` sends no such text, and withholds nothing."
        where = f"'{self.entry.name}' at {self.entry.destination}"
        return f"{where}: {said.rstrip('.')}. {advice.strip()}" if advice else f"{where}: {said}"

    def error(self, fault: Fault) -> MedswayError:
        return MedswayError(self.explain(fault.cause, fault.advice))

    def failure(self, cause: str) -> Reply:
        """A failed reply. It has no version, because no model answered."""
        error = storable(self.secrets.redact_error(cause))
        return Reply(finish="failed", time=utc_now(), error=error)

    def reply_or_fault(self, fault: Fault, **fields: Any) -> Reply | Fault:
        """A reply with these fields if the fault ends its call at no cost.

        Otherwise the fault itself.
        """
        if fault.action in ("retry", "adapt", "stop") or fault.charged:
            return fault
        return replace(self.failure(fault.cause), finish=cast(Finish, fault.action), **fields)


def within_limit(reply: Reply) -> Reply | Fault:
    """The reply, or a fault if it is longer than `LONGEST_REPLY`."""
    calls = sum(len(call.arguments) + len(call.carried) for call in reply.tool_calls)
    if len(reply.text) + len(reply.reasoning) + calls <= LONGEST_REPLY:
        return reply
    return Fault("failed", f"the reply is over {LONGEST_REPLY:,} characters long", charged=True)


class WebEndpoint(Endpoint):
    entry: WebEntry

    def __init__(self, entry: WebEntry, root: Path) -> None:
        super().__init__(entry)
        url = self.secrets.expand(entry.address, safe="")
        parts = urlsplit(url)
        self.host = parts.hostname or ""
        self.address = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        """The URL with its secrets filled in. A user and password have moved to the headers."""
        self.own_headers = {
            name.lower(): self.secrets.expand(value) for name, value in entry.headers.items()
        }
        self.login = self.secrets.basic_auth(url)
        if self.login:
            self.own_headers.setdefault("authorization", self.login)
        self.proxy = self._proxy(parts.scheme)
        encrypted = "https" in (parts.scheme, urlsplit(self.proxy or "").scheme)
        self.verify = _certificates(entry.ca_bundle, root, encrypted)

    @property
    def on_this_machine(self) -> bool:
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return self.host == "localhost"
        return address.is_loopback or address.is_unspecified

    def _proxy(self, scheme: str) -> str | None:
        if template := self.entry.proxy:
            proxy = self.secrets.expand(template, safe=None if template[0] == "$" else "")
        elif (
            self.on_this_machine
            or proxy_bypass(self.host)
            or not (proxy := getproxies().get(scheme, ""))
        ):
            return None
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        try:
            self.secrets.basic_auth(proxy)
            usable = proxy.startswith(("http://", "https://")) and urlsplit(proxy).port != 0
        except ValueError:
            usable = False
        if not usable:
            raise MedswayError("the proxy's address is not a URL such as http://host:3128")
        return proxy


def _certificates(bundle: str | None, root: Path, encrypted: bool) -> ssl.SSLContext:
    if bundle is None:
        # Loading the system's certificates is slow. Plain HTTP gets a context that trusts none.
        return httpx2.create_ssl_context() if encrypted else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=root / bundle)
    except OSError as error:
        cause = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise MedswayError(f"ca_bundle '{bundle}': {cause}") from None
