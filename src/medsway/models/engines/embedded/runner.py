"""What the two ways of running a model have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import get_layer_types_and_kwargs

from medsway.models.engines.embedded.writer import Writer

Continuation = tuple[tuple[int, ...], tuple[int, ...]]
"""A prompt, and the tokens after it whose log-probability is wanted."""


class Sizes(NamedTuple):
    """How much work goes together on a kind of device."""

    batch_flops: float
    """A few seconds of arithmetic, which is what a kill can lose."""
    pass_tokens: int
    call_scores: int
    """The pairs of a query and a key in one attention call. A processor is fastest with as few as
    its cache holds, and a GPU with the whole pass."""
    rows: int
    """The replies that are written together."""


CPU = Sizes(batch_flops=1e12, pass_tokens=1024, call_scores=2**16, rows=64)
GPU = Sizes(batch_flops=2e14, pass_tokens=2**15, call_scores=2**25, rows=256)


def _cache_bytes(model: Any) -> int:
    """The room for kept conversations, and as much again for the replies being written."""
    if model.device.type != "cuda":
        return 2 * 2**30 if model.device.type == "cpu" else 4 * 2**30
    memory = torch.cuda.get_device_properties(model.device).total_memory
    return int(memory - model.get_memory_footprint()) // 4


def length_dependent(config: Any) -> bool:
    """Whether positions are encoded by the longest sequence in a batch (dynamic RoPE)."""
    rope = str(getattr(config, "rope_parameters", None))
    return "dynamic" in rope or "longrope" in rope


def _layer_kinds(config: Any) -> list[str]:
    """Each layer's kind. A model with no attention heads (RWKV, xLSTM) is taken to be recurrent."""
    if not getattr(config, "num_attention_heads", None):
        return ["linear_attention"]
    return list(get_layer_types_and_kwargs(config)[0])


def only_attends(config: Any) -> bool:
    """Whether every layer is attention, over all earlier tokens or over a sliding window."""
    return set(_layer_kinds(config)) <= {"full_attention", "sliding_attention"}


def windows(config: Any) -> list[int | None]:
    """Each layer's sliding window, if it has one."""
    sliding = (kind == "sliding_attention" for kind in _layer_kinds(config))
    return [config.sliding_window if slides else None for slides in sliding]


class Runner(ABC):
    def __init__(self, model: Any) -> None:
        self.model = model
        config = model.config.get_text_config(decoder=True)
        self.context: int | None = getattr(config, "max_position_embeddings", None)
        self.sizes = CPU if model.device.type == "cpu" else GPU
        affordable = int(self.sizes.batch_flops / (2 * model.num_parameters()))
        self.batch_tokens = min(max(affordable, 512), 16_384)
        heads = getattr(config, "num_attention_heads", None) or 1
        head_size = getattr(config, "head_dim", None) or config.hidden_size // heads
        width = (getattr(config, "num_key_value_heads", None) or heads) * head_size
        token_bytes = 2 * config.num_hidden_layers * width * model.dtype.itemsize
        self.cache_tokens: int = _cache_bytes(model) // token_bytes
        self.writing_tokens = self.cache_tokens
        """The room for the replies that are written together, with their prompts."""

    def expect(self, prompts: Sequence[Sequence[int]], later_turns: bool) -> None:  # noqa: B027
        """Called before each list of requests, so that a runner can keep work for the next list."""

    @abstractmethod
    def score(self, continuations: Sequence[Continuation]) -> list[float]:
        """The summed log-probability of each continuation."""

    @abstractmethod
    def write(self, writers: Sequence[Writer]) -> None:
        """Feed each writer logits until it is done."""

    def _logprobs(self, logits: torch.Tensor, rows: object, tokens: object) -> list[float]:
        """The log-probability of each token, in its row of the logits."""
        logprobs = logits.log_softmax(-1, dtype=torch.float32)
        return logprobs[self._tensor(rows), self._tensor(tokens)].tolist()

    def _tensor(self, values: object) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.long, device=self.model.device)
