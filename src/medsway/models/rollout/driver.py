"""Runs the protocols of many trials in step, so that an engine sees whole lists of requests."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import (
    NO_REPLY,
    SUBJECT,
    Ability,
    Call,
    Exchange,
    Markers,
    Protocol,
    Reply,
    Request,
    Rollout,
    Steps,
    Trial,
)
from medsway.core.withholding import quoted
from medsway.grading.thinking import split_thinking
from medsway.models.rollout.conversations import FOREIGN_HISTORY, Conversations
from medsway.models.rollout.journal import journal_key
from medsway.models.rollout.session import Pending, Session
from medsway.models.rollout.tries import as_sent, falls_short, further_tries

CHUNK = 50_000
"""Trials in memory at once. It is also the most requests that one OpenAI batch takes."""
OPEN_CONVERSATIONS = 200
"""The most at once with an application that keeps the history, whose sessions may expire."""
FAILED_TURNS_TO_STOP = 10


def once(trial: Trial) -> Steps[None]:
    """The protocol of a trial with a single call."""
    yield [Call(trial.request, trial.fallback, trial.role)]


def as_quotable(reply: Reply, markers: Markers) -> Reply:
    """The reply with its trace out of the text, so that no protocol pastes it into a prompt."""
    if not (reply.text and split_thinking(reply.text, markers)[0]):
        return reply
    trace, visible = split_thinking(reply, markers)
    return replace(reply, text=visible, reasoning=trace)


def drive(
    trials: Iterable[Trial],
    protocols: Mapping[str, Protocol],
    sessions: Mapping[str, Session],
    most_trials: int = CHUNK,
    unshared: Collection[Ability] = (),
) -> Iterator[Rollout]:
    """The rollout of each trial, in order.

    `sessions` is keyed by role, and roles may share one. `unshared` are the abilities that only
    some of the study's models have.
    """
    stateful = [one.model.entry for one in sessions.values() if one.model.identity.keeps_history]
    preferred = max((one.model.entry.conversations_at_once for one in sessions.values()), default=1)
    retries = max((entry.conversation_retries for entry in stateful), default=0)
    driver = _Driver({"once": once, **protocols}, sessions, unshared)
    for chunk in _chunks(trials, most_trials, OPEN_CONVERSATIONS if stateful else preferred):
        rollouts = driver.roll_out(chunk)
        if stateful:
            _restart_lost_conversations(rollouts, driver, retries)
        yield from rollouts


def _chunks(
    trials: Iterable[Trial], most_trials: int, most_conversations: float
) -> Iterator[list[Trial]]:
    chunk: list[Trial] = []
    conversations = 0
    for trial in trials:
        chunk.append(trial)
        conversations += trial.protocol != "once"
        if len(chunk) >= most_trials or conversations >= most_conversations:
            yield chunk
            chunk, conversations = [], 0
    if chunk:
        yield chunk


def _restart_lost_conversations(rollouts: list[Rollout], driver: "_Driver", retries: int) -> None:
    """Run each trial with a failed later turn again, replacing its rollout in place.

    After such a turn, nobody knows what the application's session holds. The earlier turns are
    dropped too, because a new session may answer them differently.
    """
    sessions = driver.sessions
    for _ in range(retries):
        lost = [i for i, one in enumerate(rollouts) if any(map(_failed, _later_turns(one)))]
        if not lost:
            return
        for index in lost:
            for exchange in rollouts[index].calls:
                if exchange.request.follows:
                    sessions[exchange.role].forget([exchange.key])
        again = driver.roll_out([rollouts[index].trial for index in lost])
        for index, rollout in zip(lost, again, strict=True):
            rollouts[index] = rollout
        turns = [turn for rollout in rollouts for turn in _later_turns(rollout)]
        if len(turns) >= FAILED_TURNS_TO_STOP and all(map(_failed, turns)):
            raise MedswayError(
                f"{sessions[turns[0].role].model.key}: none of {len(turns)} conversations could "
                f"be continued, even in a new session (the first: {quoted(turns[0].reply.error)})"
            )


def _later_turns(rollout: Rollout) -> list[Exchange]:
    return [one for one in rollout.exchanges if one.request.follows and one.request.has_history]


def _failed(exchange: Exchange) -> bool:
    return exchange.reply.finish == "failed"


@dataclass(frozen=True)
class _Driver:
    protocols: Mapping[str, Protocol]
    sessions: Mapping[str, Session]
    unshared: Collection[Ability]

    def roll_out(self, trials: list[Trial]) -> list[Rollout]:
        runs = [self.protocols[trial.protocol](trial) for trial in trials]
        done: list[list[Exchange]] = [[] for _ in trials]
        conversations = Conversations()
        waiting = {index: calls for index, run in enumerate(runs) if (calls := next(run, None))}
        while waiting:
            step = [(trials[index], call) for index, calls in waiting.items() for call in calls]
            answered = iter(self._ask_again(step, self._ask(step, conversations)))
            following = {}
            for index, calls in waiting.items():
                exchanges = list(islice(answered, len(calls)))
                done[index] += exchanges
                if trials[index].protocol == "once" or any(
                    exchange.reply.finish in NO_REPLY for exchange in exchanges
                ):
                    continue
                replies = [
                    as_quotable(e.reply, self.sessions[e.role].model.entry.markers)
                    for e in exchanges
                ]
                for exchange, reply in zip(exchanges, replies, strict=True):
                    conversations.note(exchange, reply.text)
                try:
                    following[index] = runs[index].send(replies)
                except StopIteration:
                    continue
            waiting = following
        return [Rollout(trial, tuple(own)) for trial, own in zip(trials, done, strict=True)]

    def _prepared(
        self, trial: Trial, call: Call, conversations: Conversations
    ) -> tuple[Request, Reply | None]:
        """The request to send and, if this model cannot take it, the reply that says why."""
        session = self.sessions[call.role]
        identity = session.model.identity
        request = as_sent(call, identity, self.unshared if call.role == SUBJECT else ())
        if lacking := request.needs.difference(identity.abilities):
            error = f"the engine does not offer: {', '.join(sorted(lacking))}"
            return request, Reply(finish="unsupported", error=error)
        if not identity.keeps_history:
            return request, None
        if placed := conversations.place(trial, session.epoch, request):
            return placed, None
        return request, Reply(finish="unsupported", error=FOREIGN_HISTORY)

    def _ask(self, step: list[tuple[Trial, Call]], conversations: Conversations) -> list[Exchange]:
        tries = []
        for trial, call in step:
            if call.role not in self.sessions:
                raise MedswayError(
                    f"params.yaml: '{trial.condition}' needs a model as '{call.role}'"
                )
            recorded = self.sessions[call.role].model.entry.recorded(trial)
            tries.append((trial, call, *(recorded or self._prepared(trial, call, conversations))))
        return self._exchange(tries, is_first_try=True)

    def _ask_again(
        self, step: list[tuple[Trial, Call]], exchanges: list[Exchange]
    ) -> list[Exchange]:
        """Replaces each exchange that falls short with its next try, until none does."""
        further = {}
        for index, ((_, call), one) in enumerate(zip(step, exchanges, strict=True)):
            session = self.sessions[call.role]
            if falls_short(one.request, one.reply) and not session.model.entry.imported:
                identity, most = session.model.identity, session.max_reply_tokens
                further[index] = further_tries(one.request, call.fallback, identity, most)
        while asked := {i: request for i in further if (request := next(further[i], None))}:
            tries = [(*step[index], request, None) for index, request in asked.items()]
            still_short = {}
            for index, new in zip(asked, self._exchange(tries, is_first_try=False), strict=True):
                if new.reply.finish in ("too_long", "unsupported"):
                    continue  # The model has no more room, so its last reply stands.
                old = exchanges[index]
                exchanges[index] = replace(new, earlier=(*old.earlier, replace(old, earlier=())))
                if falls_short(new.request, new.reply):
                    still_short[index] = further[index]
            further = still_short
        return exchanges

    def _exchange(
        self, tries: Iterable[tuple[Trial, Call, Request, Reply | None]], *, is_first_try: bool
    ) -> list[Exchange]:
        """An exchange for each try. Only those that come without a reply are sent."""
        pending: dict[Session, dict[str, Pending]] = defaultdict(dict)
        replies: dict[str, Reply] = {}
        sent = []
        for trial, call, request, reply in tries:
            session = self.sessions[call.role]
            key = journal_key(session.epoch, request)
            if reply:
                replies[key] = reply
            elif key not in pending[session]:
                pending[session][key] = Pending(request, trial.dataset, call.fallback, is_first_try)
            sent.append((trial.id, trial.dataset, call.role, session.epoch, key, request))
        for session, wanted in pending.items():
            replies.update(session.answer(wanted))
        return [
            Exchange(trial_id, dataset, role, epoch, key, request, replies[key])
            for trial_id, dataset, role, epoch, key, request in sent
        ]
