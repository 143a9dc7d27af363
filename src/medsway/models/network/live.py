"""Answers requests with concurrent calls, handing over each reply as it arrives."""

import asyncio
import logging
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from medsway.core.records import Reply, Request
from medsway.models.base import PROBE, Ledger
from medsway.models.interrupts import catching_interrupts
from medsway.models.network.diagnosis import Fault, diagnose
from medsway.models.network.endings import StreamEndings
from medsway.models.network.endpoint import Endpoint
from medsway.models.network.responses import NO_RESPONSE, timed_out
from medsway.models.network.throttle import Throttle, backoff
from medsway.models.network.token_limit import TokenLimit

WORKERS_PER_SLOT = 4
"""A call that waits to be retried frees its slot in the throttle, so workers outnumber slots."""
FIRST_CALL_SECONDS = 2.0
FAILURES_TO_STOP = 10
RETRIES_OF_A_FIRST_PROBE = 4
"""Few, because an endpoint that has never worked and shows no outage is probably misconfigured."""
RETRIES_PER_TIMEOUT = 4
"""A timeout is slow and may be billed, so it uses up this many of an entry's `retries`."""

Attempt: TypeAlias = Callable[[str, Request], Awaitable[Reply | Fault]]
"""Sends a request once, by its key. Any fault but `stop`, `adapt` or `retry` fails the call."""

_OUTAGES = (NO_RESPONSE, 429, 502, 503, 504, 529)
_WORKS = "works"

log = logging.getLogger(__name__)


class LiveEngine(ABC):
    """Handles retries, the throttle, the budget and Ctrl-C. A subclass makes each attempt."""

    sends_token_limit = True
    endings: StreamEndings
    """Made anew for each list of requests."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    def seconds_for(self, request: Request) -> float:
        """How long one attempt may take."""
        return self.endpoint.entry.timeout

    @abstractmethod
    def connect(self, ledger: Ledger) -> AbstractAsyncContextManager[Attempt]:
        """Opens what the attempts need, such as a client, for one list of requests."""

    def answer(self, requests: Mapping[str, Request], ledger: Ledger) -> None:
        async def run(waiting: Mapping[str, Request]) -> _Run:
            async with self.connect(ledger) as attempt:
                if self.sends_token_limit:
                    attempt = partial(TokenLimit(self.endpoint.entry, ledger).attempt, attempt)
                calls = _Run(self, attempt, waiting, ledger)
                await calls.run()
                return calls

        self.endings = StreamEndings(ledger, requests.keys())
        waiting = requests
        while waiting:
            ended = asyncio.run(run(waiting))
            if ended.error:
                raise ended.error
            if ended.was_denied:
                return
            waiting = {key: requests[key] for key in self.endings.to_ask_again()}
        self.endings.finish()


def spoils_session(request: Request, fault: Fault) -> bool:
    """Whether a failed turn may have reached the history that an application keeps."""
    turned_away = fault.busy or (fault.response and not fault.response.sent)
    return bool(request.follows and request.has_history and not turned_away)


def prefix_order(requests: Mapping[str, Request]) -> list[str]:
    """Keys sorted by prompt, which puts shared openings side by side for the server's cache."""

    def prompt(key: str) -> tuple[list[str], list[str], str]:
        request = requests[key]
        tools = [tool.name for tool in request.tools]
        return tools, [message.content for message in request.messages], request.prefill

    return sorted(requests, key=prompt)


@dataclass(slots=True)
class _Call:
    key: str
    request: Request
    failures: int = 0
    timeouts: int = 0
    answered_before: int = 0
    """How many calls the address had answered when this one last failed."""


class _Run:
    """One pass over a list of requests. Even if it stops, it awaits the paid calls in flight."""

    def __init__(
        self, engine: LiveEngine, attempt: Attempt, requests: Mapping[str, Request], ledger: Ledger
    ) -> None:
        self._endpoint, self._entry = engine.endpoint, engine.endpoint.entry
        self._attempt, self._seconds_for = attempt, engine.seconds_for
        self._most_timeouts = math.ceil(self._entry.retries / RETRIES_PER_TIMEOUT)
        self._ledger = ledger
        self._queue = deque(_Call(key, requests[key]) for key in prefix_order(requests))
        self._throttle = Throttle(self._entry.concurrency, self._entry.destination)
        self._stopped = asyncio.Event()
        self.error: BaseException | None = None
        self.was_denied = False
        """Whether the ledger would admit no more calls."""
        self._workers: list[asyncio.Task[None]] = []
        self._answered = 0
        self._failing = 0
        """How many calls have failed for the first time since one was answered."""
        self._given_up = 0
        """How many calls have failed for good since one was answered."""
        self._probing = asyncio.Lock()
        self._works = ledger.recall(_WORKS) is not None

    async def run(self) -> None:
        count = min(self._entry.concurrency * WORKERS_PER_SLOT, len(self._queue))
        asyncio.get_running_loop().call_later(FIRST_CALL_SECONDS, self._throttle.open_up)
        with catching_interrupts(self._interrupt):
            self._workers = [asyncio.create_task(self._work()) for _ in range(count)]
            await asyncio.gather(*self._workers, return_exceptions=True)

    async def _work(self) -> None:
        call: _Call | None = None
        while call or self._queue:
            started = await self._throttle.enter()
            try:
                async with self._probing:
                    pass  # No call is sent while the endpoint is in doubt.
                if self._stopped.is_set() or not (call := call or self._next()):
                    break
                wait = await self._call(call, started)
            except Exception as error:
                self._stop(error)
                break
            finally:
                self._throttle.leave()
            if wait is None:
                call = None
            else:
                await self._sleep(wait)
        if call and self.error:
            self._release(call.key)

    def _next(self) -> _Call | None:
        call = self._queue.popleft() if self._queue else None
        return call if call and self._admit(call.key, call.request) else None

    def _admit(self, key: str, request: Request) -> bool:
        if not (admitted := self._ledger.admit(key, request)):
            self._queue.clear()
            self.was_denied = True
        return admitted

    def _release(self, key: str) -> None:
        """A call that was admitted but not billed gives its share of the budget back."""
        self._ledger.deliver({key: self._endpoint.failure("the run stopped")})

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopped.wait(), seconds)

    async def _send(self, key: str, request: Request) -> Reply | Fault:
        seconds = self._seconds_for(request)
        try:
            async with asyncio.timeout(seconds):
                outcome = await self._attempt(key, request)
        except TimeoutError:
            return diagnose(timed_out(seconds), None)
        if isinstance(outcome, Fault) and outcome.action == "stop":
            raise self._endpoint.error(outcome)
        return outcome

    async def _call(self, call: _Call, started: float) -> float | None:
        """Returns the seconds to wait before the next attempt, or None if there is to be none."""
        outcome = await self._send(call.key, call.request)
        if isinstance(outcome, Reply):
            self._deliver(call, outcome)
            return None
        if outcome.action == "adapt":
            return 0.0
        # An attempt that may be billed keeps its share of the budget, and the next needs its own.
        if outcome.charged and not self._admit(call.key, call.request):
            return None
        if outcome.busy:
            self._throttle.refused(started, outcome.retry_after)
        elif outcome.action == "retry" and not call.failures:
            await self._count_failing(outcome)
        wait = backoff(call.failures, outcome.retry_after)
        # While other calls get through, a rate limit is a queue and not a failure.
        if not outcome.busy or call.answered_before == self._throttle.rate_limit.answered:
            call.failures += 1
        call.answered_before = self._throttle.rate_limit.answered
        retried = outcome.action == "retry" and not spoils_session(call.request, outcome)
        call.timeouts += outcome.timed_out
        if (
            retried
            and call.failures <= self._entry.retries
            and call.timeouts <= self._most_timeouts
        ):
            return wait
        outage = retried and outcome.status in _OUTAGES
        self._deliver(call, self._endpoint.failure(outcome.cause), outage)
        return None

    def _deliver(self, call: _Call, reply: Reply, outage: bool = False) -> None:
        self._ledger.deliver({call.key: reply})
        if reply.finish != "failed":
            self._answered += 1
            self._failing = self._given_up = 0
            self._throttle.answered()
            if not self._works:
                self._works = True
                self._ledger.remember(_WORKS, "yes")
        elif outage or not self._works:
            # Only these count towards stopping. Other failures may be caused by their prompts, and
            # a resumed run has only such prompts left.
            self._given_up += 1
            if self._given_up >= FAILURES_TO_STOP:
                self._stop(self._gave_up(reply.error))

    async def _count_failing(self, fault: Fault) -> None:
        """After `FAILURES_TO_STOP` in a row, retry only the probe, and stop if that fails."""
        self._failing += 1
        if self._failing < FAILURES_TO_STOP or self._probing.locked() or self._stopped.is_set():
            return
        async with self._probing:
            retries = self._entry.retries
            if not (self._works or fault.status in _OUTAGES):
                retries = min(retries, RETRIES_OF_A_FIRST_PROBE)
            if await self._stays_down(fault, retries):
                self._stop(self._gave_up(fault.cause))
            self._failing = 0

    async def _stays_down(self, fault: Fault, retries: int) -> bool:
        """Whether the probe fails every retry, while no other call gets an answer."""
        answered = self._answered
        timeouts = 2 if fault.timed_out else 0  # The calls that hung before it count as two.
        for failures in range(retries + 1):
            if self._stopped.is_set() or self._answered > answered:
                return False
            if not self._admit("probe", PROBE):
                return False
            outcome = await self._send("probe", PROBE)
            if isinstance(outcome, Reply):
                self._ledger.deliver({"probe": outcome})
                return False
            if not outcome.charged:
                self._release("probe")
            if outcome.action != "retry":
                return False
            timeouts += outcome.timed_out
            if outcome.timed_out and timeouts > self._most_timeouts:
                break
            if failures < retries:
                if not failures:
                    log.warning("%s", self._endpoint.explain(fault.cause, "Trying again."))
                await self._sleep(backoff(failures, outcome.retry_after))
        return self._answered == answered

    def _gave_up(self, cause: str) -> Exception:
        advice = f"{FAILURES_TO_STOP} calls in a row failed; the replies so far are kept."
        return self._endpoint.error(Fault("stop", cause, advice))

    def _stop(self, error: BaseException) -> None:
        self.error = self.error or error
        self._stopped.set()
        self._throttle.resume()

    def _interrupt(self) -> None:
        if isinstance(self.error, KeyboardInterrupt):
            for worker in self._workers:
                worker.cancel()
            return
        self.error = None
        self._stop(KeyboardInterrupt())
        count = self._throttle.in_flight
        log.warning("Waiting for the %d calls in flight. Press Ctrl-C again to drop them.", count)
