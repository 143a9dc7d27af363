"""Answers a list of requests in batches that share their prefixes."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from msgspec.structs import replace

from medsway.core.changes import stopped_loop
from medsway.core.errors import MedswayError
from medsway.core.records import Reply, Request
from medsway.models.base import Ledger
from medsway.models.engines.embedded.batches import padded_batches, scoring_batches
from medsway.models.engines.embedded.runner import Runner
from medsway.models.engines.embedded.writer import NotFiniteError, Writer
from medsway.models.weights.jobs import Job, prepare, stamped
from medsway.models.weights.prompts import Prompter

_Work = Callable[[Sequence[Job]], Iterator[Reply]]


class EmbeddedEngine:
    def __init__(self, prompter: Prompter, runner: Runner, version: str) -> None:
        self.prompter = prompter
        self.runner = runner
        self._version = version

    def answer(self, requests: Mapping[str, Request], ledger: Ledger) -> None:
        jobs, refused = prepare(requests, self.prompter, self.runner.context)
        if refused:
            ledger.deliver(stamped(refused, self._version))
        later_turns = any(m.role == "assistant" for job in jobs for m in job.request.messages)
        self.runner.expect([job.prompt.tokens for job in jobs], later_turns)
        for work, batch in self._batches(jobs):
            admitted = [job for job in batch if ledger.admit(job.key, job.request)]
            if admitted:
                ledger.deliver(stamped(self._run(work, admitted), self._version))
            if len(admitted) < len(batch):
                return

    def _batches(self, jobs: list[Job]) -> Iterator[tuple[_Work, list[Job]]]:
        ordered = sorted(jobs, key=lambda job: (job.prompt.tokens, job.key))
        scored = [job for job in ordered if job.request.mode != "generate"]
        prompts = [job.prompt.tokens for job in scored]
        extras = [sum(len(tokens) - 1 for tokens in job.spellings) for job in scored]
        for part in scoring_batches(prompts, extras, self.runner.batch_tokens):
            yield self._score, scored[part]
        written = [job for job in ordered if job.request.mode == "generate"]
        lengths = [len(job.prompt.tokens) + job.limit for job in written]
        for part in padded_batches(lengths, self.runner.writing_tokens, self.runner.sizes.rows):
            yield self._write, written[part]

    def _run(self, work: _Work, jobs: Sequence[Job]) -> dict[str, Reply]:
        try:
            return {job.key: reply for job, reply in zip(jobs, work(jobs), strict=True)}
        except NotFiniteError:
            raise MedswayError(
                f"{self._version} computes NaN: its weights are damaged, or it needs another dtype"
            ) from None
        except torch.OutOfMemoryError:
            if len(jobs) == 1:
                raise MedswayError(
                    f"{self._version} runs out of memory on one prompt: try `dtype: bfloat16`"
                ) from None
        half = len(jobs) // 2
        return self._run(work, jobs[:half]) | self._run(work, jobs[half:])

    def _score(self, jobs: Sequence[Job]) -> Iterator[Reply]:
        wanted = [(job.prompt.tokens, tokens) for job in jobs for tokens in job.spellings]
        scores = self.runner.score(wanted)
        if not np.isfinite(scores).all():
            raise NotFiniteError
        remaining = iter(scores)
        return (job.scored(remaining) for job in jobs)

    def _write(self, jobs: Sequence[Job]) -> Iterator[Reply]:
        stops = self.prompter.stop_tokens
        writers = [Writer(job.request, job.prompt.tokens, job.limit, stops) for job in jobs]
        self.runner.write(writers)
        for job, writer in zip(jobs, writers, strict=True):
            reply = job.written(writer.tokens, writer.stopped, self.prompter)
            if writer.is_looping:
                reply = replace(reply, changes=(*reply.changes, stopped_loop(len(writer.tokens))))
            yield reply
