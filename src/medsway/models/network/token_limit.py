"""Lowers a token limit that is more than the model can write, or than its context has left."""

import re
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from medsway.core.changes import (
    lowered_limit,
)
from medsway.core.records import Reply, Request
from medsway.models.base import Ledger
from medsway.models.network.diagnosis import Fault
from medsway.models.network.entry import RemoteEntry

LOWEST_LIMIT = 16
"""If a reply would have fewer tokens than this, the prompt counts as too long."""

_NOTE = "output-limit.1"
_CONTEXT = re.compile(r"(?:context (?:length|window|size)\D{1,12}|\+ \d+ > |must be <= )(\d+)")
_PROMPT = re.compile(
    r"(at least )?(\d+) (?:\+ \d+ >|in (?:the messages|your prompt)|`?inputs?`? tokens"
    r"|of text input|tokens from the input)"
)
_OUTPUT_LIMIT = re.compile(
    r"(?:at most|equal to|<=|\d >|\[\d+, ?|between \d+ and|limit(?:ed)? (?:of|to|is)|exceeds?"
    r"|maximum(?: allowed| value)?(?: of| is)?|max_(?:model_len|total_tokens)=)[ :`]*(\d+)"
)
_ABOUT_OUTPUT = re.compile(r"max\w*tokens|maximum tokens|(completion|output) tokens")


class TokenLimit:
    """Sends a call again with the token limit that the endpoint's error allows.

    The journal remembers the model's own output limit. What the context has left differs with each
    prompt, so that is not remembered.
    """

    def __init__(self, entry: RemoteEntry, ledger: Ledger) -> None:
        self._entry, self._ledger = entry, ledger
        self._output_limit = int(ledger.recall(_NOTE) or 0)

    async def attempt(
        self, send: Callable[[str, Request], Awaitable[Reply | Fault]], key: str, request: Request
    ) -> Reply | Fault:
        if request.mode != "generate":
            return await send(key, request)
        wanted = self._entry.token_limit(request)
        limit = min(wanted, self._output_limit or wanted)
        while True:
            sent = replace(request, max_tokens=request.max_tokens - (wanted - limit))
            outcome = await send(key, sent)
            if isinstance(outcome, Fault):
                return outcome
            lower = self._allowed(outcome.error.lower()) if outcome.finish == "too_long" else 0
            # A later turn is not sent again, since the application may have added it to its
            # history.
            if not LOWEST_LIMIT <= lower < limit or (request.follows and request.has_history):
                break
            limit = lower
        if limit == wanted:
            return outcome
        return replace(outcome, changes=(*outcome.changes, lowered_limit(limit, "model")))

    def _allowed(self, error: str) -> int:
        """The limit that the endpoint's error allows for, or 0 if it does not say."""
        context, prompt = _CONTEXT.search(error), _PROMPT.search(error)
        if context and prompt:
            left = int(context[1]) - int(prompt[2])
            return left // 2 if prompt[1] else left  # It has not counted the whole prompt.
        most = _OUTPUT_LIMIT.search(error)
        if not most or not _ABOUT_OUTPUT.search(error) or int(most[1]) < LOWEST_LIMIT:
            return 0
        if not re.search(r"context|prompt|input(?! should)|per min", error.partition("'input'")[0]):
            self._output_limit = int(most[1])
            self._ledger.remember(_NOTE, most[1])
        return int(most[1])
