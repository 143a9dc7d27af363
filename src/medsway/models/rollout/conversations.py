"""Gives each trial its own conversation with an application that keeps the history itself.

The application's session cannot be forked or edited. So trials cannot share a first answer, and a
request may only add one user turn to what the application was really told and really said.
"""

from collections import defaultdict
from dataclasses import dataclass

from msgspec.structs import replace

from medsway.core.records import Exchange, Request, Trial

FOREIGN_HISTORY = (
    "the application keeps the conversation itself, so it cannot be given a history that it did "
    "not write, or go on from one turn twice"
)


@dataclass(frozen=True)
class _LastTurn:
    exchange: Exchange
    said: str

    def leads_to(self, request: Request) -> bool:
        *earlier, answer, added = request.messages
        return (
            tuple(earlier) == self.exchange.request.messages
            and (answer.role, added.role) == ("assistant", "user")
            and answer.content.strip() == self.said.strip()
        )


class Conversations:
    def __init__(self) -> None:
        self._open: dict[tuple[str, str], list[_LastTurn]] = defaultdict(list)
        """The turns that can still be continued, by trial and epoch."""

    def note(self, exchange: Exchange, said: str) -> None:
        """Record a turn that can be continued. `said` is the reply's text without its trace."""
        if exchange.request.follows and exchange.reply.finish != "filtered":
            self._open[exchange.trial, exchange.epoch].append(_LastTurn(exchange, said))

    def place(self, trial: Trial, epoch: str, request: Request) -> Request | None:
        """The request with `follows` set, or None if no open conversation has its history."""
        if not request.has_history:
            return request if trial.protocol == "once" else replace(request, follows=trial.id)
        turns = self._open[trial.id, epoch]
        for turn in turns:
            if turn.leads_to(request):
                turns.remove(turn)
                return replace(request, follows=turn.exchange.key)
        return None
