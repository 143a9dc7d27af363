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
        "key",
        description="Whether to send the key, or to sign in with Microsoft Entra ID. Signing in "
        "needs the `azure` extra, and works on the public cloud only.",
    )
    api_version: NonEmpty | None = Field(
        None, description="Azure's `api-version`. Its dated API needs one."
    )
    extra_body: dict[str, JsonValue] = Field(
        {}, description="Fields merged into every call. A null takes the field out."
    )
    abilities: list[OpenAIAbility] | None = Field(
        None,
        description="What the studies may ask for. Left out, it follows from the kind of server. "
        "Where one is lacking, a study asks for a written answer or skips the trial. vLLM has "
        "all five, and so has llama.cpp if its template has tools. The others have `schema` and "
        "`tools`, with `letters` on Ollama from 0.12.11 and on OpenAI's GPT-4 and GPT-3.5 "
        "models. Anthropic's OpenAI layer has only `tools`, as has a server whose /models "
        "refuses a good key. OpenAI enforces a schema only if each object in it requires all its "
        "fields and allows no other.",
    )
    stream: bool = Field(
        False, description="Ask for an event stream. Most servers that need one are found without."
    )
    batch: bool = Field(
        False,
        description="Send the calls through the Batch API. Their files are deleted from the "
        "provider afterwards. You can stop at any time, and nothing is submitted twice. Collect "
        "or cancel a batch before you switch back to live calls. Each turn, and each refused "
        "parameter, takes a batch of its own. A trial whose token limit is too high for the "
        "model is skipped. Azure needs a Batch deployment.",
    )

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
