"""Layers that compute what transformers' own do, in about half the steps.

Writing a token is bound by the number of steps on a GPU, and partly so on a processor.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm

from medsway.models.engines.embedded.attention import Layer, Layout
from medsway.models.engines.embedded.kernels import is_known


class _Norm(nn.Module):
    def __init__(self, norm: Any) -> None:
        super().__init__()
        # Gemma stores each weight less one, and scales in float32.
        is_gemma = type(norm).__name__.startswith("Gemma")
        self.weight = norm.weight.detach().float() + 1 if is_gemma else norm.weight
        self._epsilon = norm.eps if is_gemma else norm.variance_epsilon

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight
        return rms_norm(x.to(weight.dtype), weight.shape, weight, self._epsilon).to(x.dtype)


def _joined(layers: list[nn.Linear]) -> nn.Linear:
    """One product in the place of these. They go on working, as views of its weights."""
    sizes = [layer.out_features for layer in layers]
    joined = nn.Linear(layers[0].in_features, sum(sizes), bias=False, device="meta")
    joined.weight = nn.Parameter(torch.cat([layer.weight.data for layer in layers]))
    for layer, part in zip(layers, joined.weight.data.split(sizes), strict=True):  # type: ignore[no-untyped-call]
        layer.weight.data = part
    if layers[0].bias is not None:
        joined.bias = nn.Parameter(torch.cat([layer.bias.data for layer in layers]))
    return joined


class _Attention(nn.Module):
    """Projects queries, keys and values in one product, and rotates queries and keys together."""

    def __init__(self, own: Any, window: int | None) -> None:
        super().__init__()
        projections = [own.q_proj, own.k_proj, own.v_proj]
        self.qkv, self.out = _joined(projections), own.o_proj
        self.norms = [_Norm(norm) for name, norm in own.named_children() if name.endswith("_norm")]
        self._layer, self._size = Layer(own.layer_idx, own.scaling, window), own.head_dim
        self._heads = [projection.out_features // own.head_dim for projection in projections[:2]]
        self._rotates = getattr(own, "use_rope", True)
        self._signs = self.qkv.weight.new_ones(own.head_dim)
        self._signs[: own.head_dim // 2] = -1

    def forward(
        self, hidden_states: Tensor, position_embeddings: Any, layout: Layout, **_: object
    ) -> tuple[Tensor, None]:
        tokens, both = hidden_states.shape[1], sum(self._heads)
        projected = self.qkv(hidden_states).view(tokens, -1, self._size)
        qk, v = projected[:, :both], projected[:, both:]
        if self.norms:
            pairs = zip(self.norms, qk.split(self._heads, 1), strict=True)
            qk = torch.cat([norm(x) for norm, x in pairs], 1)
        if self._rotates and position_embeddings is not None:
            cos, sin = (x.transpose(0, 1) for x in position_embeddings)
            qk = qk.roll(self._size // 2, -1).mul_(sin * self._signs).addcmul_(qk, cos)
        q, k = qk.split(self._heads, 1)
        return self.out(layout.attend(self._layer, q, k, v).reshape(1, tokens, -1)), None


def fused_layers(model: Any, windows: list[int | None]) -> dict[str, nn.Module]:
    """What can take the place of each attention layer and norm, by name. It needs a `layout`."""
    if not is_known(model):
        return {}
    inside = set(model.get_decoder().modules())
    own = {name: module for name, module in model.named_modules() if module in inside}
    norms = {name: _Norm(one) for name, one in own.items() if name.endswith(("layernorm", ".norm"))}
    attention = {name: one for name, one in own.items() if name.endswith(".self_attn")}
    return norms | {n: _Attention(one, windows[one.layer_idx]) for n, one in attention.items()}
