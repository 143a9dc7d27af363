"""What an engine implements: a `ModelEntry` for its settings, and an `Engine` that answers."""

import math
import shlex
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Protocol, get_args

from msgspec.structs import replace
from pydantic import Field

from medsway.core.errors import MedswayError
from medsway.core.records import THINK, Ability, Identity, Markers, Message, Reply, Request, Trial
from medsway.core.settings import Section, TextFile
from medsway.models.pace import Pace

NonEmpty = Annotated[str, Field(min_length=1)]

PROBE = Request((Message("user", "Reply with the word OK."),), max_tokens=16)
"""Tells an endpoint that is down from prompts that it cannot take."""

EXTRAS = {
    "anthropic": ["anthropic[bedrock,vertex]>=2.25"],
    "azure": ["azure-identity>=1.19"],
    "embedded": ["torch>=2.13", "transformers>=5.27"],
    "vllm": ["vllm>=0.34,<0.35"],
}
"""The engines' extras, as pyproject.toml lists them."""


def missing_extra(extra: str, needed_by: str) -> MedswayError:
    """The command names the extra's own packages, because this project is not on PyPI."""
    command = f"pip install {shlex.join(EXTRAS[extra])}"
    return MedswayError(f"{needed_by} needs the `{extra}` extra: {command}")


class Ledger(Protocol):
    """The engine's line to the journal and the budget. Call it from the calling thread only."""

    def admit(self, key: str, request: Request) -> bool:
        """Ask before a paid call. False: send no more, deliver what is in flight, and return."""

    def deliver(self, replies: Mapping[str, Reply]) -> None:
        """Hand over replies as soon as they exist. They are on disk when this returns.

        A reply under a key that was not asked for is billed, and not kept.
        """

    def take_back(self, keys: list[str]) -> None:
        """Drop replies that were delivered, also by an earlier run, so that they are asked anew."""

    def first_version(self) -> str:
        """The version on this epoch's first reply, if there has been one."""

    def recall(self, name: str) -> str | None:
        """Read a note that an earlier process left for this epoch, such as a batch id."""

    def remember(self, name: str, value: str | None) -> None:
        """Write such a note durably, or drop it with None."""


class Engine(Protocol):
    def answer(self, requests: Mapping[str, Request], ledger: Ledger) -> None:
        """Answer the requests, by journal key, in any order.

        Every text in a reply has passed `storable`, and `time` and `version` are set. A problem
        with one request is that reply's `finish`; one with all of them is a `MedswayError`.
        """


class Price(Section):
    """Money per million tokens, in the currency of `budget.max_cost`."""

    input: float = Field(ge=0, description="The price of a million prompt tokens.")
    output: float = Field(ge=0, description="The price of a million written tokens, traces too.")

    def cost(self, prompt_tokens: int, completion_tokens: int) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6


class ModelEntry(Section):
    """Subclasses import their libraries inside the methods: every command loads the entries."""

    imported: ClassVar[bool] = False
    """Whether its replies come from a file, so that it can be asked nothing."""
    loads_weights: ClassVar[bool] = False
    """Whether `open` takes a large part of this machine's memory."""

    engine: str = Field(description="What answers the requests.")
    name: NonEmpty = Field(description="The model's name, as its provider or its engine knows it.")
    display_name: str = Field(
        "",
        max_length=80,
        description="The model's name in the tables and figures for a paper. By default, its key.",
    )
    system_prompt: TextFile | None = Field(
        None, description="A file whose text is put before every prompt. It is part of the epoch."
    )
    epoch: str = Field("", description="Any label. A new one asks everything afresh.")
    think_markers: list[NonEmpty] = Field(
        list(THINK),
        min_length=2,
        max_length=2,
        description="What opens and closes a trace in the text, if it is none of the usual pairs.",
    )
    on_version_change: Literal["stop", "split"] = Field(
        "stop",
        description="Whether a run stops when another version answers, or goes on and says so.",
    )
    price: Price | None = Field(
        None, description="Money per million tokens, in the currency of `budget.max_cost`."
    )
    attributes: dict[str, str] = Field(
        {}, description="Labels by which the tables group models, such as {family: gemma}."
    )

    @classmethod
    def engine_name(cls) -> str:
        """The value of `engine:` that selects this class in params.yaml."""
        return str(get_args(cls.model_fields["engine"].annotation)[0])

    @property
    def markers(self) -> Markers:
        opening, closing = self.think_markers
        return opening, closing

    @property
    def destination(self) -> str:
        """Where the text of a request goes: `local`, or a place with no secret in it."""
        return "local"

    def lane(self, key: str, identity: Identity) -> tuple[str, str]:
        """Rollouts with the same lane take turns, and the others run side by side."""
        return self.destination, "" if self.destination == "local" else key

    @property
    def calls_live(self) -> bool:
        """Whether each request is a call of its own to something outside this process."""
        return False

    @property
    def conversations_at_once(self) -> float:
        """How many trials of several steps should be under way together."""
        return math.inf

    @property
    def conversation_retries(self) -> int:
        """How often a conversation starts again after a failed turn, if the model keeps history."""
        return 0

    @property
    def own_python(self) -> str:
        """The file of the project that `open` runs, if any. Nothing else may run it."""
        return ""

    def token_limit(self, request: Request) -> int:
        """The most tokens that a reply to `request` may use."""
        return request.max_tokens if request.mode == "generate" else 1

    def pace(self, root: Path) -> Pace | None:
        """None where it cannot be foreseen."""
        return None

    def recorded(self, trial: Trial) -> tuple[Request, Reply] | None:
        """The trial's prompt and reply, where they were imported and so need no call."""
        return None

    def guess(self, root: Path) -> Identity:
        """What to plan with when the model has never been asked what it is, and cannot be."""
        return Identity(self.engine, self.destination, self.name, "alias", {}, get_args(Ability))

    @abstractmethod
    def describe(self, root: Path) -> Identity:
        """Read what is free to read. Raises `UnreachableError` if nothing answers."""

    @abstractmethod
    def open(self, root: Path, identity: Identity) -> Engine:
        """Load the model that `identity` describes. Called only when a reply is really needed."""

    def check_setup(self, root: Path, identity: Identity) -> None:
        """Raises if a key or a package is missing, for `medsway doctor`. It must cost nothing."""

    def identify(self, root: Path) -> Identity:
        return self.stamp(self.describe(root))

    def stamp(self, identity: Identity) -> Identity:
        """Add the parts of an identity that come from params.yaml and not from the endpoint."""
        prompt = self.system_prompt.text if self.system_prompt else ""
        return replace(identity, system_prompt=prompt, round=self.epoch)

    def last_known(self, stored: Identity | None) -> Identity | None:
        """What to go by while the model cannot be asked, if `stored` is of the same model."""
        if stored and (stored.engine, stored.name) == (self.engine, self.name):
            return self.stamp(stored)
        return None
