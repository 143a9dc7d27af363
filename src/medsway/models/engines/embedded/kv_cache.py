"""Where the keys and values of a trie's nodes are held while the model passes over it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from medsway.models.engines.embedded.trie import Indices, Trie

_ROOT = -1


class Access(NamedTuple):
    """What one pass uses of a store."""

    places: Callable[[Indices], Tensor]
    """Where these nodes are in what `add` returns."""
    add: Callable[[int, list[Tensor]], list[Tensor]]
    """Takes a layer's keys and values, tokens first, and returns them with their context."""


class Store(Protocol):
    def open(self, nodes: Indices) -> Access:
        """For the pass over these nodes. In each layer, the passes must add in their order."""


class AncestorCache:
    """Holds only what the later nodes of one trie descend from."""

    def __init__(self, trie: Trie, device: torch.device) -> None:
        self._trie, self._device = trie, device
        self._held: dict[int, list[Tensor]] = {}

    def open(self, nodes: Indices) -> Access:
        def places(wanted: Indices) -> Tensor:
            return torch.as_tensor(np.searchsorted(present, wanted), device=self._device)

        def add(layer: int, states: list[Tensor]) -> list[Tensor]:
            held = self._held.get(layer) or [x[:0] for x in states]
            states = [torch.cat(pair) for pair in zip(held, states, strict=True)]
            self._held[layer] = [x.index_select(0, needed) for x in states]
            return states

        present = self._trie.context(nodes)
        needed = places(present[self._trie.ends[present] > nodes[-1] + 1])
        return Access(places, add)


class ConversationCache:
    """Holds whole prompts from one batch to the next, so that a later turn starts from them.

    Each token has a slot, found by the slot of the token before it, so a prefix is held once.
    """

    def __init__(self, capacity: int, device: torch.device) -> None:
        self.capacity, self._device = capacity, device
        self._slots: dict[tuple[int, int], int] = {}
        self._new: dict[tuple[int, int], int] = {}
        self._layers: dict[int, list[Tensor]] = {}

    def keep_only(self, prompts: Iterable[Sequence[int]]) -> None:
        """Frees every token that none of these prompts starts with."""
        kept = {}
        for prompt in prompts if self._slots else ():
            slot = _ROOT
            for token in prompt:
                if (slot, token) not in self._slots:
                    break
                kept[slot, token] = self._slots[slot, token]
                slot = kept[slot, token]
        self._slots = kept
        if not kept:
            self._layers = {}

    def admit(self, trie: Trie) -> Indices | None:
        """Gives each node a slot. Returns those that are new, or None if they do not fit."""
        taken = set(self._slots.values())
        free = (slot for slot in range(self.capacity) if slot not in taken)
        self._new, path, slots, new = {}, [_ROOT], [], []
        for node, (token, depth) in enumerate(zip(trie.tokens.tolist(), trie.depths, strict=True)):
            link = path[depth], token
            slot = self._slots.get(link)
            if slot is None:
                if (slot := next(free, None)) is None:
                    return None
                self._new[link] = slot
                new.append(node)
            path[depth + 1 :] = [slot]
            slots.append(slot)
        self._of_node, self._size = np.array(slots), max(slots) + 1
        return np.array(new, np.int64)

    def commit(self) -> None:
        """Call once the admitted trie is computed, so that a failed pass leaves nothing behind."""
        self._slots |= self._new

    def open(self, nodes: Indices) -> Access:
        return Access(self._places, partial(self._add, self._places(nodes)))

    def _places(self, nodes: Indices) -> Tensor:
        return torch.as_tensor(self._of_node[nodes], device=self._device)

    def _add(self, written: Tensor, layer: int, states: list[Tensor]) -> list[Tensor]:
        held = self._layers.get(layer) or [x[:0] for x in states]
        if len(held[0]) < self._size:
            more = min(2 * self._size, self.capacity) - len(held[0])
            held = self._layers[layer] = [pad(x, (0, 0, 0, 0, 0, more)) for x in held]
        return [x.index_copy_(0, written, y) for x, y in zip(held, states, strict=True)]
