"""The URLs and credentials of a server that speaks OpenAI's API."""

import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from medsway.core.errors import MedswayError
from medsway.models.base import missing_extra
from medsway.models.engines.openai.settings import OpenAISettings
from medsway.models.network.endpoint import WebEndpoint
from medsway.models.network.secrets import headers_in_environment

AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"
ACCOUNT_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
CUSTOM_HEADERS = "OPENAI_CUSTOM_HEADERS"
"""The SDK would send these variables' values to any address. medsway sends them only to OpenAI."""
_PROVIDERS = {"api.openai.com": "openai", "openrouter.ai": "openrouter", "azure.com": "azure"}


class OpenAIEndpoint(WebEndpoint):
    entry: OpenAISettings

    def __init__(self, entry: OpenAISettings, root: Path) -> None:
        super().__init__(entry, root)
        self.provider = _provider(self.host, entry)
        """"openai", "openrouter" or "azure" if the entry shows which it is, and otherwise ""."""
        self._origin = f"{self.address.scheme}://{self.address.netloc}"
        self._base, self._calls = _paths(self.address.path.rstrip("/"), entry)
        version = urlencode({"api-version": entry.api_version}) if entry.api_version else ""
        self._query = [part for part in (self.address.query, version) if part]
        self._token = _azure_tokens() if entry.auth == "azure_ad" else None
        ours = self._fixed_headers()
        self._headers = self._account_headers() | ours if self.provider == "openai" else ours

    def url(self, path: str, **query: str) -> str:
        """The URL of a path of the OpenAI API, such as `/models`."""
        return self._join(self._calls if path.endswith("/completions") else self._base, path, query)

    def native_url(self, path: str, **query: str) -> str:
        """The URL of a path of the server's own API, which lies beside `/v1`."""
        return self._join(self._base.removesuffix("/v1"), path, query)

    def headers(self) -> dict[str, str]:
        """The headers for one call.

        Do not keep them, since an Azure token is renewed as it expires.
        """
        if self._token is None:
            return self._headers
        try:
            token = self.secrets.add(self._token())
        except Exception as error:  # Each of azure-identity's sources fails in its own way.
            raise MedswayError(self.explain(f"Azure gave no token: {error}")) from None
        return {**self._headers, "authorization": f"Bearer {token}"}

    def _join(self, base: str, path: str, query: dict[str, str]) -> str:
        parts = [*self._query, urlencode(query)] if query else self._query
        return f"{self._origin}{base}{path}" + (f"?{'&'.join(parts)}" if parts else "")

    def _account_headers(self) -> dict[str, str]:
        named = {name: os.environ.get(variable, "") for name, variable in ACCOUNT_HEADERS.items()}
        headers = named | headers_in_environment(CUSTOM_HEADERS)
        return {name: self.secrets.add(text.strip()) for name, text in headers.items() if text}

    def _fixed_headers(self) -> dict[str, str]:
        entry, own = self.entry, self.own_headers
        key = self.secrets.read(entry.api_key_env)
        if self.login or self._token:
            return own
        if key and self.provider == "azure":
            return {"api-key": key, **own}
        if key:
            return {"authorization": f"Bearer {key}", **own}
        # Servers of one's own usually take no key, and gateways take theirs in a header.
        if "api_key_env" in entry.model_fields_set or (self.provider and not own):
            raise MedswayError(f"the environment variable {entry.api_key_env} is not set")
        return own


def _provider(host: str, entry: OpenAISettings) -> str:
    if entry.auth == "azure_ad" or _by_deployment(urlsplit(entry.base_url).path, entry):
        return "azure"
    return next((kind for end, kind in _PROVIDERS.items() if f".{host}".endswith(f".{end}")), "")


def _by_deployment(path: str, entry: OpenAISettings) -> bool:
    """Whether this is Azure's dated API, which unlike `/v1` names the deployment in the URL."""
    return bool(entry.api_version) and not path.rstrip("/").endswith("/v1")


def _paths(path: str, entry: OpenAISettings) -> tuple[str, str]:
    """The base path of models, files and batches, and that of completions."""
    if not _by_deployment(path, entry):
        return path, path
    base, named, _ = path.partition("/deployments/")
    if named:
        return base, path
    base = f"{base.removesuffix('/openai')}/openai"
    return base, f"{base}/deployments/{quote(entry.name, safe='')}"


def _azure_tokens() -> Callable[[], str]:
    try:
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider
    except ImportError:
        raise missing_extra("azure", "`auth: azure_ad`") from None
    provider: Callable[[], str] = get_bearer_token_provider(DefaultAzureCredential(), AZURE_SCOPE)
    return provider
