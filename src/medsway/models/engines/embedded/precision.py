"""What this machine computes in, and what `dtype: auto` therefore picks."""

import threading
from pathlib import Path

from medsway.core.errors import MedswayError, first_line

_SHARE_FOR_WEIGHTS = 0.7
"""The rest of the memory is left for the cache, the activations and the system."""
_importing = threading.Lock()
"""Models are identified in threads, and importing transformers is not thread-safe."""


def has_bfloat16_instructions() -> bool:
    import torch

    return torch.cpu._is_avx512_bf16_supported()


def _parameters(folder: Path) -> int:
    """The number of parameters, counted on an empty model so that no weights are needed."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(config, trust_remote_code=False)  # type: ignore[no-untyped-call]
    except Exception as error:  # Each library in the chain has errors of its own.
        raise MedswayError(f"`dtype: auto` cannot size the model: {first_line(error)}") from None
    return int(model.num_parameters())


def automatic_dtype(folder: Path, device: str) -> str:
    """bfloat16 where the processor computes in it, or where float32 would not fit."""
    with _importing:
        import psutil
        import torch

        if device == "mps":
            is_native, memory = True, 0
        elif device != "cpu" and torch.cuda.is_available():
            is_native = torch.cuda.is_bf16_supported(including_emulation=False)
            memory = torch.cuda.get_device_properties(None).total_memory
        else:
            is_native, memory = has_bfloat16_instructions(), psutil.virtual_memory().total
        use_bfloat16 = is_native or 4 * _parameters(folder) > _SHARE_FOR_WEIGHTS * memory
    return "bfloat16" if use_bfloat16 else "float32"
