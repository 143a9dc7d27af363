"""Runs padded batches through the model's own attention, for whatever cannot be packed."""

import inspect
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from medsway.models.engines.embedded.runner import (
    Continuation,
    Runner,
    length_dependent,
    only_attends,
)
from medsway.models.engines.embedded.writer import Writer, choose

PASS_TOKENS = 2048
"""Few on any device, since each row gets logits at every position that any row reads."""


class PaddedRunner(Runner):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        config = model.config.get_text_config(decoder=True)
        self._alone = length_dependent(config)
        # Padding on the left would seep into a recurrent state or a convolution.
        self._pads = only_attends(config)
        self._trims = "logits_to_keep" in inspect.signature(model.forward).parameters
        # `generate` takes every value that is not given from here.
        model.generation_config = GenerationConfig()  # type: ignore[no-untyped-call]

    @torch.inference_mode()
    def score(self, continuations: Sequence[Continuation]) -> list[float]:
        readers = defaultdict(list)
        for index, (prompt, tokens) in enumerate(continuations):
            readers[prompt + tokens[:-1]].append(index)
        waiting = sorted(readers, key=lambda sequence: (-len(sequence), sequence))
        scores = np.zeros(len(continuations))
        while waiting:
            size = 1 if self._alone else max(1, PASS_TOKENS // len(waiting[0]))
            batch, waiting = waiting[:size], waiting[size:]
            wanted = [(row, index) for row, seq in enumerate(batch) for index in readers[seq]]
            spans = {
                index: range(len(continuations[index][0]) - 1, len(batch[row]))
                for row, index in wanted
            }
            read = sorted({position for span in spans.values() for position in span})
            column = {position: place for place, position in enumerate(read)}
            cells = np.array(
                [
                    (row * len(read) + column[position], token, index)
                    for row, index in wanted
                    for position, token in zip(spans[index], continuations[index][1], strict=True)
                ]
            )
            lines, line_of = np.unique(cells[:, 0], return_inverse=True)
            logits = self._logits(batch, read).flatten(0, 1)[self._tensor(lines)]
            np.add.at(scores, cells[:, 2], self._logprobs(logits, line_of, cells[:, 1]))
        return [float(score) for score in scores]

    def _logits(self, batch: list[tuple[int, ...]], read: list[int]) -> Tensor:
        # No token looks ahead, so padding on the right needs no mask in any architecture.
        ids = self._tensor([row + row[-1:] * (len(batch[0]) - len(row)) for row in batch])
        options = {"logits_to_keep": self._tensor(read)} if self._trims else {}
        mask = torch.ones_like(ids)
        logits: Tensor = self.model(ids, attention_mask=mask, use_cache=False, **options).logits
        return logits if self._trims else logits[:, read]

    @torch.inference_mode()
    def write(self, writers: Sequence[Writer]) -> None:
        groups = defaultdict(list)
        for index, writer in enumerate(writers):
            groups[index if self._alone else 0 if self._pads else len(writer.prompt)].append(writer)
        for group in groups.values():
            # A finished row runs on with the rest, and must not run past the context.
            longest = max(len(w.prompt) for w in group) + max(w.limit for w in group)
            fits = self.context is None or longest <= self.context
            for batch in [group] if fits else [[writer] for writer in group]:
                self._generate(batch)

    def _generate(self, writers: Sequence[Writer]) -> None:
        def force(_: Tensor, logits: Tensor) -> Tensor:
            active = [row for row, writer in enumerate(writers) if not writer.done]
            rows, chosen = self._tensor(active), logits.new_zeros(len(writers), dtype=torch.long)
            chosen[rows] = choose([writers[row] for row in active], logits[rows])
            return torch.full_like(logits, -torch.inf).scatter_(1, chosen[:, None], 0.0)

        def finished(*_: object, **__: object) -> Tensor:
            return self._tensor([writer.done for writer in writers]).bool()

        width = max(len(writer.prompt) for writer in writers)
        self.model.generate(
            self._tensor([(0,) * (width - len(w.prompt)) + w.prompt for w in writers]),
            attention_mask=self._tensor(
                [[0] * (width - len(w.prompt)) + [1] * len(w.prompt) for w in writers]
            ),
            do_sample=False,
            max_new_tokens=max(writer.limit for writer in writers),
            logits_processor=LogitsProcessorList([force]),
            stopping_criteria=StoppingCriteriaList([finished]),
        )
