"""The engines that params.yaml may name. A new engine is one more entry in `ENGINES`."""

from medsway.models.base import ModelEntry
from medsway.models.engines.app.entry import HttpEntry
from medsway.models.engines.claude.entry import ClaudeEntry
from medsway.models.engines.embedded.entry import EmbeddedEntry
from medsway.models.engines.openai.entry import OpenAIEntry
from medsway.models.engines.python.entry import PythonEntry
from medsway.models.engines.recorded import RecordedEntry
from medsway.models.engines.simulated import SimulatedEntry
from medsway.models.engines.vllm.entry import VllmEntry

ENGINES: list[type[ModelEntry]] = [
    EmbeddedEntry,
    OpenAIEntry,
    ClaudeEntry,
    HttpEntry,
    PythonEntry,
    VllmEntry,
    RecordedEntry,
    SimulatedEntry,
]
