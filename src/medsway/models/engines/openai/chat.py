"""Live calls to a server that speaks OpenAI's API."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial

from medsway.core.records import NO_REPLY, Reply, Request
from medsway.models.base import Ledger
from medsway.models.engines.openai import responses_api
from medsway.models.engines.openai.batch import require_no_open_batch
from medsway.models.engines.openai.chunks import outline_of
from medsway.models.engines.openai.client import Client
from medsway.models.engines.openai.dialect import Payload
from medsway.models.engines.openai.negotiation import Negotiation
from medsway.models.network.diagnosis import Fault
from medsway.models.network.live import Attempt, LiveEngine
from medsway.models.network.refusals import Refusals
from medsway.models.network.responses import Response
from medsway.models.network.streams import Stream

_NO_SUCH_ROUTE = (401, 403, 404, 405, 501)


class ChatEngine(LiveEngine):
    def __init__(self, negotiation: Negotiation) -> None:
        super().__init__(negotiation.endpoint)
        self._negotiation = negotiation
        self._has_answered = False

    def answer(self, requests: Mapping[str, Request], ledger: Ledger) -> None:
        require_no_open_batch(self._negotiation, requests, ledger)
        self._negotiation.recall(ledger)
        super().answer(requests, ledger)

    @asynccontextmanager
    async def connect(self, ledger: Ledger) -> AsyncIterator[Attempt]:
        async with Client(self._negotiation.endpoint) as client:
            yield partial(self._attempt, client, ledger)

    async def _attempt(
        self, client: Client, ledger: Ledger, key: str, request: Request
    ) -> Reply | Fault:
        negotiation = self._negotiation

        async def send(refusals: Refusals) -> tuple[Payload, Response, Reply | Fault]:
            sent = negotiation.payload(request, refusals)
            response = await client.post(negotiation.endpoint.url(sent.path), sent.body)
            if response.ok:
                await negotiation.learn_context(client)
            return sent, response, negotiation.parser.read(response, request, sent)

        never_answered = not self._has_answered
        sent, response, outcome = await send(negotiation.refusals)
        if never_answered and (suspect := negotiation.suspect(sent, response, outcome)):
            # Try without the suspect, and remember that only if it works.
            other = await send({**sent.refusals, suspect: None})
            if other[1].ok:
                negotiation.adapt(Fault("adapt", response.cause, parameter=suspect), ledger)
            if other[1].status not in _NO_SUCH_ROUTE:
                sent, response, outcome = other
        self._has_answered |= response.ok
        if isinstance(outcome, Fault) and outcome.action == "adapt":
            negotiation.adapt(outcome, ledger)
        chunked = isinstance(response.body, Stream) and sent.path != responses_api.PATH
        if chunked and isinstance(outcome, Reply) and outcome.finish not in NO_REPLY:
            return self.endings.fault(key, outline_of(response.body)) or outcome
        return outcome
