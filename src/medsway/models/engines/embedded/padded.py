"""Runs padded batches through the model's own attention, for whatever cannot be packed."""

import inspect
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from medsway.models.engines.embedded.runner import (
    Continuation,
    Runner,
    length_dependent,
    only_attends,
)
from medsway.models.engines.embedded.writer import Writer

PASS_TOKENS = 2048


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
        scores = [0.0] * len(continuations)
        while waiting:
            size = 1 if self._alone else max(1, PASS_TOKENS // len(waiting[0]))
            batch, waiting = waiting[:size], waiting[size:]
            wanted = [(row, index) for row, seq in enumerate(batch) for index in readers[seq]]
            spans = {
                index: range(len(continuations[index][0]) - 1, len(batch[row]))
                for row, index in wanted
            }
            read = sorted({position for span in spans.values() for position in span})
            logits = self._logits(batch, read)
            for row, index in wanted:
                first, tokens = read.index(spans[index][0]), continuations[index][1]
                logprobs = logits[row, first : first + len(tokens)].float().log_softmax(-1)
                scores[index] = sum(
                    logprobs.gather(1, self._tensor(tokens)[:, None])[:, 0].tolist()
                )
        return scores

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
            rows = zip(writers, logits, strict=True)
            chosen = self._tensor([[0 if w.done else w.choose(scores)] for w, scores in rows])
            return torch.full_like(logits, -torch.inf).scatter_(1, chosen, 0.0)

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
