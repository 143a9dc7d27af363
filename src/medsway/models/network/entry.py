"""The keys of params.yaml that the engines of services and applications share."""

import json
import re
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, field_validator

from medsway.core.records import Identity, Request, storable
from medsway.models.base import ModelEntry, NonEmpty
from medsway.models.network.secrets import holds_literal_secret, is_literal_secret
from medsway.models.pace import Pace, endpoint_pace

USE_A_VARIABLE = (
    "holds a credential, which would be committed with params.yaml: "
    "put it in an environment variable and write $NAME in its place"
)
DATED_NAME = re.compile(r"20\d\d-?[01]\d-?[0-3]\d|^gpt-.*-[01]\d[0-3]\d(-|$)")


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # The host is written out because it decides where patient text may go.
    if not usable or "$" in (parts.hostname or "") or re.search(r"[\s#{}]", url):
        raise ValueError("write a URL such as http://localhost:8000/v1, its host spelt out")
    if holds_literal_secret(url):
        raise ValueError(f"the URL {USE_A_VARIABLE}")
    return url


def _check_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, in capitals, not the key")
    return name


Url = Annotated[str, AfterValidator(check_url)]
Variable = Annotated[str, AfterValidator(_check_variable)]


def check_extra_body(body: dict[str, Any], ours: tuple[str, ...], limits: tuple[str, ...]) -> None:
    for name, value in body.items():
        if name in ours:
            raise ValueError(f"'{name}' is medsway's to set")
        if name in limits:
            raise ValueError(f"the studies set '{name}': add to it with `reasoning_tokens`")
        if is_literal_secret(name, value):
            raise ValueError(f"'{name}' holds a credential: send it in `headers`, as $NAME")


def as_fact(value: Any) -> str:
    """The value as text, for `Identity.facts`."""
    return storable(value) if isinstance(value, str) else json.dumps(value, sort_keys=True)


class RemoteEntry(ModelEntry):
    model_config = ConfigDict(hide_input_in_errors=True)

    reasoning_tokens: int = Field(
        0, ge=0, description="Room to think, added to the token limit of every written reply."
    )
    concurrency: int = Field(16, ge=1, le=1024, description="The most calls in flight.")
    timeout: float = Field(
        300.0,
        gt=0,
        description="The seconds that one attempt may take. Claude streams a limit of over 8,192 "
        "tokens, and this then bounds each silence.",
    )
    retries: int = Field(
        12,
        ge=0,
        le=100,
        description="Further attempts at a call that failed. A timeout gets a quarter of them, "
        "and the header x-should-retry can forbid them.",
    )

    @property
    def calls_live(self) -> bool:
        return True

    @property
    def conversation_retries(self) -> int:
        return self.retries

    def token_limit(self, request: Request) -> int:
        return request.max_tokens + self.reasoning_tokens

    def pace(self, root: Path) -> Pace | None:
        return endpoint_pace(self.concurrency) if self.calls_live else None

    def facts(self, **settings: Any) -> dict[str, str]:
        """The settings that shape every call, for the identity. Unset ones are left out."""
        stated = {**settings, "reasoning_tokens": self.reasoning_tokens}
        return {name: as_fact(value) for name, value in stated.items() if value}


class WebEntry(RemoteEntry):
    """In its URL, `headers` and `proxy`, `$NAME` is a secret read from the environment."""

    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")], str] = Field(
        {},
        description="Sent with every call. $NAME stands for a secret in the environment. A "
        "secret is in no identity, and redirects are not followed. OPENAI_ORG_ID, "
        "OPENAI_PROJECT_ID and the SDKs' custom headers go only to their own service.",
    )
    proxy: NonEmpty | None = Field(
        None,
        description="The proxy's URL. Left out, HTTPS_PROXY, HTTP_PROXY and NO_PROXY apply, "
        "except to this machine.",
    )
    ca_bundle: NonEmpty | None = Field(
        None, description="A PEM file of the authorities to trust, in place of the system's."
    )

    @field_validator("proxy")
    @classmethod
    def _check_proxy(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://", "$")):
            raise ValueError("write a URL such as http://proxy.example.org:3128")
        if url and holds_literal_secret(url):
            raise ValueError(f"the URL {USE_A_VARIABLE}")
        return url

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if is_literal_secret(name, value):
                raise ValueError(f"'{name}' {USE_A_VARIABLE}")
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"'{name}' holds a line break or a character outside ASCII")
        return headers

    @property
    @abstractmethod
    def address(self) -> str:
        """The URL as written, with the names of its secrets."""

    @property
    def destination(self) -> str:
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    def check_setup(self, root: Path, identity: Identity) -> None:
        self.open(root, identity)  # Opening sends nothing, but needs the keys and the extras.

    def facts(self, **settings: Any) -> dict[str, str]:
        """Adds the URL's query and the headers, except for those that hold a secret."""
        query = "&".join(p for p in self.address.partition("?")[2].split("&") if "$" not in p)
        headers = {name.lower(): text for name, text in self.headers.items() if "$" not in text}
        return super().facts(query=query, headers=headers, **settings)
