"""The keys of `engine: openai` in params.yaml."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from medsway.core.records import Ability, Request
from medsway.models.base import NonEmpty
from medsway.models.network.entry import Url, Variable, WebEntry, check_extra_body

OpenAIAbility = Literal["letters", "schema", "tools", "prefill", "raw"]

USUAL_ABILITIES: tuple[Ability, ...] = ("schema", "tools")
"""The abilities assumed for a server that does not describe itself."""

LETTER_TOKENS = 4
"""The token limit for letters. One is read, but OpenAI's newer models refuse a limit of 1."""

_OURS = ("model", "messages", "prompt", "n", "tools", "logprobs")
_LIMITS = ("max_tokens", "max_completion_tokens", "n_predict")


class OpenAISettings(WebEntry):
    """Anything that speaks OpenAI's chat API."""

    engine: Literal["openai"] = Field(description="Anything that speaks OpenAI's chat API.")
    base_url: Url = Field(
        "https://api.openai.com/v1", description="Where the API is. It usually ends in /v1."
    )
    api_key_env: Variable = Field(
        "OPENAI_API_KEY",
        description="The variable that holds the key. For a server of your own, the default "
        "variable may be unset.",
    )
    auth: Literal["key", "azure_ad"] = Field(
        "key", description="Whether to send the key, or to sign in with Microsoft Entra ID."
    )
    api_version: NonEmpty | None = Field(None, description="Azure's `api-version`.")
    extra_body: dict[str, JsonValue] = Field(
        {}, description="Fields merged into every call. A null takes the field out."
    )
    abilities: list[OpenAIAbility] | None = Field(
        None,
        description="What the studies may ask for. Left out, it follows from the kind of server.",
    )
    stream: bool = Field(
        False, description="Ask for an event stream. Most servers that need one are found without."
    )
    batch: bool = Field(False, description="Send the calls through the Batch API.")

    @field_validator("base_url")
    @classmethod
    def _check_path(cls, url: str) -> str:
        if urlsplit(url).path.rstrip("/").endswith("/completions"):
            raise ValueError("leave /chat/completions off: the URL usually ends in /v1")
        return url

    @field_validator("extra_body")
    @classmethod
    def _check_body(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if "stream" in body:
            raise ValueError("'stream' is medsway's to set: write `stream: true` in the entry")
        check_extra_body(body, _OURS, _LIMITS)
        return body

    @model_validator(mode="after")
    def _check_batch(self) -> Self:
        if self.batch and "raw" in (self.abilities or ()):
            raise ValueError("a batch holds chat calls only: take `raw` out of `abilities`")
        if self.batch and self.stream:
            raise ValueError("a batch cannot be streamed: take out `batch` or `stream`")
        return self

    @property
    def address(self) -> str:
        return self.base_url

    @property
    def calls_live(self) -> bool:
        return not self.batch

    def token_limit(self, request: Request) -> int:
        return super().token_limit(request) if request.mode == "generate" else LETTER_TOKENS
