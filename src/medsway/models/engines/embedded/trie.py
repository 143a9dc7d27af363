"""Token sequences with each shared prefix stored once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from medsway.models.weights.prompts import shared_length

Indices = NDArray[np.int64]


class Trie:
    """Nodes are numbered depth first, so the descendants of node i are those up to `ends[i]`."""

    def __init__(self, sequences: Sequence[tuple[int, ...]]) -> None:
        tokens: list[int] = []
        depths: list[int] = []
        paths: dict[tuple[int, ...], Indices] = {}
        ends = np.zeros(sum(map(len, set(sequences))), np.int64)
        previous: tuple[int, ...] = ()
        path: Indices = np.zeros(0, np.int64)
        for sequence in sorted(set(sequences)):
            shared, first = shared_length(previous, sequence), len(tokens)
            tokens += sequence[shared:]
            depths += range(shared, len(sequence))
            path = np.concatenate([path[:shared], np.arange(first, len(tokens))])
            ends[path] = len(tokens)
            paths[sequence], previous = path, sequence
        self.tokens: Indices = np.array(tokens, np.int64)
        self.depths: Indices = np.array(depths, np.int64)
        self.ends: Indices = ends[: len(tokens)]
        self.paths = [paths[sequence] for sequence in sequences]
        """The nodes of each sequence, in the order given."""

    def __len__(self) -> int:
        return len(self.tokens)

    def context(self, nodes: Indices) -> Indices:
        """These nodes, which are sorted, and all that any of them descends from."""
        earlier = np.arange(nodes[-1] + 1)
        return np.flatnonzero(nodes[np.searchsorted(nodes, earlier)] < self.ends[earlier])
