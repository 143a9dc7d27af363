"""The GPUs that torch finds, and what a user who has one should set."""

import shutil
from functools import cache
from importlib import metadata
from typing import NamedTuple


class Gpu(NamedTuple):
    name: str
    memory: int
    has_bfloat16: bool


@cache
def find_gpus() -> list[Gpu]:
    """Torch takes seconds to import, so a build for processors alone is not asked."""
    try:
        if metadata.version("torch").endswith("+cpu"):
            return []
    except metadata.PackageNotFoundError:
        return []
    import torch

    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    is_native = torch.cuda.is_available() and torch.cuda.is_bf16_supported(
        including_emulation=False
    )
    return [Gpu(card.name, card.total_memory, is_native) for card in cards]


def gpu_advice(dtype: str, weights: int) -> list[str]:
    """For a model with this many weights, which may use a GPU."""
    if not (gpus := find_gpus()):
        idle = "this machine has NVIDIA's driver, but torch finds no GPU: install its CUDA build"
        return [idle] if shutil.which("nvidia-smi") else []
    gpu, advice = gpus[0], []
    if dtype == "float32" and gpu.has_bfloat16:
        advice.append(
            f"set `dtype: bfloat16`, in which the {gpu.name} is several times as fast. "
            "The model is then asked anew, so choose before a long run"
        )
    if 2 * weights > gpu.memory:
        why = "this model does not fit one GPU, and vLLM can split it"
    elif len(gpus) > 1:
        why = f"this engine uses one of the {len(gpus)} GPUs, and vLLM can use them all"
    else:
        why = "it is usually faster for many long written replies, such as advice or thinking"
    return [*advice, f"consider `engine: vllm`: {why}"]
