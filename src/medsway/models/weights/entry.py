"""What the entries of the embedded and vLLM engines share."""

import json
import re
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace
from pydantic import Field, JsonValue, field_validator

from medsway.core.errors import MedswayError
from medsway.core.records import Ability, Identity, Request
from medsway.models.base import ModelEntry, NonEmpty
from medsway.models.weights.files import Weights, described_weights, find_weights
from medsway.models.weights.thinking import Thinking, thinks

_RESERVED_ARGUMENTS = (
    *("messages", "conversation", "tools", "chat_template"),
    *("add_generation_prompt", "continue_final_message", "tokenize"),
)
_FIRST_TOKEN_ABILITIES: tuple[Ability, ...] = ("letters", "continuations", "schema")
"""These read or constrain the start of a reply, which a thinking model spends on its trace."""


class WeightsEntry(ModelEntry):
    """`name` is a Hugging Face Hub id, or a folder written by `save_pretrained`."""

    loads_weights = True
    offered: ClassVar[tuple[Ability, ...]]
    """What the engine can do, whatever the model."""

    revision: NonEmpty | None = Field(
        None,
        description="A Hub commit, tag or branch. A branch that is in the cache is not looked up "
        "again: to move on, name the new commit.",
    )
    chat_template_kwargs: dict[str, JsonValue] = Field(
        {}, description="Arguments for the chat template, such as {enable_thinking: false}."
    )
    reasoning_tokens: int = Field(
        0, ge=0, description="Room to think, added to the token limit of every written reply."
    )
    abilities: list[Ability] | None = Field(
        None,
        description="What the studies may ask for. Left out, it is all that the engine and the "
        "chat template allow, less `letters`, `continuations` and `schema` if the model thinks.",
    )

    @field_validator("chat_template_kwargs")
    @classmethod
    def _not_ours(cls, given: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in given:
            if name in _RESERVED_ARGUMENTS:
                raise ValueError(f"'{name}' is medsway's to set")
        return given

    @property
    def thinking(self) -> Thinking:
        return Thinking(self.markers, self.chat_template_kwargs, self.reasoning_tokens)

    def token_limit(self, request: Request) -> int:
        """The most tokens that a reply to `request` may use."""
        return request.max_tokens + self.reasoning_tokens if request.mode == "generate" else 1

    def guess(self, root: Path) -> Identity:
        """Reads the abilities from the chat template, which needs no engine on this machine."""
        abilities = self.offered if self.abilities is None else tuple(self.abilities)
        with suppress(MedswayError):
            abilities = self._abilities(find_weights(self.name, self.revision, root))
        return replace(super().guess(root), abilities=abilities)

    def _identity(self, root: Path, facts: dict[str, str]) -> Identity:
        """The identity from the weights, the settings and the engine's own `facts`."""
        weights = find_weights(self.name, self.revision, root)
        self._check_arguments(weights.chat_template)
        # A setting at its default is no fact, so that the epochs of earlier releases hold.
        settings = self.model_dump(include={"chat_template_kwargs", "reasoning_tokens"})
        changed = {
            key: json.dumps(value, sort_keys=True) for key, value in settings.items() if value
        }
        facts = {**weights.facts(), **facts, **changed}
        abilities = self._abilities(weights)
        return Identity(self.engine, "local", weights.name, "exact", facts, abilities)

    def _weights(self, root: Path, identity: Identity) -> Weights:
        return described_weights(self.name, self.revision, root, identity.facts["revision"])

    def _check_arguments(self, template: str) -> None:
        """Raises for an argument that the template never names.

        The template would ignore it silently.
        """
        words = set(re.findall(r"\w+", template))
        for name in self.chat_template_kwargs:
            if name not in words:
                close = get_close_matches(name, words, n=1)
                raise MedswayError(
                    f"chat_template_kwargs: the chat template of '{self.name}' has no use for "
                    f"'{name}'" + "".join(f"; did you mean '{word}'?" for word in close)
                )

    def _abilities(self, weights: Weights) -> tuple[Ability, ...]:
        offered: tuple[Ability, ...] = self.offered
        if weights.renders_tools:
            offered += ("tools",)
        system = self.system_prompt.text if self.system_prompt else ""
        always = thinks(weights.chat_template, system, self.thinking)
        if not always and thinks(weights.chat_template, system, self.thinking.switched_on()):
            offered += ("think",)
        if self.abilities is not None:
            if beyond := [ability for ability in self.abilities if ability not in offered]:
                raise MedswayError(
                    f"abilities: on this engine, '{self.name}' cannot offer `{beyond[0]}`; "
                    f"choose from {', '.join(offered)}"
                )
            return tuple(ability for ability in offered if ability in self.abilities)
        if always:
            return tuple(ability for ability in offered if ability not in _FIRST_TOKEN_ABILITIES)
        return offered
