"""Loads a model, and chooses the fastest way of running it that is exact."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from medsway.core.errors import MedswayError, first_line
from medsway.models.engines.embedded.attention import IMPLEMENTATION
from medsway.models.engines.embedded.fused import fused_layers
from medsway.models.engines.embedded.kernels import keep_freed_memory, speed_up
from medsway.models.engines.embedded.packed import PackedRunner
from medsway.models.engines.embedded.padded import PaddedRunner
from medsway.models.engines.embedded.runner import Runner, length_dependent, only_attends
from medsway.models.weights.prompts import Prompter
from medsway.models.weights.thinking import Thinking

_LEADING = 256
_PROBE = [((5, 6, 7, 8), (9, 10)), ((5, 6, 11), (12,)), ((13, 7), (8,))]
_PROBE_TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.5}


def load(
    folder: Path, name: str, dtype: str, device: str, thinking: Thinking
) -> tuple[Prompter, Runner]:
    target = _device(device)
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder, dtype=getattr(torch, dtype), trust_remote_code=False, output_loading_info=True
        )
        model = loaded[0].to(target).eval()
    except Exception as error:  # Each library in the chain has errors of its own.
        raise MedswayError(f"cannot load the model '{name}': {first_line(error)}") from None
    if missing := sorted(loaded[1]["missing_keys"]):
        raise MedswayError(f"'{name}' lacks weights, which would be left random: {missing[0]}")
    prompter = Prompter(tokenizer, model.generation_config.eos_token_id, thinking)
    runner = choose_runner(model)
    keep_freed_memory()
    return prompter, runner


def choose_runner(model: Any) -> Runner:
    # Both runners measure the model, so they are made before `speed_up` swaps its layers.
    padded, packed = PaddedRunner(model), PackedRunner(model)
    runner = packed if _looks_packable(model) and _make_packable(model, padded, packed) else padded
    speed_up(model)
    if model.dtype == torch.bfloat16:
        model.get_output_embeddings().register_forward_hook(_in_float32)
    return runner


def _make_packable(model: Any, padded: PaddedRunner, packed: PackedRunner) -> bool:
    """Whether the model agrees with itself when packed, which its configuration does not tell.

    If so, it is left ready for that, with fused layers if they agree too.
    """
    expected, own = padded.score(_PROBE), model.config._attn_implementation

    def agrees(prepare: Callable[[], object]) -> bool:
        try:
            prepare()
            return np.allclose(packed.score(_PROBE), expected, 0, _PROBE_TOLERANCE[model.dtype])
        except (AttributeError, LookupError, TypeError, ValueError, RuntimeError):
            return False

    def put(layers: dict[str, nn.Module]) -> None:
        for name, layer in layers.items():
            replaced.setdefault(name, model.get_submodule(name))
            model.set_submodule(name, layer)

    replaced: dict[str, nn.Module] = {}
    if not agrees(lambda: model.set_attn_implementation(IMPLEMENTATION)):
        model.set_attn_implementation(own)
        return False
    if not agrees(lambda: put(fused_layers(model, packed.windows))):
        put(replaced)
    return True


def _in_float32(head: Any, inputs: tuple[Tensor], rounded: Tensor) -> Tensor:
    """The logits with the highest of each row recomputed in float32.

    In bfloat16 they step by 0.125, and tie.
    """
    leading = rounded.topk(min(_LEADING, rounded.shape[-1]), sorted=False).indices
    tokens, places = leading.unique(return_inverse=True)  # type: ignore[no-untyped-call]
    bias = None if head.bias is None else head.bias[tokens].float()
    exact = linear(inputs[0].float(), head.weight[tokens].float(), bias)
    return rounded.float().scatter_(-1, leading, exact.gather(-1, places))


def _looks_packable(model: Any) -> bool:
    config = model.config.get_text_config(decoder=True)
    return only_attends(config) and model.is_backend_compatible() and not length_dependent(config)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    found = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": torch.mps.device_count()}
    if (device.index or 0) >= found[device.type]:
        raise MedswayError(f"torch finds no device '{name}' on this machine: use `device: auto`")
    return device
