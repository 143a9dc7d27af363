"""How `engine: openai` is identified and opened. Its engine is imported only on `open`."""

from pathlib import Path

from msgspec.structs import replace

from medsway.core.records import Identity
from medsway.models.base import Engine
from medsway.models.engines.openai.settings import USUAL_ABILITIES, OpenAISettings


class OpenAIEntry(OpenAISettings):
    def lane(self, key: str, identity: Identity) -> tuple[str, str]:
        # Ollama would unload one model to answer for another at every call, so they take turns.
        if identity.facts.get("server") == "ollama":
            return self.destination, ""
        return super().lane(key, identity)

    def guess(self, root: Path) -> Identity:
        abilities = USUAL_ABILITIES if self.abilities is None else tuple(self.abilities)
        return replace(super().guess(root), abilities=abilities)

    def describe(self, root: Path) -> Identity:
        from medsway.models.engines.openai.identity import describe

        return describe(self, root)

    def open(self, root: Path, identity: Identity) -> Engine:
        from medsway.models.engines.openai.batch import BatchEngine
        from medsway.models.engines.openai.chat import ChatEngine
        from medsway.models.engines.openai.negotiation import Negotiation

        return (BatchEngine if self.batch else ChatEngine)(Negotiation(self, root, identity))
