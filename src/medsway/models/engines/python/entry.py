"""How `engine: python` is identified and opened. Only `open` runs the project's code."""

from pathlib import Path

from medsway.core.records import Identity, digest
from medsway.models.base import Engine
from medsway.models.engines.python.imports import imported_files
from medsway.models.engines.python.settings import PythonSettings
from medsway.models.network.inputs import application_identity


class PythonEntry(PythonSettings):
    def describe(self, root: Path) -> Identity:
        source = self.source(root)
        files = imported_files(root, self.own_python)
        imports = {path: digest(text)[:12] for path, text in files.items()}
        facts = self.facts(source=digest(source), imports=imports)
        return application_identity(
            "python", self.function, self.name, facts, self.input_names(source)
        )

    def open(self, root: Path, identity: Identity) -> Engine:
        from medsway.models.engines.python.engine import PythonEngine

        return PythonEngine(self, root)
