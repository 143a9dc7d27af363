"""Faster arithmetic on x86 processors.

torch ships two libraries of products, and sends float32 to MKL. On an AMD processor with AVX-512,
MKL reaches under half the speed of oneDNN. With AVX2 alone it is the faster, but for products
of a few rows. The choice goes by the processor and not by a timing, so that one machine always
gives the same bits.

bfloat16 goes to oneDNN anyway, but torch has it lay out the weights anew for every product. Where
the processor has bfloat16 instructions, they are laid out once. Elsewhere they go to FBGEMM.
"""

import ctypes
import math
import platform
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, scaled_dot_product_attention, silu

from medsway.models.engines.embedded.precision import has_bfloat16_instructions
from medsway.models.engines.embedded.runner import only_attends

_KNOWN_ARCHITECTURES = (
    *("llama", "mistral", "qwen2", "qwen3", "smollm3", "granite", "granitemoehybrid"),
    *("gemma", "gemma2", "gemma3", "gemma3_text"),
)
"""Architectures whose attention layers never read a linear layer's weights themselves, and in
which whatever is called `mlp` is the same gated one."""
_AVAILABLE = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
_FBGEMM = "fbgemm" in torch.backends.quantized.supported_engines and hasattr(
    torch.ops.quantized, "linear_dynamic_fp16"
)
ONEDNN_ONLY = torch.backends.cpu.get_cpu_capability() == "AVX512"
NATIVE_BFLOAT16 = has_bfloat16_instructions()
_LARGE_SCORES = 50_000
"""With fewer attention scores for each key head, calling oneDNN costs more than it saves."""
_FEW_ROWS = 48
_HALF_EXPONENT = 15
_COPIED_BYTES = 2 * 2**30
"""Weights up to this size may be held twice, once in each library's layout."""
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _applies(x: Any, dtype: torch.dtype = torch.float32) -> bool:
    return bool(_AVAILABLE and x.device.type == "cpu" and x.dtype == dtype)


def _emulates_bfloat16(model: Any) -> bool:
    return _applies(model, torch.bfloat16) and not NATIVE_BFLOAT16


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    y: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return y


def _packed(weight: Tensor) -> Any:
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 256)


class _OnednnLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.packed = _packed(layer.weight)
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        return _linear(x, self.packed, self.bias)


class _MixedLinear(nn.Module):
    """Uses MKL for many rows. For few, as in generation, it uses oneDNN, up to twice as fast."""

    def __init__(self, layer: nn.Linear, may_copy: bool) -> None:
        super().__init__()
        self.weight, self.bias, self._may_copy = layer.weight, layer.bias, may_copy

    @cached_property
    def _for_few_rows(self) -> Any:
        return _packed(self.weight) if self._may_copy else self.weight

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[:-1].numel() > _FEW_ROWS:
            return linear(x, self.weight, self.bias)
        return _linear(x, self._for_few_rows, self.bias)


class _HalfLinear(nn.Module):
    """For bfloat16 on a processor without it, where torch takes the rows one at a time.

    FBGEMM holds the weights in float16, and computes in float32. Scaled by a power of two to fill
    float16's range, a weight keeps every digit unless it is under a billionth of the largest.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach().float()
        largest = max(abs(float(end)) for end in weight.aminmax())
        # FBGEMM would clip a damaged weight to a finite one.
        exponent = math.frexp(largest)[1] if math.isfinite(largest) else math.nan
        self._unit = torch.tensor(2.0 ** (exponent - _HALF_EXPONENT))
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight.div_(self._unit), None)
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = torch.ops.quantized.linear_dynamic_fp16.default(x.float(), self._packed)
        y.mul_(self._unit)
        return (y if self.bias is None else y.add_(self.bias)).to(x.dtype)


class _InPlaceSwiGLU(nn.Module):
    """Computes in place, which keeps the widest activations in the processor's cache."""

    def __init__(self, mlp: Any) -> None:
        super().__init__()
        self.gate, self.up, self.down = mlp.gate_proj, mlp.up_proj, mlp.down_proj

    def forward(self, x: Tensor) -> Any:
        return self.down(silu(self.gate(x), inplace=True).mul_(self.up(x)))


def is_known(model: Any) -> bool:
    """Whether the model's layers are those that the faster ones were written after."""
    config = model.config.get_text_config(decoder=True)
    return model.config.model_type in _KNOWN_ARCHITECTURES and only_attends(config)


def speed_up(model: Any) -> None:
    """Swap layers for ones that compute the same, where that is known to be safe."""
    is_bfloat16 = _applies(model, torch.bfloat16)
    if not ((is_bfloat16 or _applies(model)) and is_known(model)):
        return
    product: Callable[[Any], nn.Module]
    if _emulates_bfloat16(model):
        if not _FBGEMM:
            return
        product = _HalfLinear
    elif ONEDNN_ONLY:
        product = _OnednnLinear
    else:
        product = partial(_MixedLinear, may_copy=model.get_memory_footprint() <= _COPIED_BYTES)
    swiglu = getattr(model.config, "hidden_act", None) == "silu"
    # Names and not modules, so that each layer's old weights are freed as it is replaced.
    for name in [name for name, _ in model.named_modules() if swiglu and name.endswith(".mlp")]:
        model.set_submodule(name, _InPlaceSwiGLU(model.get_submodule(name)))
    head = model.get_output_embeddings()
    for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
        model.set_submodule(name, product(model.get_submodule(name)))
    # In bfloat16 the head's own weights are read, to tell the leading logits apart.
    if is_bfloat16:
        model.get_output_embeddings().weight = head.weight


def attention_dtype(model: Any) -> torch.dtype:
    """The dtype for attention.

    Without bfloat16 instructions, float32 is two to three times as fast.
    """
    return torch.float32 if _emulates_bfloat16(model) else model.dtype


def keep_freed_memory() -> None:
    """Make glibc keep freed memory, or each layer's activations would be faulted in anew."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float | None) -> Tensor:
    """Attention on (blocks, heads, tokens, size), under a mask that the heads share."""
    if not (ONEDNN_ONLY and _applies(q) and mask[0].numel() >= _LARGE_SCORES):
        return scaled_dot_product_attention(q, k, v, mask, scale=scale)
    scaled = q * (q.shape[3] ** -0.5 if scale is None else scale)
    heads = []
    for added, *block in zip(mask[:, 0], scaled, k.contiguous(), v.contiguous(), strict=True):
        for x, keys, values in zip(*block, strict=True):
            scores = torch.ops.mkldnn._linear_pointwise.binary(x, added, keys, None, "add")
            heads.append(_linear(scores.softmax(-1), values.T))
    return torch.stack(heads).view(*q.shape[:3], -1)
