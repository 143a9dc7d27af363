"""Attention over a token trie, and over the rows that grow from it.

The model keeps its own layers and weights. transformers hands this module each layer's queries,
keys and values, along with the `layout` that was passed to the model.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from medsway.models.engines.embedded.kernels import attend
from medsway.models.engines.embedded.kv_cache import Store
from medsway.models.engines.embedded.trie import Indices, Trie

IMPLEMENTATION = "medsway_tree"
BLOCK = 128
"""Queries per attention call. Each block meets only its own ancestors, not the whole pass."""
_WIDTH_STEP = 32
_GROWTH = 64
_UNSUPPORTED = ("softcap", "s_aux", "position_bias")


class Layer(NamedTuple):
    number: int
    scale: float | None
    window: int | None
    """How many tokens a query sees, itself included. None is all before it."""


class Layout(Protocol):
    def attend(self, layer: Layer, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """Takes (1, heads, tokens, size), and returns (1, tokens, heads, size)."""


def _attention(
    module: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    if mask is not None or any(options.get(name) is not None for name in _UNSUPPORTED):
        raise NotImplementedError("this attention is more than causal")
    layout: Layout = options["layout"]
    layer = Layer(module.layer_idx, options.get("scaling"), options.get("sliding_window"))
    # A model may keep its window in its masks alone, and a short trial would not show that.
    if layer.window != options["windows"][layer.number]:
        raise NotImplementedError("this attention does not tell its window")
    return layout.attend(layer, q, k, v), None


AttentionInterface.register(IMPLEMENTATION, _attention)


def _masks(visible: Tensor, gaps: Tensor, dtype: torch.dtype) -> Callable[[int | None], Tensor]:
    """The additive mask for each window. `gaps` is how far each key lies behind each query."""

    @cache
    def mask(window: int | None) -> Tensor:
        seen = visible if window is None else visible & (gaps < window)
        return torch.zeros_like(seen, dtype=dtype).masked_fill_(~seen, -torch.inf)

    return mask


class Rows:
    """The keys and values of the replies being written, one row each, padded on the right."""

    def __init__(self, lengths: Sequence[int], device: torch.device, dtype: torch.dtype) -> None:
        self.lengths = list(lengths)
        self._device, self._dtype = device, dtype
        self._layers: dict[int, list[Tensor]] = {}

    def fill(self, layer: int, row: int, k: Tensor, v: Tensor) -> None:
        """Start a row from its prompt's keys and values, each (heads, tokens, size)."""
        if layer not in self._layers:
            rows, room = len(self.lengths), max(self.lengths) + _GROWTH
            shapes = [(rows, len(x), room, x.shape[2]) for x in (k, v)]
            self._layers[layer] = [k.new_zeros(shape, dtype=self._dtype) for shape in shapes]
        for held, x in zip(self._layers[layer], (k, v), strict=True):
            held[row, :, : x.shape[1]] = x

    def drop(self, row: int) -> None:
        """Remove a row. The last row takes its place, so that only one row is copied."""
        last = len(self.lengths) - 1
        length = self.lengths.pop()
        if row < last:
            self.lengths[row] = length
            for caches in self._layers.values():
                for held in caches:
                    held[row, :, :length] = held[last, :, :length]

    def advance(self) -> Tensor:
        """Make room for one more token in every row, and return their positions."""
        self._positions = torch.tensor(self.lengths, device=self._device)
        self._rows = torch.arange(len(self.lengths), device=self._device)
        self.lengths = [length + 1 for length in self.lengths]
        columns = torch.arange(max(self.lengths), device=self._device)
        gaps = self._positions[:, None, None, None] - columns
        self._mask = _masks(gaps >= 0, gaps, self._dtype)
        for caches in self._layers.values():
            if caches[0].shape[2] < len(columns):
                caches[:] = [pad(x[: len(self._rows)], (0, 0, 0, _GROWTH)) for x in caches]
        return self._positions

    def attend(self, layer: Layer, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        rows, mask, caches = len(self._rows), self._mask(layer.window), self._layers[layer.number]
        for held, x in zip(caches, (k, v), strict=True):
            held[self._rows, :, self._positions] = x[0].transpose(0, 1).to(self._dtype)
        keys, values = (held[:rows, :, : mask.shape[3]] for held in caches)
        # Heads that share their keys go in as one head's queries, so the keys are read once.
        grouped = q[0].transpose(0, 1).reshape(rows, k.shape[1], -1, q.shape[3]).to(self._dtype)
        out = scaled_dot_product_attention(grouped, keys, values, mask, scale=layer.scale)
        return out.reshape(1, rows, q.shape[1], -1).to(q.dtype)


class Tree:
    """A walk through a trie, a pass at a time."""

    def __init__(self, trie: Trie, store: Store, dtype: torch.dtype, rows: Rows | None) -> None:
        """`rows` is filled with the keys and values of each of the trie's sequences."""
        self._trie, self._store, self._dtype, self._rows = trie, store, dtype, rows

    def advance(self, nodes: Indices) -> None:
        """Prepare the pass over these nodes, which follow those of the pass before."""
        trie, places = self._trie, self._store.places
        self._store.advance(nodes)
        self._blocks = []
        for first in range(0, len(nodes), BLOCK):
            block = slice(first, first + BLOCK)
            context = trie.context(nodes[block])
            keys = places(context)
            visible = torch.as_tensor(trie.visible(nodes[block]), device=keys.device)
            behind = trie.depths[nodes[block], None] - trie.depths[context]
            gaps = torch.as_tensor(behind, device=keys.device)
            # Padded to few distinct widths, since oneDNN compiles a kernel for each.
            spare = (0, -len(keys) % _WIDTH_STEP)
            mask = _masks(pad(visible, spare), pad(gaps, spare), self._dtype)
            self._blocks.append((block, pad(keys, spare), mask))
        paths = enumerate(trie.paths if self._rows else ())
        self._ending = [(row, places(path)) for row, path in paths if path[-1] in nodes]

    def attend(self, layer: Layer, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        # Tokens first, so that picking a token copies one contiguous stretch.
        states = self._store.add(layer.number, [x[0].transpose(0, 1) for x in (k, v)])

        def pick(places: Tensor) -> list[Tensor]:
            return [x.index_select(0, places).transpose(0, 1) for x in states]

        if self._rows:
            for row, path in self._ending:
                self._rows.fill(layer.number, row, *pick(path))
        parts = []
        for queries, places, mask in self._blocks:
            keys, values = pick(places)
            out = attend(q[0, :, queries], keys, values, mask(layer.window), layer.scale)
            parts.append(out.transpose(0, 1))
        return torch.cat(parts)[None]
