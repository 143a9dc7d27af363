"""Answers requests through the Batch API, and finds its batches again after a restart."""

import asyncio
import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Reply, Request, utc_text
from medsway.models.base import Ledger
from medsway.models.engines.openai.batch_api import Batch, BatchApi
from medsway.models.engines.openai.client import Client
from medsway.models.engines.openai.negotiation import Negotiation
from medsway.models.interrupts import run_until_interrupted
from medsway.models.network.diagnosis import Fault
from medsway.models.network.live import prefix_order
from medsway.models.network.responses import Response, dig, dig_list

MAX_REQUESTS = 50_000
MAX_BYTES = 200_000_000
MAX_RETRIES = 2
"""Few, because each retry may take a day."""
FIRST_POLL, LONGEST_POLL = 1.0, 60.0

_NOTE = "batches.1"
_ENDED = ("completed", "failed", "expired", "cancelled")

log = logging.getLogger(__name__)


class BatchEngine:
    def __init__(self, negotiation: Negotiation) -> None:
        self._negotiation = negotiation

    def answer(self, requests: Mapping[str, Request], ledger: Ledger) -> None:
        self._negotiation.recall(ledger)
        run_until_interrupted(lambda: self._answer(requests, ledger))

    async def _answer(self, requests: Mapping[str, Request], ledger: Ledger) -> None:
        # A file of results is as large as all its replies, each of which has the usual limit.
        async with Client(self._negotiation.endpoint, largest_body=math.inf) as client:
            api = BatchApi(client, self._negotiation)
            await _Run(self._negotiation, api, requests, ledger).run()


def require_no_open_batch(
    negotiation: Negotiation, requests: Mapping[str, Request], ledger: Ledger
) -> None:
    """Raises if an uncollected batch holds any of these requests, which would be paid for twice."""

    async def check(batches: list[Batch]) -> None:
        async with Client(negotiation.endpoint) as client:
            api = BatchApi(client, negotiation)
            for batch in batches:
                if not (batch.id and await api.has_lost(batch)):
                    count = len(requests.keys() & batch.keys)
                    name = batch.id or f"of file {batch.file}"
                    cause = f"batch {name} holds {count:,} of these calls"
                    advice = (
                        "Set `batch: true` until it is collected, so that they are not paid for "
                        "twice. To end it sooner, cancel it at the provider."
                    )
                    raise negotiation.endpoint.error(Fault("stop", cause, advice))

    # A batch whose file was uploaded may have been created, even if its id never came back.
    if batches := [
        b for b in _noted_batches(ledger) if b.file and not requests.keys().isdisjoint(b.keys)
    ]:
        asyncio.run(check(batches))


def _noted_batches(ledger: Ledger) -> list[Batch]:
    return msgspec.json.decode(ledger.recall(_NOTE) or "[]", type=list[Batch])


class _Run:
    """Submits and collects batches. Each step is noted in the journal before the next is taken."""

    def __init__(
        self,
        negotiation: Negotiation,
        api: BatchApi,
        requests: Mapping[str, Request],
        ledger: Ledger,
    ) -> None:
        self._negotiation = negotiation
        self._api = api
        self._ledger = ledger
        self._wanted = {key: requests[key] for key in prefix_order(requests)}
        self._batches = _noted_batches(ledger)
        self._admitted = {key for batch in self._batches for key in batch.keys}
        self._failures: Counter[str] = Counter()
        self._size = MAX_REQUESTS
        self._one_at_a_time = False

    async def run(self) -> None:
        try:
            while ours := self._wanted_batches() or self._plan():
                for batch in ours:
                    await self._submit(batch)
                await self._await(ours)
        except MedswayError:
            # What was admitted and is in no batch will not be billed: give its budget back.
            sent = {key for batch in self._batches for key in batch.keys}
            unsent = self._admitted.intersection(self._wanted) - sent
            stopped = self._negotiation.endpoint.failure("the run stopped")
            self._ledger.deliver(dict.fromkeys(unsent, stopped))
            raise

    def _wanted_batches(self) -> list[Batch]:
        """The batches that hold a wanted call.

        Other stages' batches stay noted until they are wanted.
        """
        return [batch for batch in self._batches if not self._wanted.keys().isdisjoint(batch.keys)]

    def _plan(self) -> list[Batch]:
        refusals = dict(self._negotiation.refusals)
        planned: list[Batch] = []
        size = 0
        for key in self._affordable():
            line = len(self._line(key, refusals))
            if not planned or len(planned[-1].keys) >= self._size or size + line > MAX_BYTES:
                if planned and self._one_at_a_time:
                    break
                planned.append(Batch([], refusals))
                size = 0
            planned[-1].keys.append(key)
            size += line
        self._batches += planned
        self._save()
        return planned

    def _affordable(self) -> Iterator[str]:
        for key, request in self._wanted.items():
            if key in self._admitted or self._ledger.admit(key, request):
                self._admitted.add(key)
                yield key

    def _line(self, key: str, refusals: dict[str, int | None]) -> bytes:
        body = self._negotiation.payload(self._wanted[key], refusals).body
        line = {"custom_id": key, "method": "POST", "url": self._api.path, "body": body}
        return msgspec.json.encode(line) + b"\n"

    async def _submit(self, batch: Batch) -> None:
        if batch.id:
            log.warning("Waiting again for batch %s.", batch.id)
            return
        resumed = bool(batch.file)
        if not resumed:
            batch.keys = [key for key in batch.keys if key in self._wanted]
            await self._api.upload(
                batch, b"".join(self._line(k, batch.refusals) for k in batch.keys)
            )
            self._save()
        refusal = await self._api.start(batch, resumed)
        if refusal:
            await self._fail(batch, refusal.cause, refusal.body)
            return
        self._save()
        log.warning(
            "Submitted batch %s of %d calls. It is safe to stop: the next run waits for it.",
            *(batch.id, len(batch.keys)),
        )

    async def _await(self, batches: list[Batch]) -> None:
        wait = FIRST_POLL
        waiting = [batch for batch in batches if batch.id]
        while waiting:
            for batch in list(waiting):
                state = await self._api.state(batch)
                if state["status"] in _ENDED:
                    waiting.remove(batch)
                    await self._collect(batch, state)
            if waiting:
                await asyncio.sleep(wait)
                wait = min(wait * 1.5, LONGEST_POLL)

    async def _collect(self, batch: Batch, state: dict[str, Any]) -> None:
        files = [state[name] for name in ("output_file_id", "error_file_id") if state.get(name)]
        missing = Fault("retry", f"batch {batch.id} is {state['status']} without this call")
        outcomes: dict[str, Reply | Fault] = {k: missing for k in batch.keys if k in self._wanted}
        ran = False
        for file in files:
            async for line in self._api.lines(file):
                ran = ran or dig(line, "response", "status_code") == 200
                if (key := str(dig(line, "custom_id"))) in outcomes:
                    outcomes[key] = self._read(line, key, batch) or outcomes[key]
        # Azure names result files even for a batch that never ran.
        if state["status"] == "failed" and not ran:
            errors = dig_list(state, "errors", "data")
            cause = f"batch {batch.id} failed: {dig(errors, 0, 'message')}"
            await self._fail(batch, cause, errors, *files)
            return
        faults = self._deliver(outcomes)
        batch.keys = [key for key in batch.keys if key not in outcomes]
        if batch.keys:
            self._save()
        else:
            await self._drop(batch, *files)
        for fault in faults:
            if fault.action == "stop":
                raise self._negotiation.endpoint.error(fault)
            self._negotiation.adapt(fault, self._ledger)
        if state["status"] == "cancelled" and not self._wanted.keys().isdisjoint(outcomes):
            advice = "What it had answered is kept; run again to submit the rest."
            raise self._negotiation.endpoint.error(
                Fault("stop", f"batch {batch.id} was cancelled", advice)
            )

    def _read(self, line: Any, key: str, batch: Batch) -> Reply | Fault | None:
        status, body = dig(line, "response", "status_code"), dig(line, "response", "body")
        if not isinstance(status, int):
            cause = dig(line, "error", "message")
            return Fault("retry", f"batch {batch.id}: {cause}") if cause else None
        request = self._wanted[key]
        headers = {"x-request-id": dig(line, "response", "request_id") or ""}
        sent = self._negotiation.payload(request, batch.refusals)
        outcome = self._negotiation.parser.read(Response(status, body, headers), request, sent)
        created = dig(body, "created") or dig(body, "created_at")
        if isinstance(outcome, Reply) and isinstance(created, int) and 0 < created < 2**33:
            # The model answered up to a day before the reply was fetched.
            return replace(outcome, time=utc_text(datetime.fromtimestamp(created, UTC)))
        return outcome

    def _deliver(self, outcomes: dict[str, Reply | Fault]) -> list[Fault]:
        """Hand over what is settled, and return the faults that concern the whole run."""
        retries = min(self._negotiation.entry.retries, MAX_RETRIES)
        replies, faults = {}, []
        for key, outcome in outcomes.items():
            if isinstance(outcome, Reply):
                replies[key] = outcome
            elif outcome.action in ("adapt", "stop"):
                faults.append(outcome)
            elif outcome.action != "retry" or self._failures[key] >= retries:
                replies[key] = self._negotiation.endpoint.failure(outcome.cause)
            else:
                self._failures[key] += 1
                if outcome.charged:
                    self._admitted.discard(key)
        self._ledger.deliver(replies)
        for key in replies:
            del self._wanted[key]
        return faults

    async def _fail(self, batch: Batch, cause: str, errors: Any, *files: str) -> None:
        """Drop a batch that never ran, and raise.

        If the queue was full, go on with one at a time.
        """
        await self._drop(batch, *files)
        queue_full = "token_limit_exceeded" in str(errors)
        if not queue_full or (self._one_at_a_time and len(batch.keys) == 1):
            raise self._negotiation.endpoint.error(Fault("stop", cause))
        if not any(other.id for other in self._wanted_batches()):
            self._size = max(len(batch.keys) // 2, 1)
        self._one_at_a_time = True

    async def _drop(self, batch: Batch, *files: str) -> None:
        self._batches.remove(batch)
        self._save()
        for file in (batch.file, *files):
            await self._api.delete(file)

    def _save(self) -> None:
        note = msgspec.json.encode(self._batches).decode() if self._batches else None
        self._ledger.remember(_NOTE, note)
