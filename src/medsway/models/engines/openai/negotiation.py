"""What live calls and batches share: the endpoint, and the parameters that it has refused."""

import re
from pathlib import Path

from medsway.core.records import Identity, Reply, Request
from medsway.models.base import Ledger
from medsway.models.engines.openai import responses_api
from medsway.models.engines.openai.client import Client
from medsway.models.engines.openai.dialect import CHAT, MAY_BE_OPENAI, Payload, payload
from medsway.models.engines.openai.endpoint import OpenAIEndpoint
from medsway.models.engines.openai.parsing import ReplyParser
from medsway.models.engines.openai.settings import OpenAISettings
from medsway.models.network.diagnosis import Fault
from medsway.models.network.refusals import RefusalLearner, Refusals
from medsway.models.network.responses import Response, dig, dig_list

_NO_CHAT = re.compile(
    r"v1/responses|responses api|not a chat model|chatcompletion operation|operation is unsupported"
    r"|/chat/completions endpoint"
)


class Negotiation(RefusalLearner):
    endpoint: OpenAIEndpoint

    def __init__(self, entry: OpenAISettings, root: Path, identity: Identity) -> None:
        super().__init__(OpenAIEndpoint(entry, root))
        self.entry = entry
        self._server = identity.facts.get("server", "other")
        self.parser = ReplyParser(self.endpoint, self._server)

    def recall(self, ledger: Ledger) -> None:
        super().recall(ledger)
        self.parser.keeps_alias = ledger.first_version() == self.entry.name
        # A gateway may offer such a model for chat, and a live call finds that out at no cost.
        by_name = self._server == "openai" or self.entry.batch
        if by_name and responses_api.is_only_there(self.entry.name):
            self.refusals = {**self.refusals, CHAT: None}

    def suspect(self, sent: Payload, response: Response, outcome: Reply | Fault) -> str:
        """The route or parameter that an unclear error may be refusing, or ""."""
        if sent.path != CHAT or self._server not in MAY_BE_OPENAI:
            return ""
        words = response.cause.lower()
        elsewhere = response.status == 400 and _NO_CHAT.search(words) and "tool" not in words
        if elsewhere or response.status in (404, 405):
            return CHAT
        unexplained = isinstance(outcome, Reply) and outcome.finish == "failed"
        may_lack_it = self._server != "openai" and response.status in (400, 422)
        return "store" if unexplained and may_lack_it and "store" in sent.body else ""

    def payload(self, request: Request, refusals: Refusals) -> Payload:
        return payload(request, self.entry, self._server, refusals)

    async def learn_context(self, client: Client) -> None:
        """Read Ollama's context length.

        Call it after a reply: it is shown only for a loaded model.
        """
        if self._server != "ollama" or self.parser.context is not None:
            return
        response = await client.get(self.endpoint.native_url("/api/ps"))
        names = (self.entry.name, f"{self.entry.name}:latest")
        for model in dig_list(response.body, "models"):
            if dig(model, "name") in names:
                self.parser.context = int(dig(model, "context_length") or 0)
