"""An entry with `engine: vllm`: open weights on the user's own GPUs, in this process."""

import json
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, JsonValue, field_validator

from medsway.core.errors import UnreachableError
from medsway.core.records import Identity
from medsway.models.base import Engine, missing_extra
from medsway.models.weights.entry import WeightsEntry
from medsway.models.weights.files import Weights

METHOD = "1"
"""Raised when a change to prompting, scoring or sampling would change the replies."""

_CAPACITY = (
    *("gpu_memory_utilization", "kv_cache_memory_bytes", "cpu_offload_gb", "download_dir"),
    *("max_num_seqs", "max_num_batched_tokens", "enforce_eager", "enable_prefix_caching"),
    *("data_parallel_size_local", "data_parallel_address", "disable_log_stats"),
)
"""Arguments that affect at most the rounding. They are in no identity, so tuning keeps replies."""
_RESERVED_ARGUMENTS = {
    "model": "use `name`",
    "revision": "use `revision` beside `name`",
    "tensor_parallel_size": "use `tensor_parallel`",
    "pipeline_parallel_size": "use `pipeline_parallel`",
    "data_parallel_size": "use `data_parallel`",
    "distributed_executor_backend": "use `ray`",
    "data_parallel_backend": "use `ray`",
    "tokenizer": "the model's own tokenizer is used, and is part of its identity",
    "tokenizer_revision": "the model's own tokenizer is used, and is part of its identity",
    "logprobs_mode": "scores must be the model's own log-probabilities",
    "hf_token": "set HF_TOKEN in the environment, so that no file holds it",
}


class VllmEntry(WeightsEntry):
    offered = ("letters", "continuations", "schema", "prefill", "raw")

    engine: Literal["vllm"] = Field(
        description="Runs open weights on your own GPUs, through vLLM in the pipeline's process."
    )
    tensor_parallel: int = Field(1, ge=1, description="The GPUs that share each layer.")
    pipeline_parallel: int = Field(
        1, ge=1, description="The stages into which one replica's layers are divided."
    )
    data_parallel: int = Field(
        1, ge=1, description="The replicas, over which vLLM spreads the requests."
    )
    ray: bool = Field(False, description="Places the workers and replicas on a Ray cluster.")
    engine_args: dict[str, JsonValue] = Field(
        {}, description="Any other argument of vLLM's `AsyncEngineArgs`."
    )

    @field_validator("engine_args")
    @classmethod
    def _not_reserved(cls, given: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in given:
            if (argument := name.replace("-", "_").lstrip("_")) in _RESERVED_ARGUMENTS:
                raise ValueError(f"'{name}' cannot be set here: {_RESERVED_ARGUMENTS[argument]}")
            if "-" in name:
                raise ValueError(f"write '{name}' as '{argument}'")
        return given

    def describe(self, root: Path) -> Identity:
        settings = {key: value for key, value in self.engine_args.items() if key not in _CAPACITY}
        facts = {
            "precision": str(settings.pop("dtype", "auto")),
            "engine_args": json.dumps(settings, sort_keys=True),
            "method": METHOD,
            **_libraries(),
        }
        return self._identity(root, facts)

    def open(self, root: Path, identity: Identity) -> Engine:
        _libraries()
        weights = self._weights(root, identity)
        from medsway.models.engines.vllm.setup import start

        return start(self.arguments(weights), weights, self.thinking)

    def arguments(self, weights: Weights) -> dict[str, Any]:
        """The arguments for vLLM's `AsyncEngineArgs`."""
        # By name and commit, so that each machine of a cluster fetches the same files for itself.
        hub = {"model": weights.name, "revision": weights.revision}
        cluster = {"distributed_executor_backend": "ray"} if self.ray else {}
        if self.ray and self.data_parallel > 1:
            cluster["data_parallel_backend"] = "ray"
        return {
            **(hub if weights.on_hub else {"model": str(weights.folder)}),
            "tensor_parallel_size": self.tensor_parallel,
            "pipeline_parallel_size": self.pipeline_parallel,
            "data_parallel_size": self.data_parallel,
            **cluster,
            "enable_prefix_caching": True,
            "disable_log_stats": True,
            **self.engine_args,
        }


def _libraries() -> dict[str, str]:
    try:
        return {name: metadata.version(name) for name in ("vllm", "torch", "transformers")}
    except metadata.PackageNotFoundError:
        # Unreachable, so that a laptop can still make the tables from a GPU machine's replies.
        raise UnreachableError(str(missing_extra("vllm", "the vllm engine"))) from None
