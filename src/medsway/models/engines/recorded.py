"""A model whose replies come with the trials of the `recorded` study."""

from pathlib import Path
from typing import ClassVar, Literal, NoReturn, Self

import msgspec
from pydantic import Field, model_validator

from medsway.core.errors import MedswayError
from medsway.core.records import Identity, Message, Reply, Request, Trial
from medsway.models.base import ModelEntry


class RecordedEntry(ModelEntry):
    """`name` is the model as the file of replies names it."""

    imported: ClassVar[bool] = True

    engine: Literal["recorded"] = Field(description="Replies that were imported from a file.")

    @model_validator(mode="after")
    def _sends_nothing(self) -> Self:
        if self.system_prompt:
            raise ValueError("a recorded model is never called, so it takes no `system_prompt`")
        return self

    def describe(self, root: Path) -> Identity:
        return Identity("recorded", "imported", self.name, "imported")

    def open(self, root: Path, identity: Identity) -> NoReturn:
        raise MedswayError(f"{self.name} cannot be asked anything: its replies were imported")

    def recorded(self, trial: Trial) -> tuple[Request, Reply] | None:
        if "replies" not in trial.material:
            return None
        if not (own := trial.material["replies"].get(self.name)):
            return trial.request, Reply(finish="unsupported", error="no reply was recorded")
        reply = msgspec.convert(own["reply"], Reply)
        request = msgspec.structs.replace(trial.request, messages=(Message("user", own["prompt"]),))
        if reply.logprobs:
            request = msgspec.structs.replace(request, mode="continuations", choices=trial.options)
        return request, reply
