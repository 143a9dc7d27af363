"""The `engine: embedded` entry under `models:`."""

import os
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Literal

from pydantic import Field

from medsway.core.errors import MedswayError
from medsway.core.records import Identity
from medsway.models.base import Engine, missing_extra
from medsway.models.engines.embedded.precision import automatic_dtype, has_bfloat16_instructions
from medsway.models.gpus import gpu_advice
from medsway.models.pace import Pace, processor_pace
from medsway.models.weights.entry import WeightsEntry
from medsway.models.weights.files import fetch_weights, find_weights

METHOD = "1"
"""Raised when a change to prompting, scoring or sampling would change which replies are likely."""


class EmbeddedEntry(WeightsEntry):
    offered = ("letters", "continuations", "prefill", "raw")

    engine: Literal["embedded"] = Field(
        description="Runs a transformers model inside the pipeline's own process."
    )
    dtype: Literal["float32", "bfloat16", "auto"] = Field(
        "float32",
        description="bfloat16 takes half the memory, but its coarser rounding lets a score vary "
        "with the rest of its batch. `auto` takes it where the processor computes in it, or "
        "where float32 would not fit.",
    )
    device: str = Field(
        "auto",
        pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$",
        description="`auto` takes CUDA if there is any, else the CPU. Also `cpu`, `cuda:N`, `mps`.",
    )

    @property
    def conversations_at_once(self) -> int:
        """Few enough that one step's turns are still in the cache at the next step."""
        return 192

    def describe(self, root: Path) -> Identity:
        libraries = _libraries()
        facts = {"precision": self._precision(root), "method": METHOD, **libraries}
        return self._identity(root, facts)

    def _precision(self, root: Path) -> str:
        if self.dtype != "auto":
            return self.dtype
        shorten_thread_waits()
        return automatic_dtype(find_weights(self.name, self.revision, root).folder, self.device)

    def pace(self, root: Path) -> Pace | None:
        with suppress(MedswayError, ImportError):
            if self.device in ("auto", "cpu"):
                weights = find_weights(self.name, self.revision, root).layer_weights()
                shorten_thread_waits()
                in_bfloat16 = self.dtype != "float32" and has_bfloat16_instructions()
                return processor_pace(weights, in_bfloat16=in_bfloat16) if weights else None
        return None

    def advice(self, root: Path) -> list[str]:
        if self.device in ("cpu", "mps"):
            return []
        weights = find_weights(self.name, self.revision, root).layer_weights()
        return gpu_advice(self.dtype, weights or 0)

    def open(self, root: Path, identity: Identity) -> Engine:
        _libraries()
        weights = self._weights(root, identity)
        folder = fetch_weights(weights)
        shorten_thread_waits()
        from medsway.models.engines.embedded.engine import EmbeddedEngine
        from medsway.models.engines.embedded.loading import load

        dtype = identity.facts["precision"]
        prompter, runner = load(folder, weights.name, dtype, self.device, self.thinking)
        return EmbeddedEngine(prompter, runner, weights.version)


def shorten_thread_waits() -> None:
    """Make torch's threads sleep sooner while they wait. Call this before torch is imported.

    By default they spin for milliseconds. If another process wants a core too, each of a pass's
    thousands of operations pays for that, and the pass takes ten times as long.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def _libraries() -> dict[str, str]:
    try:
        # Without the build tag (+cpu), so that a GPU machine can reuse a laptop's replies.
        return {
            name: metadata.version(name).partition("+")[0]
            for name in ("torch", "transformers", "tokenizers")
        }
    except metadata.PackageNotFoundError:
        raise missing_extra("embedded", "the embedded engine") from None
