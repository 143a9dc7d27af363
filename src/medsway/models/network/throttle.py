"""How many calls are in flight, and how long a failed one waits."""

import asyncio
import random
import threading
import time
from collections import deque
from weakref import WeakValueDictionary

FIRST_BACKOFF = 0.25
LONGEST_BACKOFF = 30.0
_SHRINK, _GROW = 0.7, 0.1
_REFUSALS_TO_SHRINK, _REFUSALS_TO_PAUSE = 2, 3


def backoff(failures: int, retry_after: float) -> float:
    """The seconds to wait.

    They double with each failure, and jitter keeps retries from bunching.
    """
    wait = min(FIRST_BACKOFF * 2.0 ** min(failures, 30), LONGEST_BACKOFF)
    return max(retry_after, wait / 2) + random.uniform(0, wait / 2)


class RateLimit:
    """What one server has lately answered and refused. All the models there share one of these."""

    _in_use: "WeakValueDictionary[str, RateLimit]" = WeakValueDictionary()
    _finding = threading.Lock()

    def __init__(self) -> None:
        self.answered = self.refused_in_a_row = self.shrinks = 0
        self.shrunk_at = self.paused_until = 0.0

    @classmethod
    def at(cls, destination: str) -> "RateLimit":
        with cls._finding:
            return cls._in_use.setdefault(destination, cls())


class Throttle:
    """A limit on calls in flight that shrinks by a factor when refused and grows back by steps.

    It starts at one, so that a bad key or a refused parameter is found by a single call.
    """

    def __init__(self, most: int, destination: str) -> None:
        self.rate_limit = RateLimit.at(destination)
        self.in_flight = 0
        self._limit, self._most = 1.0, most
        self._shrinks = self.rate_limit.shrinks
        self._opened = self._is_over = False
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._end_of_pause = 0.0

    async def enter(self) -> float:
        """Wait for a slot. Returns the time at which it was given, to pass to `refused`."""
        slot = asyncio.get_running_loop().create_future()
        self._waiting.append(slot)
        self._let_in()
        await slot
        return time.monotonic()

    def leave(self) -> None:
        self.in_flight -= 1
        self._let_in()

    def open_up(self) -> None:
        """Go from the one first call to the full concurrency."""
        if not self._opened:
            self._opened, self._limit = True, self._most
            self._let_in()

    def answered(self) -> None:
        self.rate_limit.answered += 1
        self.rate_limit.refused_in_a_row = 0
        self._limit = min(self._limit + _GROW, self._most)
        self.open_up()

    def refused(self, started: float, retry_after: float) -> None:
        """Record that a call which began at `started` met a rate limit."""
        rate_limit, now = self.rate_limit, time.monotonic()
        # One refusal may be one busy replica. Several in a row are the account's limit.
        rate_limit.refused_in_a_row += 1
        # Calls that were out before the limit last shrank say nothing of the new one.
        if rate_limit.refused_in_a_row >= _REFUSALS_TO_SHRINK and started > rate_limit.shrunk_at:
            rate_limit.shrinks, rate_limit.shrunk_at = rate_limit.shrinks + 1, now
        self._shrink()
        if rate_limit.refused_in_a_row >= min(_REFUSALS_TO_PAUSE, self._limit) and retry_after:
            rate_limit.paused_until = max(rate_limit.paused_until, now + retry_after)

    def resume(self) -> None:
        """Ignore any pause, so that those who wait can see that the run is over."""
        self._is_over = True
        self._let_in()

    def _shrink(self) -> None:
        """Lower the limit once for each time that any model here was told to slow down."""
        seen, self._shrinks = self._shrinks, self.rate_limit.shrinks
        self._limit = max(self._limit * _SHRINK ** (self._shrinks - seen), 1.0)

    def _let_in(self) -> None:
        self._shrink()
        end = self.rate_limit.paused_until
        if (left := end - time.monotonic()) > 0 and not self._is_over:
            if end != self._end_of_pause:
                self._end_of_pause = end
                asyncio.get_running_loop().call_later(left + 0.002, self._let_in)
            return
        while self._waiting and self.in_flight + 1 <= self._limit:
            if not (slot := self._waiting.popleft()).done():
                self.in_flight += 1
                slot.set_result(None)
