"""A project folder, where things live in it, and what it takes from the environment."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic_settings import BaseSettings, SettingsConfigDict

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


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True)

    medsway_data_mirror: Path | None = None
    mlflow_tracking_uri: str | None = None
    mlflow_experiment_name: str | None = None
    dvc_exp_name: str | None = None
    """Set by `dvc exp run`."""
    dvc_root: Path | None = None
    """Set by DVC. Under `dvc exp run --temp` it names the real project, not the scratch copy."""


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
        return cls(find_root(start), Environment())

    @cached_property
    def params(self) -> "Params":
        from medsway.config.loading import load_params

        return load_params(self.root / "params.yaml", self.home)

    @property
    def home(self) -> Path:
        """The folder of the journal and the vault.

        It differs from `root` only in DVC's scratch copies.
        """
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
