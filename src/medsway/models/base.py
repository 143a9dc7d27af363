"""What an engine implements: a `ModelEntry` for its settings, and an `Engine` that answers.

To add an engine, write both in one module under `engines/`, and list the entry in `registry.py`.
"""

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
"""The smallest useful call. If it fails too, the fault lies with the endpoint and not a prompt."""

EXTRAS = {
    "anthropic": ["anthropic[bedrock,vertex]>=2.25"],
    "azure": ["azure-identity>=1.19"],
    "embedded": ["torch>=2.13", "transformers>=5.27"],
    "vllm": ["vllm>=0.34,<0.35"],
}
"""The engines' extras, as pyproject.toml lists them."""


def missing_extra(extra: str, needed_by: str) -> MedswayError:
    """An error with the `pip install` command. It lists the packages, as medsway is not on PyPI."""
    command = f"pip install {shlex.join(EXTRAS[extra])}"
    return MedswayError(f"{needed_by} needs the `{extra}` extra: {command}")


class Ledger(Protocol):
    """An engine's access to the journal and the budget.

    Use it only from the thread that called `Engine.answer`.
    """

    def admit(self, key: str, request: Request) -> bool:
        """Whether the budget allows this call. Ask before each one.

        After a False, send no more calls, deliver those in flight, and return.
        """

    def deliver(self, replies: Mapping[str, Reply]) -> None:
        """Store replies as soon as they exist. They are on disk when this returns.

        A reply whose key was not asked for is charged to the budget, and not kept.
        """

    def take_back(self, keys: list[str]) -> None:
        """Delete delivered replies, even an earlier run's, so that they are asked for again."""

    def first_version(self) -> str:
        """The model version on this epoch's first reply, or "" before there is one."""

    def recall(self, name: str) -> str | None:
        """Read a note that an earlier process left for this epoch, such as a batch id."""

    def remember(self, name: str, value: str | None) -> None:
        """Store a note for later processes of this epoch. None deletes it."""


class Engine(Protocol):
    def answer(self, requests: Mapping[str, Request], ledger: Ledger) -> None:
        """Deliver a reply for each request, under the same journal key, in any order.

        Each reply has `time` and `version` set, and its texts have passed `storable`. Report a
        problem with one request in its reply's `finish`, and raise a `MedswayError` for one that
        affects them all.
        """


class Price(Section):
    """Money per million tokens, in the currency of `budget.max_cost`."""

    input: float = Field(ge=0, description="The price of a million prompt tokens.")
    output: float = Field(ge=0, description="The price of a million written tokens, traces too.")

    def cost(self, prompt_tokens: int, completion_tokens: int) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6


class ModelEntry(Section):
    """One entry under `models:`. A subclass adds its keys, `describe` and `open`.

    It declares `engine` as a `Literal` of its name. Every command imports every entry, so a
    subclass imports its libraries inside its methods.
    """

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
        description="What opens and closes a trace in the text, if it is none of the usual "
        "pairs. Those include the markers of gpt-oss, MedGemma, Gemma 4, Magistral and Kimi.",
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
        """The model's queue. Models in one lane take turns, and lanes run side by side."""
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
        """The expected speed, for `medsway estimate`, or None if it is unknown."""
        return None

    def recorded(self, trial: Trial) -> tuple[Request, Reply] | None:
        """The trial's prompt and reply, where they were imported and so need no call."""
        return None

    def guess(self, root: Path) -> Identity:
        """An identity to estimate with, if the model is unreachable and none is stored."""
        return Identity(self.engine, self.destination, self.name, "alias", {}, get_args(Ability))

    @abstractmethod
    def describe(self, root: Path) -> Identity:
        """The model's identity, found without a paid call.

        Raises `UnreachableError` if the model cannot be reached.
        """

    @abstractmethod
    def open(self, root: Path, identity: Identity) -> Engine:
        """The engine for the model that `identity` describes.

        A run calls this only when the journal lacks a reply.
        """

    def check_setup(self, root: Path, identity: Identity) -> None:
        """Raises if a key or a package is missing, for `medsway doctor`. It must cost nothing."""

    def advice(self, root: Path) -> list[str]:
        """What would make the model run faster on this machine, for `medsway doctor`."""
        return []

    def identify(self, root: Path) -> Identity:
        return self.stamp(self.describe(root))

    def stamp(self, identity: Identity) -> Identity:
        """The identity with the entry's system prompt and epoch label added."""
        prompt = self.system_prompt.text if self.system_prompt else ""
        return replace(identity, system_prompt=prompt, round=self.epoch)

    def last_known(self, stored: Identity | None) -> Identity | None:
        """The identity to use while the model is unreachable.

        None if `stored` is another model's.
        """
        if stored and (stored.engine, stored.name) == (self.engine, self.name):
            return self.stamp(stored)
        return None
