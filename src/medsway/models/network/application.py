"""What the http and python engines share: resuming sessions, and reading the outputs."""

import json
import re
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from medsway.core.records import Reply, Request, utc_now
from medsway.models.base import Ledger
from medsway.models.network.diagnosis import Fault, finish_of
from medsway.models.network.endpoint import Endpoint, within_limit
from medsway.models.network.inputs import inputs_for
from medsway.models.network.live import Attempt, LiveEngine, spoils_session
from medsway.models.network.responses import token_count

OUTPUTS = ("answer", "version", "trace", "session", "finish", "prompt_tokens", "completion_tokens")

Outputs: TypeAlias = Mapping[str, Any]
"""An application's outputs, by the names in `OUTPUTS`. None means expected but absent."""
Ask: TypeAlias = Callable[[dict[str, Any]], Awaitable[Outputs | Fault]]

_ONE_TURN_ONLY = (
    "the application takes only `prompt`, so it would not see the earlier turns: "
    "give it `messages`, `history` or a `session`"
)
_UNKNOWN_SESSION = (403, 404, 410)
_BROKEN = re.compile(r"(?i)error|fail|abort|cancel|time[d_ ]*out|incomplete|deadline")


class ApplicationEngine(LiveEngine):
    """Notes each answered turn's session id in the journal, so that a later run can continue it."""

    def __init__(self, endpoint: Endpoint, input_names: Collection[str]) -> None:
        super().__init__(endpoint)
        self._input_names = input_names
        self.sends_token_limit = "max_tokens" in input_names

    @abstractmethod
    def open_application(self) -> AbstractAsyncContextManager[Ask]:
        """Yields the function that sends the application its inputs, and returns its outputs."""

    @asynccontextmanager
    async def connect(self, ledger: Ledger) -> AsyncIterator[Attempt]:
        async with self.open_application() as ask:
            yield partial(self._attempt, ask, ledger)

    async def _attempt(self, ask: Ask, ledger: Ledger, key: str, request: Request) -> Reply | Fault:
        if request.has_history and request.follows:
            return await self._continue(ask, ledger, key, request)
        turns = sum(message.role != "system" for message in request.messages)
        if turns > 1 and not {"messages", "history"} & set(self._input_names):
            return self.endpoint.reply_or_fault(Fault("unsupported", _ONE_TURN_ONLY))
        return await self._turn(ask, ledger, key, request, None)

    async def _continue(
        self, ask: Ask, ledger: Ledger, key: str, request: Request
    ) -> Reply | Fault:
        note = _note(request.follows)
        if (session := ledger.recall(note)) is None:
            return self.endpoint.failure("the session that held the earlier turns is lost")
        # Delete the note before the call: after a kill, nobody knows if the session took the turn.
        ledger.remember(note, None)
        outcome = await self._turn(ask, ledger, key, request, json.loads(session))
        if isinstance(outcome, Fault) and outcome.status in _UNKNOWN_SESSION:
            return replace(outcome, action="failed")
        if isinstance(outcome, Fault) and not spoils_session(request, outcome):
            ledger.remember(note, session)
        return outcome

    async def _turn(
        self, ask: Ask, ledger: Ledger, key: str, request: Request, session: Any
    ) -> Reply | Fault:
        limit = self.endpoint.entry.token_limit(request)
        inputs, changes = inputs_for(request, self._input_names, limit, session)
        outputs = await ask(inputs)
        if isinstance(outputs, Fault):
            return self.endpoint.reply_or_fault(outputs, changes=changes)
        if session is not None and outputs.get("session") in (None, ""):
            outputs = {**outputs, "session": session}
        outcome = self._read(outputs, changes, limit)
        if isinstance(outcome, Reply) and "outline" in outputs:
            outcome = self.endings.fault(key, outputs["outline"]) or outcome
        if isinstance(outcome, Reply) and request.follows and outputs.get("session") is not None:
            ledger.remember(_note(key), json.dumps(outputs["session"]))
        return outcome

    def _read(self, outputs: Outputs, changes: tuple[str, ...], limit: int) -> Reply | Fault:
        texts = {name: _as_text(outputs.get(name)) for name in OUTPUTS}
        at_limit = self.sends_token_limit and token_count(outputs.get("completion_tokens")) == limit
        finish = finish_of(texts["finish"]) or ("length" if at_limit else "stop")
        if outputs.get("finish") and texts["finish"] is None:
            advice = "It must give a word, such as `blocked` or `length`, or else nothing."
            return Fault("stop", "`finish` is no text", advice)
        if finish == "stop" and _BROKEN.search(texts["finish"] or ""):
            return Fault("retry", f"the reply ended in '{texts['finish']}'", charged=True)
        expected = ["answer", *(name for name in ("version", "session") if name in outputs)]
        for name in expected if finish == "stop" else ():
            if texts[name] is None or (name != "answer" and not texts[name]):
                found = "nothing" if outputs.get(name) in (None, "") else "no text"
                return Fault("retry", f"the reply has {found} for `{name}`", charged=True)
        trace = outputs.get("trace")
        if trace and texts["trace"] is None:
            texts["trace"] = json.dumps(trace, ensure_ascii=False, default=str)
        text = self.endpoint.text
        reply = Reply(
            text=text(texts["answer"]),
            finish=finish,
            reasoning=text(texts["trace"]),
            prompt_tokens=token_count(outputs.get("prompt_tokens")),
            completion_tokens=token_count(outputs.get("completion_tokens")),
            version=text(texts["version"]) if "version" in outputs else self.endpoint.entry.name,
            time=utc_now(),
            changes=changes,
        )
        return within_limit(reply)


def _note(key: str) -> str:
    return f"session.1/{key}"


def _as_text(value: Any) -> str | None:
    """A text or a number as text. None for a list, an object or a truth value."""
    return (
        str(value) if isinstance(value, str | int | float) and not isinstance(value, bool) else None
    )
