"""A project folder, and where things live in it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from medsway.config.environment import Environment, silence_telemetry
from medsway.config.root import find_root
from medsway.files.vault import Vault

if TYPE_CHECKING:
    from medsway.config.params import Params


@dataclass(frozen=True)
class Project:
    root: Path
    """Holds params.yaml and the stages' outputs."""
    env: Environment

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """The project that holds `start`, or else the working directory."""
        silence_telemetry()
        return cls(find_root(start), Environment())

    @cached_property
    def params(self) -> "Params":
        from medsway.config.loading import load_params

        return load_params(self.root / "params.yaml", self.home)

    @property
    def home(self) -> Path:
        """Holds what outlives a run. It differs from `root` only in DVC's scratch copies."""
        named = self.env.dvc_root
        return named.resolve() if named and self.root.is_relative_to(named.resolve()) else self.root

    @property
    def mirror(self) -> Path | None:
        folder = self.env.medsway_data_mirror
        return self.home / folder.expanduser() if folder else None

    @property
    def journal_path(self) -> Path:
        return self.home / ".medsway" / "journal.sqlite"

    @property
    def vault_path(self) -> Path:
        return self.home / ".medsway" / "vault.sqlite"

    @cached_property
    def vault(self) -> Vault:
        return Vault(self.vault_path, self.params.hidden())
