"""Runs a batch as one token trie, so that each shared prefix is computed once."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from math import ceil
from threading import Semaphore
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from medsway.models.engines.embedded.attention import BLOCK, Layout, Rows, TreePass, Turn
from medsway.models.engines.embedded.kernels import attention_dtype
from medsway.models.engines.embedded.kv_cache import AncestorCache, ConversationCache
from medsway.models.engines.embedded.lanes import lane_count, side_by_side
from medsway.models.engines.embedded.runner import Continuation, Runner, windows
from medsway.models.engines.embedded.trie import Indices, Trie
from medsway.models.engines.embedded.writer import Writer, choose

_LANE_TOKENS = 128
"""With fewer for each lane, a pass is bound by reading the weights."""
_MASK_SCORES = 2**25
"""Long prompts get shorter passes, so that their masks fit in memory."""
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""All but cuDNN's, which builds a plan for each new shape, and most shapes here are new."""
_FIRST_TURNS = 0.25
"""First turns are kept if they fill at most this share of the cache, leaving room for the rest."""


class PackedRunner(Runner):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._conversations = ConversationCache(self.cache_tokens, model.device)
        self._keeps = self._resumes = False
        self.windows = windows(model.config.get_text_config(decoder=True))
        self._rows_dtype = attention_dtype(model)
        self.writing_tokens = self.cache_tokens * model.dtype.itemsize // self._rows_dtype.itemsize

    def expect(self, prompts: Sequence[Sequence[int]], later_turns: bool) -> None:
        # First turns never start from what is kept, so a run that resumes gets the same bits.
        self._resumes = later_turns
        self._conversations.keep_only(prompts if later_turns else ())
        few = sum(map(len, prompts)) <= _FIRST_TURNS * self._conversations.capacity
        self._keeps = later_turns or few

    @torch.inference_mode()
    @sdpa_kernel(_ATTENTION_KERNELS)
    def score(self, continuations: Sequence[Continuation]) -> list[float]:
        trie = Trie([prompt + tokens[:-1] for prompt, tokens in continuations])
        pairs = zip(trie.paths, continuations, strict=True)
        nodes = np.concatenate([path[len(prompt) - 1 :] for path, (prompt, _) in pairs])
        targets = np.array([token for _, tokens in continuations for token in tokens])
        scores = np.zeros(len(nodes))
        for read, logits in self._walk(trie, nodes):
            wanted = np.flatnonzero(np.isin(nodes, read))
            rows = np.searchsorted(read, nodes[wanted])
            scores[wanted] = self._logprobs(logits, rows, targets[wanted])
        starts = np.cumsum([0, *(len(tokens) for _, tokens in continuations[:-1])])
        return [float(total) for total in np.add.reduceat(scores, starts)]

    @torch.inference_mode()
    @sdpa_kernel(_ATTENTION_KERNELS)
    def write(self, writers: Sequence[Writer]) -> None:
        active = list(writers)
        trie = Trie([writer.prompt for writer in active])
        rows = Rows([len(writer.prompt) for writer in active], self.model.device, self._rows_dtype)
        ends = np.array([path[-1] for path in trie.paths])
        for read, logits in self._walk(trie, ends, rows):
            ending = np.flatnonzero(np.isin(ends, read))
            places = self._tensor(np.searchsorted(read, ends[ending]))
            choose([active[row] for row in ending], logits[places])
        while active := [active[row] for row in rows.keep([not w.done for w in active])]:
            tokens = [writer.tokens[-1] for writer in active]
            choose(active, self._forward(tokens, rows.advance(), None, rows))

    def _walk(
        self, trie: Trie, wanted: Indices, rows: Rows | None = None
    ) -> Iterator[tuple[Indices, Tensor]]:
        """Yields, a pass at a time, the wanted nodes in it and their logits."""
        new = self._conversations.admit(trie) if self._keeps else None
        store = AncestorCache(trie, self.model.device) if new is None else self._conversations
        # Logits are not kept, so a wanted node is computed even if its keys and values are.
        todo = (
            np.union1d(new, wanted) if new is not None and self._resumes else np.arange(len(trie))
        )
        lanes = lane_count(self.model.device) if len(todo) >= 2 * _LANE_TOKENS else 1
        most = min(self.sizes.pass_tokens, max(BLOCK, _MASK_SCORES // (trie.depths.max() + 1)))
        # Passes of equal size: a short last one would read all the weights for a few tokens.
        passes = np.array_split(todo, lanes * ceil(len(todo) / most / lanes))
        layers = len(self.windows)
        stored = [Semaphore(layers), *(Semaphore(0) for _ in passes)]

        @torch.inference_mode()
        def run(number: int) -> tuple[Indices, Tensor]:
            nodes, turn = passes[number], Turn(*stored[number : number + 2])
            try:
                dtype, call_scores = self.model.dtype, self.sizes.call_scores
                layout = TreePass(trie, nodes, store, turn, dtype, call_scores, rows)
                read = np.flatnonzero(np.isin(nodes, wanted))
                places = read if len(read) else [0]
                return nodes[read], self._forward(
                    trie.tokens[nodes], trie.depths[nodes], places, layout
                )
            finally:
                # If this pass fails, the next must not wait for it.
                turn.after.release(layers)

        with closing(side_by_side(run, range(len(passes)), lanes)) as results:
            yield from (result for result in results if len(result[0]))
        if new is not None:
            self._conversations.commit()

    def _forward(self, tokens: object, positions: object, read: object, layout: Layout) -> Tensor:
        """The logits at the places in `read`, or at all of them."""
        logits: Tensor = self.model(
            input_ids=self._tensor(tokens)[None],
            position_ids=self._tensor(positions)[None],
            logits_to_keep=0 if read is None else self._tensor(read),
            use_cache=False,
            layout=layout,
            windows=self.windows,
        ).logits
        return logits[0]
