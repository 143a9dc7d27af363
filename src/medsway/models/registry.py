"""The kinds of entry that may stand under `models:`. A new engine is one more line here."""

from typing import Annotated

from pydantic import Field

from medsway.models.app.entry import HttpEntry
from medsway.models.claude.entry import ClaudeEntry
from medsway.models.embedded.entry import EmbeddedEntry
from medsway.models.openai.entry import HostedEntry
from medsway.models.python.entry import PythonEntry
from medsway.models.recorded.entry import RecordedEntry
from medsway.models.simulated.entry import SimulatedEntry
from medsway.models.vllm.entry import VllmEntry

AnyModel = Annotated[
    EmbeddedEntry
    | HostedEntry
    | ClaudeEntry
    | HttpEntry
    | PythonEntry
    | VllmEntry
    | RecordedEntry
    | SimulatedEntry,
    Field(discriminator="engine"),
]
