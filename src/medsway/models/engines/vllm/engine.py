"""Hands vLLM whole lists of requests, and journals each reply as it finishes."""

import asyncio
import math
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

from medsway.core.records import Finish, Reply, Request, storable
from medsway.models.base import Ledger
from medsway.models.weights.jobs import Job, prepare, stamped
from medsway.models.weights.prompts import Prompter, Tokens

QUEUED = 50_000
"""The most sequences that vLLM holds at once. It bounds memory; vLLM does the scheduling."""
BUSY_SECONDS = 0.05
"""How long to wait if vLLM's queue is full of sequences that are not ours."""

Complete: TypeAlias = Callable[[Tokens, dict[str, Any]], Awaitable[Any]]
"""From a prompt and the arguments of `SamplingParams` to vLLM's `CompletionOutput`."""


class RequestError(Exception):
    """A problem with one request, which leaves the others alone."""

    def __init__(self, finish: Finish, cause: str) -> None:
        self.reply = Reply(finish=finish, error=storable(cause))


class BusyError(Exception):
    """vLLM's queue is at a limit that the user has set."""


def branches(job: Job) -> dict[Tokens, set[int]]:
    """Each start of a spelling, with the tokens that may follow it."""
    following = defaultdict(set)
    for tokens in job.spellings:
        for length, token in enumerate(tokens):
            following[tokens[:length]].add(token)
    return following


class VllmEngine:
    def __init__(self, complete: Complete, prompter: Prompter, context: int, version: str) -> None:
        self._complete = complete
        self._prompter = prompter
        self._context = context
        self._version = version
        # vLLM's output task belongs to the loop of the first request, so the loop must last.
        self._runner = asyncio.Runner()
        self._submitted = 0
        self._refused: deque[asyncio.Event] = deque()

    def answer(self, requests: Mapping[str, Request], ledger: Ledger) -> None:
        jobs, refused = prepare(requests, self._prompter, self._context)
        self._deliver(refused, ledger)
        # Neighbours share the longest prefixes, and so meet them while they are still cached.
        self._runner.run(self._run(deque(sorted(jobs, key=lambda job: job.prompt.tokens)), ledger))

    def close(self) -> None:
        self._runner.close()

    async def _run(self, waiting: deque[Job], ledger: Ledger) -> None:
        running: dict[asyncio.Task[Reply], tuple[str, int]] = {}
        finished: asyncio.Queue[asyncio.Task[Reply]] = asyncio.Queue()
        queued = 0
        try:
            while True:
                while waiting and queued < QUEUED:
                    job = waiting.popleft()
                    if not ledger.admit(job.key, job.request):
                        waiting.clear()
                        break
                    task = asyncio.create_task(self._reply(job))
                    task.add_done_callback(finished.put_nowait)
                    running[task] = job.key, len(branches(job)) or 1
                    queued += running[task][1]
                if not running:
                    return
                done = [await finished.get()]
                done += [finished.get_nowait() for _ in range(finished.qsize())]
                self._deliver(
                    {running[t][0]: t.result() for t in done if not t.exception()}, ledger
                )
                for task in done:
                    task.result()
                    queued -= running.pop(task)[1]
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            self._refused.clear()

    def _deliver(self, replies: Mapping[str, Reply], ledger: Ledger) -> None:
        if replies:
            ledger.deliver(stamped(replies, self._version))

    async def _reply(self, job: Job) -> Reply:
        try:
            return await (self._write if job.request.mode == "generate" else self._score)(job)
        except RequestError as error:
            return error.reply

    async def _complete_when_free(self, prompt: Tokens, sampling: dict[str, Any]) -> Any:
        """vLLM's output for a sequence. If vLLM's queue is full, it waits for another to leave."""
        while True:
            self._submitted += 1
            is_refused = False
            try:
                return await self._complete(prompt, dict(sampling))
            except BusyError:
                is_refused = True
            finally:
                self._submitted -= 1
                if not is_refused:
                    self._wake(2)  # One takes its place, and one tries whether there is more room.
            if self._submitted:
                self._refused.append(turn := asyncio.Event())
                await turn.wait()
            else:
                await asyncio.sleep(BUSY_SECONDS)

    def _wake(self, count: int) -> None:
        for _ in range(min(count, len(self._refused))):
            self._refused.popleft().set()

    async def _finish(self, prompt: Tokens, **sampling: Any) -> Any:
        output = await self._complete_when_free(prompt, sampling)
        if output.finish_reason not in ("stop", "length", "repetition"):
            raise RequestError("failed", f"vLLM ended the request with '{output.finish_reason}'")
        return output

    async def _write(self, job: Job) -> Reply:
        request, stops = job.request, self._prompter.stop_tokens
        output = await self._finish(
            job.prompt.tokens,
            max_tokens=job.limit,
            temperature=request.temperature,
            top_p=request.top_p,
            seed=request.seed,
            stop_token_ids=sorted(stops),
            structured_outputs=request.schema,
        )
        tokens, stopped = list(output.token_ids), output.finish_reason == "stop"
        if stopped and tokens and tokens[-1] in stops:
            tokens.pop()
        return job.written(tokens, stopped, self._prompter)

    async def _score(self, job: Job) -> Reply:
        # Asking for named next tokens is exact for any label, and reads the prefix cache.
        # `prompt_logprobs` would skip that cache and compute logits for the whole prompt.
        following = branches(job)
        steps = [self._next(job.prompt.tokens + start, ids) for start, ids in following.items()]
        after = dict(zip(following, await asyncio.gather(*steps), strict=True))
        return job.scored(
            sum(after[tokens[:length]][token] for length, token in enumerate(tokens))
            for tokens in job.spellings
        )

    async def _next(self, prompt: Tokens, ids: set[int]) -> dict[int, float]:
        output = await self._finish(
            prompt, max_tokens=1, temperature=0.0, logprob_token_ids=sorted(ids)
        )
        given = output.logprobs[0] if output.logprobs else {}
        if not all(token in given and math.isfinite(given[token].logprob) for token in ids):
            raise RequestError("failed", "vLLM gave no finite log-probability for a choice")
        return {token: given[token].logprob for token in ids}
