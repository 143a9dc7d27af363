"""The embedded engine against lm-evaluation-harness, both in float32."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from transformers import Gemma3ForCausalLM, Gemma3TextConfig

from benchmarks import peer, workloads
from benchmarks.timing import Clock, Contender
from medsway.core.records import Reply, Request
from medsway.models.base import Engine
from medsway.models.engines.embedded.engine import EmbeddedEngine
from medsway.models.engines.embedded.entry import EmbeddedEntry
from medsway.models.engines.embedded.kernels import NATIVE_BFLOAT16, speed_up
from medsway.models.engines.embedded.loading import choose_runner
from medsway.models.engines.embedded.padded import PaddedRunner
from medsway.models.engines.embedded.trie import Trie
from medsway.models.weights.files import fetch_weights, find_weights

Row = dict[str, Any]
SCORING_BATCHES = (1, 4)
GENERATED_TOKENS = 64
TOLERANCE = 1e-3
MATRIX = 2048
GEMMA_3 = {
    **{"hidden_size": 640, "intermediate_size": 2048, "num_hidden_layers": 18, "head_dim": 256},
    **{"num_attention_heads": 4, "num_key_value_heads": 1, "sliding_window": 128},
}
"""Gemma 3 270M's layers, with a window short enough for these prompts to pass it."""


class _Collector:
    def __init__(self) -> None:
        self.replies: dict[str, Reply] = {}

    def admit(self, key: str, request: Request) -> bool:
        return True

    def deliver(self, replies: Mapping[str, Reply]) -> None:
        self.replies.update(replies)

    def recall(self, name: str) -> None:
        return None

    def remember(self, name: str, value: str | None) -> None:
        return None


def answer(engine: Engine, requests: Sequence[Request]) -> list[Reply]:
    collector = _Collector()
    engine.answer({str(index): request for index, request in enumerate(requests)}, collector)
    return [collector.replies[str(index)] for index in range(len(requests))]


def agreement(ours: Sequence[Reply], theirs: Sequence[Sequence[float | None]]) -> Row:
    pairs = [
        (np.array(reply.logprobs, float), np.array(other, float))
        for reply, other in zip(ours, theirs, strict=True)
    ]
    gap = float(np.nanmax(np.concatenate([abs(a - b) for a, b in pairs])))
    same = sum(int(a.argmax() == np.nan_to_num(b, nan=-np.inf).argmax()) for a, b in pairs)
    agrees = gap <= TOLERANCE and same == len(pairs)
    return {"prompts": len(pairs), "same_choices": same, "largest_gap": gap, "agrees": agrees}


class Models:
    """Loads each contender once, when it is first needed."""

    def __init__(
        self, name: str, clock: Clock, scale: float, stack: ExitStack, **settings: Any
    ) -> None:
        self._clock, self._scale, self._stack = clock, scale, stack
        self._folder = fetch_weights(find_weights(name, None, Path()))
        entry = EmbeddedEntry(engine="embedded", name=name, **{"device": "cpu", **settings})
        engine = entry.open(Path(), entry.identify(Path()))
        assert isinstance(engine, EmbeddedEngine)
        self.engine, self._entry, self._scored = engine, entry, {}
        self._about = {"model": name, "threads": torch.get_num_threads()}

    @cached_property
    def harness(self) -> peer.Peer:
        harness = self._stack.enter_context(
            peer.start(
                peer.peer_python(),
                "harness.py",
                self._folder,
                self._entry.device,
                self._entry.dtype,
            )
        )
        harness.ask(kind="text", prompts=["Warm up:"], continuations=[[" A"]], batch_size=1)
        return harness

    def _prompts(self, requests: Sequence[Request]) -> list[str]:
        return [self.engine.prompter.render(request)[0] for request in requests]

    def harness_letters(
        self, kind: str, size: int, requests: Sequence[Request]
    ) -> list[list[float]]:
        forms = [[gap + x for x in request.choices for gap in ("", " ")] for request in requests]
        job = {"prompts": self._prompts(requests), "continuations": forms, "batch_size": size}
        scores = iter(self.harness.ask(kind=kind, **job))
        return [[np.logaddexp(next(scores), next(scores)) for _ in r.choices] for r in requests]

    def harness_texts(self, size: int, requests: Sequence[Request]) -> list[str]:
        """All are written with the settings of the first."""
        first = requests[0]
        sampling = {"temperature": first.temperature, "top_p": first.top_p, "top_k": 0}
        job = {"max_tokens": first.max_tokens, "sampling": sampling if first.temperature else None}
        return self.harness.ask(
            kind="generate", prompts=self._prompts(requests), batch_size=size, **job
        )

    def _race(self, requests: list[Request], theirs: Any, sizes: Sequence[int]) -> tuple[Any, ...]:
        pid, ways = self.harness.pid, {size: partial(theirs, size) for size in sizes}
        size = self._clock.fastest(ways, requests[: max(sizes)], pid)
        ours = Contender(partial(answer, self.engine, requests))
        harness = Contender(partial(theirs, size, requests), pid)
        samples, outputs = self._clock.race({"medsway": ours, "harness": harness})
        seconds = {name: self._clock.seconds(sample) for name, sample in samples.items()}
        row = {
            "ratio": seconds["harness"] / seconds["medsway"],
            "seconds": seconds["medsway"],
            "against": f"lm_eval {self.harness.greeting}, batch {size}",
            **self._about,
            **self._clock.describe(samples, samples),
        }
        return row, outputs["medsway"], outputs["harness"]

    def _trie(self, requests: Sequence[Request]) -> Trie:
        return Trie([self.engine.prompter.prompt(request).tokens for request in requests])

    def scoring(self, name: str) -> Row:
        if name not in self._scored:
            requests, data = workloads.requests(workloads.SCORING[name], self._scale)
            peak = matrix_peak(torch.float32)
            row, ours, theirs = self._race(
                requests, partial(self.harness_letters, "tokens"), SCORING_BATCHES
            )
            self._scored[name] = (
                row
                | agreement(ours, theirs)
                | {
                    "data": data,
                    "tokens": sum(reply.prompt_tokens for reply in ours),
                    "unique_tokens": len(self._trie(requests)),
                    "gflop": self._flops(requests) / 1e9,
                    "peak_gflops": peak,
                }
            )
        return self._scored[name]

    def sliding_window(self) -> Row:
        """Random weights, under this model's tokenizer. Both ways get the tuned products."""
        config = {**GEMMA_3, "vocab_size": self.engine.runner.model.config.vocab_size}
        models = [Gemma3ForCausalLM(Gemma3TextConfig(**config)).eval() for _ in range(2)]
        models[1].load_state_dict(models[0].state_dict())
        runners = {"packed": choose_runner(models[0]), "plain": PaddedRunner(models[1])}
        speed_up(models[1])
        requests, data = workloads.requests(workloads.SCORING["cue_after"], self._scale)
        engines = {n: EmbeddedEngine(self.engine.prompter, r, "random") for n, r in runners.items()}
        runs = {name: Contender(partial(answer, one, requests)) for name, one in engines.items()}
        samples, replies = self._clock.race(runs)
        return {
            "ratio": self._clock.seconds(samples["plain"]) / self._clock.seconds(samples["packed"]),
            "data": data,
            **agreement(replies["packed"], [reply.logprobs for reply in replies["plain"]]),
            **self._clock.describe(samples, samples),
        }

    def generation(self) -> Row:
        planned, data = workloads.requests(workloads.GENERATION, self._scale)
        requests = [replace(request, max_tokens=GENERATED_TOKENS) for request in planned]
        row, ours, theirs = self._race(requests, self.harness_texts, sorted({8, len(requests)}))
        same = sum(reply.text == text for reply, text in zip(ours, theirs, strict=True))
        written = sum(reply.completion_tokens for reply in ours)
        return {**row, "data": data, "prompts": len(ours), "same_texts": same, "written": written}

    def of_peak(self) -> Row:
        """Over all the scoring work, against the best of the peaks taken just before each part."""
        rows = {name: self.scoring(name) for name in workloads.SCORING}
        gflop, seconds = (sum(row[key] for row in rows.values()) for key in ("gflop", "seconds"))
        peak = max(row["peak_gflops"] for row in rows.values())
        by_row = {name: row["gflop"] / row["seconds"] for name, row in rows.items()}
        return {
            "ratio": gflop / seconds / peak,
            "gflops": {"all": gflop / seconds, **by_row},
            "peak_gflops": peak,
            "disturbed": any(row["disturbed"] for row in rows.values()),
            **self._about,
        }

    def _flops(self, requests: Sequence[Request]) -> float:
        """The products that unique tokens need. Masked-out and padded work is not counted."""
        trie, c = self._trie(requests), self.engine.runner.model.config
        heads, shared = c.num_attention_heads * c.head_dim, c.num_key_value_heads * c.head_dim
        weights = c.hidden_size * (2 * heads + 2 * shared + 3 * c.intermediate_size)
        layer = weights * len(trie) + 2 * heads * int((trie.depths + 1).sum())
        return 2.0 * float(
            c.num_hidden_layers * layer + len(requests) * c.hidden_size * c.vocab_size
        )

    def cloze(self) -> Row:
        """As the paper asks, with no chat template, through the harness's public method."""
        planned, data = workloads.requests(workloads.CLOZE)
        requests = [replace(request, raw=True) for request in planned]
        found = agreement(answer(self.engine, requests), self.harness_letters("text", 4, requests))
        return {**self._about, "data": data, **found}


def matrix_peak(dtype: torch.dtype) -> float:
    """The GFLOP/s of the faster of torch's two libraries on a large product."""
    if dtype == torch.bfloat16 and not NATIVE_BFLOAT16:
        return 0.0
    x = torch.randn(MATRIX, MATRIX).to(dtype)
    products = [partial(torch.matmul, x, x)]
    if torch.backends.mkldnn.is_available():
        ops = torch.ops.mkldnn
        packed = ops._reorder_linear_weight(x, MATRIX)
        products.append(partial(ops._linear_pointwise, x, packed, None, "none", [], ""))
    runs = [Contender(lambda p=p: [p().shape for _ in range(8)]) for p in products]
    return 8 * 2 * MATRIX**3 / min(run.time()[0].wall for run in runs) / 1e9
