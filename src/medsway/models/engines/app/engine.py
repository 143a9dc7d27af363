"""Calls an application over its own HTTP API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import uuid4

import httpx2

from medsway.models.engines.app.outputs import read_outputs
from medsway.models.engines.app.settings import HttpSettings
from medsway.models.engines.app.template import LEFT_OUT, PLACEHOLDER, filled, secrets_in
from medsway.models.network.application import ApplicationEngine, Ask, Outputs
from medsway.models.network.diagnosis import Fault
from medsway.models.network.endpoint import WebEndpoint
from medsway.models.network.transport import http_client, response_of

_ANOTHER_SESSION = (
    "the application answered in another session than the one that it was sent; "
    "if it gives each turn a new id, set `session_changes: true`"
)


class HttpEngine(ApplicationEngine):
    endpoint: WebEndpoint

    def __init__(self, entry: HttpSettings, root: Path) -> None:
        super().__init__(WebEndpoint(entry, root), entry.input_names)
        self._entry = entry
        self._secrets = {one: self.endpoint.secrets.expand(one) for one in secrets_in(entry.body)}
        stated = "first_session" in entry.model_fields_set
        self._no_session = entry.first_session if stated else LEFT_OUT

    @asynccontextmanager
    async def open_application(self) -> AsyncIterator[Ask]:
        async with http_client(self.endpoint) as client:
            yield partial(self._ask, client)

    async def _ask(self, client: httpx2.AsyncClient, inputs: dict[str, Any]) -> Outputs | Fault:
        entry, endpoint = self._entry, self.endpoint
        session = inputs["session"]
        ids_are_ours = "session" in self._input_names and not entry.session
        if ids_are_ours and session is None:
            session = str(uuid4())
        inputs = {**inputs, "session": self._no_session if session is None else session}
        as_text = "" if inputs["session"] in (None, LEFT_OUT) else str(inputs["session"])
        url = PLACEHOLDER.sub(quote(as_text, safe=""), endpoint.address.geturl())
        headers = filled(endpoint.own_headers, {"session": as_text or LEFT_OUT})
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            return Fault("stop", "its session id cannot be sent in a header", "Use the body.")
        body = filled(entry.body, inputs, self._secrets.__getitem__)
        response = await response_of(client.post(url, json=body, headers=headers))
        outputs = read_outputs(entry, response)
        if isinstance(outputs, Fault):
            return outputs
        if ids_are_ours:
            return {**outputs, "session": session}
        moved = session is not None and outputs["session"] not in (None, "", session)
        if moved and not entry.session_changes:
            return Fault("failed", _ANOTHER_SESSION, charged=True)
        return outputs
