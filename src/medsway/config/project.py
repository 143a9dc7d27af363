"""A project folder, where things live in it, and what it takes from the environment."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from medsway.config.root import find_root
from medsway.files.vault import Vault

if TYPE_CHECKING:
    from medsway.config.params import Params

NO_TELEMETRY = {
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "VLLM_NO_USAGE_STATS": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}


class Environment(msgspec.Struct, frozen=True):
    """The environment variables of these names, in capitals. An empty one counts as not set."""

    medsway_data_mirror: str | None = None
    mlflow_tracking_uri: str | None = None
    mlflow_experiment_name: str | None = None
    dvc_exp_name: str | None = None
    """Set by `dvc exp run`."""
    dvc_root: str | None = None
    """Set by DVC. Under `dvc exp run --temp` it names the real project, not the scratch copy."""
    dvc_stage: str | None = None
    """Set by DVC while it runs a stage."""

    @classmethod
    def read(cls) -> "Environment":
        return msgspec.convert({name.lower(): x for name, x in os.environ.items() if x}, cls)


def silence_telemetry() -> None:
    os.environ.update(NO_TELEMETRY)


@dataclass(frozen=True)
class Project:
    root: Path
    """Holds params.yaml and the stages' outputs."""
    env: Environment

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """The project that holds `start`, or else the working directory."""
        silence_telemetry()
        return cls(find_root(start), Environment.read())

    @cached_property
    def params(self) -> "Params":
        from medsway.config.loading import load_params

        return load_params(self.root / "params.yaml", self.home)

    @property
    def home(self) -> Path:
        """The folder of the journal and the vault.

        It differs from `root` only in DVC's scratch copies.
        """
        named = Path(self.env.dvc_root).resolve() if self.env.dvc_root else None
        return named if named and self.root.is_relative_to(named) else self.root

    @property
    def mirror(self) -> Path | None:
        folder = self.env.medsway_data_mirror
        return self.home / Path(folder).expanduser() if folder else None

    @property
    def journal_path(self) -> Path:
        return self.home / ".medsway" / "journal.sqlite"

    @property
    def vault_path(self) -> Path:
        return self.home / ".medsway" / "vault.sqlite"

    @cached_property
    def vault(self) -> Vault:
        return Vault(self.vault_path, self.params.hidden())
