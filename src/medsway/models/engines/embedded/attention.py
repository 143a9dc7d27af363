"""Attention over a token trie, and over the rows that grow from it.

The model keeps its own layers and weights. transformers hands this module each layer's queries,
keys and values, along with the `layout` that was passed to the model. Each step here is done once
for many rows, since on a GPU it costs more to start a step than to do it for one row.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from threading import Semaphore
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import AttentionInterface

from medsway.models.engines.embedded.batches import padded_batches
from medsway.models.engines.embedded.kernels import attend
from medsway.models.engines.embedded.kv_cache import Store
from medsway.models.engines.embedded.trie import Indices, Trie

IMPLEMENTATION = "medsway_tree"
BLOCK = 128
"""The queries that go together. Each block meets only its own ancestors, not the whole pass."""
_WIDTH_STEP = 32
"""Keys are padded to few distinct widths: oneDNN compiles a kernel for each, and CUDA's kernel
would otherwise pad the mask in every layer."""
_GROWTH = 64
_UNSUPPORTED = ("softcap", "s_aux", "position_bias")

_Masks = Callable[[int | None, int], Tensor]


class Layer(NamedTuple):
    number: int
    scale: float | None
    window: int | None
    """How many tokens a query sees, itself included. None is all before it."""


class Layout(Protocol):
    def attend(self, layer: Layer, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """Takes and returns (tokens, heads, size)."""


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
    return layout.attend(layer, *(x[0].transpose(0, 1) for x in (q, k, v)))[None], None


AttentionInterface.register(IMPLEMENTATION, _attention)


def _masks(visible: Tensor, positions: Tensor, of_keys: Tensor, dtype: torch.dtype) -> _Masks:
    """The additive mask for each window, with each query's line repeated for its group of heads.

    `visible` is (blocks, queries, keys), and the queries' and keys' positions broadcast to that.
    """

    @cache
    def mask(window: int | None, group: int) -> Tensor:
        seen = visible if window is None else visible & (of_keys > positions - window)
        once = torch.zeros_like(seen, dtype=dtype).masked_fill_(~seen, -torch.inf)
        return once[:, None, :, None].expand(-1, -1, -1, group, -1).flatten(2, 3)

    return mask


def _attend_blocks(layer: Layer, q: Tensor, keys: Tensor, values: Tensor, masks: _Masks) -> Tensor:
    """Splits the queries evenly among the blocks of keys, which are (blocks, heads, keys, size)."""
    (blocks, shared), (tokens, heads, size) = keys.shape[:2], q.shape
    # Heads that share their keys go in as one head's queries, so the keys are read once.
    grouped = q.reshape(blocks, tokens // blocks, shared, -1, size).transpose(1, 2).flatten(2, 3)
    out = attend(grouped, keys, values, masks(layer.window, heads // shared), layer.scale)
    return out.unflatten(2, (tokens // blocks, -1)).transpose(1, 2).reshape(tokens, heads, -1)  # type: ignore[no-untyped-call, no-any-return]


def _rounded_up(width: int) -> int:
    return width + -width % _WIDTH_STEP


def _stacked(lines: Sequence[Indices], width: int) -> Indices:
    """The lines as a matrix. A short one repeats its last value."""
    columns = np.arange(width)
    return np.stack([line.take(columns, mode="clip") for line in lines])


class Rows:
    """The keys and values of the replies being written, one row each, padded on the right."""

    def __init__(self, lengths: Sequence[int], device: torch.device, dtype: torch.dtype) -> None:
        self._lengths = np.array(lengths)
        self._device, self._dtype = device, dtype
        self._layers: dict[int, list[Tensor]] = {}

    def fill(self, layer: int, rows: Tensor, states: Sequence[Tensor]) -> None:
        """Start these rows from their prompts' keys and values: (rows, heads, tokens, size)."""
        if layer not in self._layers:
            count, room = len(self._lengths), _rounded_up(int(self._lengths.max()) + _GROWTH)
            shapes = [(count, x.shape[1], room, x.shape[3]) for x in states]
            self._layers[layer] = [states[0].new_zeros(one, dtype=self._dtype) for one in shapes]
        for held, x in zip(self._layers[layer], states, strict=True):
            held[rows, :, : x.shape[2]] = x.to(self._dtype)

    def keep(self, wanted: Sequence[bool]) -> Indices:
        """Removes the other rows, and returns the place that each row had before.

        The last rows fill the gaps, so that few are copied.
        """
        kept = np.flatnonzero(wanted)
        order = np.arange(len(kept))
        gaps, moved = np.setdiff1d(order, kept), kept[kept >= len(kept)]
        order[gaps] = moved
        self._lengths = self._lengths[order]
        if len(gaps):
            width = int(self._lengths[gaps].max())
            to, source = torch.as_tensor(np.stack([gaps, moved]), device=self._device)
            for caches in self._layers.values():
                for held in caches:
                    held[to, :, :width] = held[source, :, :width]
        return order

    def advance(self) -> Tensor:
        """Make room for one more token in every row, and return their positions."""
        self._positions = torch.as_tensor(self._lengths, device=self._device)
        self._rows = torch.arange(len(self._lengths), device=self._device)
        self._lengths = self._lengths + 1
        self._width = _rounded_up(int(self._lengths.max()))
        columns = torch.arange(self._width, device=self._device)
        positions = self._positions[:, None, None]
        self._masks = _masks(columns <= positions, positions, columns, self._dtype)
        for caches in self._layers.values():
            if (short := self._width - caches[0].shape[2]) > 0:
                more = (0, 0, 0, max(short, _GROWTH))
                caches[:] = [pad(x[: len(self._rows)], more) for x in caches]
        return self._positions

    def attend(self, layer: Layer, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        caches = self._layers[layer.number]
        for held, x in zip(caches, (k, v), strict=True):
            held[self._rows, :, self._positions] = x.to(self._dtype)
        keys, values = (held[: len(q), :, : self._width] for held in caches)
        return _attend_blocks(layer, q.to(self._dtype), keys, values, self._masks).to(q.dtype)


class _Call(NamedTuple):
    """Blocks of queries that are attended to together."""

    queries: slice
    keys: Tensor
    """The places in the store of each block's context: (blocks, keys)."""
    masks: _Masks


class Turn(NamedTuple):
    """Keeps passes that run side by side in order, since each needs the keys of the one before."""

    before: Semaphore
    after: Semaphore
    """Released once for each layer whose keys and values this pass has stored."""


class TreePass:
    """One pass over some nodes of a trie, which follow those of the pass before."""

    def __init__(
        self,
        trie: Trie,
        nodes: Indices,
        store: Store,
        turn: Turn,
        dtype: torch.dtype,
        call_scores: int,
        rows: Rows | None,
    ) -> None:
        """`rows` is filled with the keys and values of the trie's sequences that end here."""
        self._store, self._turn, self._rows = store.open(nodes), turn, rows
        self._calls = list(self._plan(trie, nodes, dtype, call_scores))
        paths = trie.paths if rows else []
        ending = np.flatnonzero(np.isin([path[-1] for path in paths], nodes))
        self._ending: tuple[Tensor, Tensor] | None = None
        if lines := [paths[row] for row in ending]:
            places = self._store.places(_stacked(lines, max(map(len, lines))))
            self._ending = torch.as_tensor(ending, device=places.device), places

    def _plan(
        self, trie: Trie, nodes: Indices, dtype: torch.dtype, call_scores: int
    ) -> Iterator[_Call]:
        size = min(BLOCK, len(nodes))
        blocks = [nodes[first : first + size] for first in range(0, len(nodes), size)]
        contexts = [trie.context(block) for block in blocks]
        widths = [_rounded_up(len(context)) for context in contexts]
        for part in padded_batches(widths, call_scores // size, len(blocks)):
            queries, keys = (
                _stacked(blocks[part], size),
                _stacked(contexts[part], max(widths[part])),
            )
            places = self._store.places(keys)
            # A key that repeats the one before it is padding, and is given no descendants.
            ends = trie.ends[keys] * (np.diff(keys, prepend=-1) > 0)
            facts = (queries, trie.depths[queries]), (keys, trie.depths[keys], ends)
            of_queries, of_keys = (
                torch.as_tensor(np.stack(x), device=places.device) for x in facts
            )
            (query, depth), (key, key_depth, end) = of_queries[..., None], of_keys[:, :, None]
            masks = _masks((key <= query) & (query < end), depth, key_depth, dtype)
            yield _Call(slice(part.start * size, part.stop * size), places, masks)

    def attend(self, layer: Layer, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        def pick(places: Tensor) -> list[Tensor]:
            picked = (x.index_select(0, places.flatten()) for x in states)
            return [x.view(*places.shape, *x.shape[1:]).transpose(1, 2) for x in picked]

        self._turn.before.acquire()
        states = self._store.add(layer.number, [k, v])
        if self._rows and self._ending:
            self._rows.fill(layer.number, self._ending[0], pick(self._ending[1]))
        self._turn.after.release()
        parts = []
        for queries, places, masks in self._calls:
            some = q[queries]
            if spare := queries.stop - queries.start - len(some):
                some = pad(some, (0, 0, 0, 0, 0, spare))
            keys, values = pick(places)
            parts.append(_attend_blocks(layer, some, keys, values, masks))
        return (torch.cat(parts) if len(parts) > 1 else parts[0])[: len(q)]
