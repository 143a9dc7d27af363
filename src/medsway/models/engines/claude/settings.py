"""The keys of `engine: anthropic` in params.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from medsway.models.network.entry import Url, Variable, WebEntry, check_extra_body

OWN_HOST = "api.anthropic.com"

_OURS = ("model", "messages", "system", "tools", "stream")
_USUAL_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "bedrock": "AWS_BEARER_TOKEN_BEDROCK"}
_VERTEX_HOSTS = {
    "global": "aiplatform.googleapis.com",
    "us": "aiplatform.us.rep.googleapis.com",
    "eu": "aiplatform.eu.rep.googleapis.com",
}

Slug = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.:-]*$")]


class ClaudeSettings(WebEntry):
    """Claude, through the `anthropic` SDK."""

    engine: Literal["anthropic"] = Field(description="Claude, through the `anthropic` SDK.")
    platform: Literal["anthropic", "bedrock", "vertex"] = Field(
        "anthropic", description="Who serves the model: Anthropic, Amazon or Google."
    )
    region: Annotated[str, Field(pattern=r"^[a-z0-9-]+$")] | None = Field(
        None, description="The region of Bedrock or Vertex, which both need one."
    )
    project: Slug | None = Field(None, description="The Google Cloud project, for Vertex.")
    base_url: Url | None = Field(
        None, description="A gateway or private endpoint, in place of the platform's own address."
    )
    api_key_env: Variable | None = Field(
        None,
        description="The variable that holds the key or access token. Left out, it is "
        "ANTHROPIC_API_KEY, or the cloud's usual credentials.",
    )
    extra_body: dict[str, JsonValue] = Field(
        {},
        description="Fields merged into every call, such as `thinking` or `output_config`. A null "
        "takes the field out.",
    )
    abilities: list[Literal["schema", "tools", "prefill"]] | None = Field(
        None,
        description="What the studies may ask for. Left out, it is `tools`, and `schema` on "
        "Anthropic's own API.",
    )

    @field_validator("extra_body")
    @classmethod
    def _check_body(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        check_extra_body(body, _OURS, ("max_tokens",))
        return body

    @model_validator(mode="after")
    def _check_platform(self) -> Self:
        for key, platforms in (("region", ("bedrock", "vertex")), ("project", ("vertex",))):
            if self.platform in platforms and not getattr(self, key):
                raise ValueError(f"`platform: {self.platform}` needs `{key}`")
            if self.platform not in platforms and getattr(self, key):
                raise ValueError(f"`{key}` is only for `platform: {' or '.join(platforms)}`")
        if self.platform == "anthropic" and self.destination.endswith(("/v1", "/messages")):
            raise ValueError("leave /v1/messages off `base_url`: the SDK adds it")
        thinking = self.extra_body.get("thinking")
        budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
        if isinstance(budget, int) and budget > self.reasoning_tokens:
            raise ValueError(f"set `reasoning_tokens: {budget}`, to make room for `budget_tokens`")
        return self

    @property
    def address(self) -> str:
        """The URL.

        The SDK is always given it, so that no environment variable can redirect the text.
        """
        if self.base_url:
            return self.base_url
        if self.platform == "bedrock":
            return f"https://bedrock-runtime.{self.region}.amazonaws.com"
        if self.platform == "vertex":
            host = _VERTEX_HOSTS.get(str(self.region), f"{self.region}-aiplatform.googleapis.com")
            return f"https://{host}/v1"
        return f"https://{OWN_HOST}"

    @property
    def key_variable(self) -> str | None:
        return self.api_key_env or _USUAL_KEYS.get(self.platform)
