"""The parameters that an endpoint has refused or asked for, which the journal remembers."""

import json
import logging
from collections.abc import Mapping
from typing import TypeAlias

from medsway.models.base import Ledger
from medsway.models.network.diagnosis import Fault
from medsway.models.network.endpoint import Endpoint

Refusals: TypeAlias = Mapping[str, int | None]
"""Each parameter to send in another way, with the most that the endpoint allows, if any."""

_NOTE = "refusals.1"
_TOKEN_LIMITS = {"max_tokens", "max_completion_tokens"}
_SAMPLING = ("temperature", "top_p", "seed")

log = logging.getLogger(__name__)


class RefusalLearner:
    """Learns an endpoint's `refusals` from its faults, and keeps them in the journal."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.refusals: Refusals = {}

    def recall(self, ledger: Ledger) -> None:
        self.refusals = json.loads(ledger.recall(_NOTE) or "{}")

    def adapt(self, fault: Fault, ledger: Ledger) -> None:
        """Send the parameter in another way from now on."""
        name = fault.parameter
        if self.refusals.get(name, -1) == fault.limit:
            return
        if {name, *self.refusals} >= _TOKEN_LIMITS:
            advice = "No call is sent without a token limit."
            raise self.endpoint.error(Fault("stop", fault.cause, advice))
        self.refusals = {**self.refusals, name: fault.limit}
        ledger.remember(_NOTE, json.dumps(self.refusals))
        if name in _SAMPLING:
            log.warning("%s", self.endpoint.explain(fault.cause, f"Going on without {name}."))
