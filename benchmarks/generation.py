"""A larger model in bfloat16, against llama.cpp built for this processor."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks import peer, workloads
from benchmarks.models import Row, matrix_peak
from benchmarks.timing import Clock, Contender
from medsway.core.records import Request
from medsway.models.engines.embedded.batches import scoring_batches
from medsway.models.engines.embedded.entry import EmbeddedEntry
from medsway.models.engines.embedded.writer import Writer
from tests.llama.convert import convert

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
OPENING, WRITTEN, AT_ONCE = 8, 48, 16
"""A reply starts from a question's first few tokens, so that nearly all the time is decoding."""
DECODING_ROUNDS = 3
"""Decoding takes seconds and depends on the speed of memory, which neighbours on the host share."""
PRODUCTS = ("quantized::linear_dynamic_fp16", "mkldnn::_linear_pointwise", "aten::mm")
Prompts = Sequence[tuple[int, ...]]


def _seconds_in_products(work: Callable[[], Any]) -> float:
    """What the work would take if all but the library's matrix products cost nothing."""
    with torch.profiler.profile() as profile:
        work()
    # The raw events, since the profiler takes minutes to sum them up.
    events = profile.profiler.kineto_results.events()
    return float(sum(op.duration_ns() for op in events if op.name() in PRODUCTS)) / 1e9


class Generation:
    def __init__(self, clock: Clock, scale: float, stack: ExitStack) -> None:
        self._clock, threads = clock, torch.get_num_threads()
        self._llama = stack.enter_context(peer.start(peer.peer_python(), "llama.py", threads))
        self._files = {kind: self._converted(kind) for kind in ("F16", "Q8_0", "Q4_0")}
        entry = EmbeddedEntry(engine="embedded", name=MODEL, device="cpu", dtype="bfloat16")
        engine = entry.open(Path(), entry.identify(Path()))
        self._runner = engine.runner
        asked, data = workloads.requests(workloads.UNSHARED, scale)
        raw = (Request(request.messages[-1:], raw=True) for request in asked)
        # Each starts with a token of its own, or the engine would compute their openings once.
        tokens = (engine.prompter.prompt(request).tokens for request in raw)
        self._prompts = [(first, *rest) for first, rest in enumerate(tokens, 1000)]
        self._about = {"model": MODEL, "threads": threads, "data": data}

    def _converted(self, kind: str) -> str:
        file = peer.ENVIRONMENT / f"{MODEL.partition('/')[2]}-{kind}.gguf"
        if not file.is_file() and kind == "F16":
            convert(MODEL, part := file.with_suffix(".part"))
            part.rename(file)
        elif not file.is_file():
            self._llama.ask(weights=str(file), source=self._converted("F16"), kind=kind)
        return str(file)

    def _theirs(self, kind: str, at_once: int, prompts: Prompts, length: int = 1) -> Any:
        job = {"prompts": prompts, "length": length, "at_once": at_once}
        return self._llama.ask(weights=self._files[kind], **job)

    def _race(
        self, ours: Callable[[], Any], theirs: Callable[[], Any], tokens: int, clock: Clock
    ) -> Row:
        contenders = {"medsway": Contender(ours), "llama.cpp": Contender(theirs, self._llama.pid)}
        samples, _ = clock.race(contenders)
        rates = {name: tokens / clock.seconds(sample) for name, sample in samples.items()}
        return {
            "ratio": rates["medsway"] / rates["llama.cpp"],
            "tokens": tokens,
            "tokens_per_second": rates,
            "against": self._llama.greeting,
            **self._about,
            **clock.describe(samples, samples),
            **self._bounds(),
        }

    def _bounds(self) -> Row:
        """The most tokens a second that arithmetic allows, and steps that memory allows."""
        count = Path(self._files["F16"]).stat().st_size // 2
        as_large = torch.ones(count // 2)
        read = min(Contender(as_large.sum).time()[0].wall for _ in range(3))
        peak = max(matrix_peak(dtype) for dtype in (torch.float32, torch.bfloat16))
        return {"by_arithmetic": peak * 1e9 / (2 * count), "by_memory": 1 / read}

    def _write(self, prompts: Prompts, length: int) -> None:
        self._runner.write([Writer(Request(()), one, length, frozenset()) for one in prompts])

    def _decode(self, count: int, kind: str) -> Row:
        prompts = [prompt[:OPENING] for prompt in self._prompts[:count]]
        ours, theirs = partial(self._write, prompts), partial(self._theirs, kind, count, prompts)
        ours(2), theirs(2)
        ours, theirs = partial(ours, WRITTEN), partial(theirs, WRITTEN)
        tokens = len(prompts) * WRITTEN
        clock = replace(self._clock, rounds=max(self._clock.rounds, DECODING_ROUNDS))
        row = self._race(ours, theirs, tokens, clock)
        by_products = tokens / min(_seconds_in_products(ours) for _ in range(clock.rounds))
        return {**row, "by_products": by_products, "weights": kind, "at_once": len(prompts)}

    def decode_one(self) -> Row:
        return self._decode(1, "F16")

    def decode_many(self) -> Row:
        return self._decode(AT_ONCE, "Q8_0")

    def _score(self) -> None:
        prompts = sorted(self._prompts)
        for part in scoring_batches(prompts, [0] * len(prompts), self._runner.batch_tokens):
            self._runner.score([(prompt, (0,)) for prompt in prompts[part]])

    def prefill(self) -> Row:
        """Against the type and batch size that are fastest on the first few questions."""
        ways = {(kind, n): partial(self._theirs, kind, n) for kind in self._files for n in (1, 4)}
        for way in ways.values():
            way([self._prompts[0][:2]])
        best = self._clock.fastest(ways, self._prompts[:4], self._llama.pid)
        tokens = sum(map(len, self._prompts))
        row = self._race(self._score, partial(ways[best], self._prompts), tokens, self._clock)
        return {**row, "weights": best[0], "at_once": best[1], "prompts": len(self._prompts)}
