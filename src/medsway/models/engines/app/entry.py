"""How `engine: http` is identified and opened. Its engine is imported only on `open`."""

from pathlib import Path

from medsway.core.records import Identity
from medsway.models.base import Engine
from medsway.models.engines.app.settings import HttpSettings
from medsway.models.network.inputs import application_identity


class HttpEntry(HttpSettings):
    def describe(self, root: Path) -> Identity:
        """Made from the settings alone, since an application has no free call that describes it."""
        stored = self.model_dump(include={"body", "answer", "version", "trace", "finish"})
        facts = self.facts(**stored)
        return application_identity("http", self.destination, self.name, facts, self.input_names)

    def open(self, root: Path, identity: Identity) -> Engine:
        from medsway.models.engines.app.engine import HttpEngine

        return HttpEngine(self, root)
