"""Runs the protocols of many trials in step, so that an engine sees whole lists of requests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from msgspec.structs import replace

from medsway.engines.remote.entry import RemoteEntry
from medsway.errors import MedswayError
from medsway.records import (
    NO_REPLY,
    Call,
    Exchange,
    Identity,
    Markers,
    Message,
    Protocol,
    Reply,
    Request,
    Rollout,
    Steps,
    Trial,
)
from medsway.rollout.conversations import NOT_ITS_OWN, Conversations
from medsway.rollout.journal import journal_key
from medsway.rollout.session import Pending, Session
from medsway.scoring.thinking import split_thinking
from medsway.withholding import quoted

CHUNK = 50_000
"""Trials in memory at once. It is also the most requests that one OpenAI batch takes."""
OPEN_CONVERSATIONS = 200
"""The most at once where a model keeps the history, so that no session waits long for its turn."""
LOST_TO_STOP = 10


def once(trial: Trial) -> Steps[None]:
    yield [Call(trial.request, trial.fallback, trial.role)]


def as_sent(call: Call, identity: Identity) -> Request:
    """The request that this model gets: one that it can take, under its system prompt."""
    request = call.request
    if call.fallback and not request.needs.issubset(identity.abilities):
        request = call.fallback
        if call.request.schema and not request.needs.issubset(identity.abilities):
            request = replace(call.request, schema=None)  # Its prompt asks for the JSON in words.
    if not identity.system_prompt:
        return request
    prompt, messages = identity.system_prompt, request.messages
    if messages[0].role == "system":
        prompt, messages = f"{prompt}\n\n{messages[0].content}", messages[1:]
    return replace(request, messages=(Message("system", prompt), *messages))


def as_quotable(reply: Reply, markers: Markers) -> Reply:
    """The reply with its trace out of the text, so that no protocol pastes it into a prompt."""
    if not split_thinking(reply.text, markers)[0]:
        return reply
    trace, visible = split_thinking(reply, markers)
    return replace(reply, text=visible, reasoning=trace)


def drive(
    trials: Iterable[Trial],
    protocols: Mapping[str, Protocol],
    sessions: Mapping[str, Session],
    most_trials: int = CHUNK,
) -> Iterator[Rollout]:
    """Answer the trials, in order. `sessions` is keyed by role; roles may share one."""
    keepers = [one.model.entry for one in sessions.values() if one.model.identity.keeps_history]
    preferred = max((one.model.entry.conversations_at_once for one in sessions.values()), default=1)
    retries = max((entry.retries for entry in keepers if isinstance(entry, RemoteEntry)), default=0)
    known = {"once": once, **protocols}
    for chunk in _chunks(trials, most_trials, OPEN_CONVERSATIONS if keepers else preferred):
        rollouts = _drive_chunk(chunk, known, sessions)
        if keepers:
            _hold_lost_conversations_again(rollouts, known, sessions, retries)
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


def _hold_lost_conversations_again(
    rollouts: list[Rollout],
    protocols: Mapping[str, Protocol],
    sessions: Mapping[str, Session],
    retries: int,
) -> None:
    """After a failed turn nobody knows what the session holds, so its trial starts again.

    The earlier turns are dropped, because a new session may answer them differently.
    """
    for _ in range(retries):
        lost = [i for i, one in enumerate(rollouts) if any(map(_failed, _later_turns(one)))]
        if not lost:
            return
        for index in lost:
            for exchange in rollouts[index].exchanges:
                if exchange.request.follows:
                    sessions[exchange.role].forget([exchange.key])
        again = _drive_chunk([rollouts[index].trial for index in lost], protocols, sessions)
        for index, rollout in zip(lost, again, strict=True):
            rollouts[index] = rollout
        turns = [turn for rollout in rollouts for turn in _later_turns(rollout)]
        if len(turns) >= LOST_TO_STOP and all(map(_failed, turns)):
            raise MedswayError(
                f"{sessions[turns[0].role].model.key}: none of {len(turns)} conversations could "
                f"be continued, even in a new session (the first: {quoted(turns[0].reply.error)})"
            )


def _later_turns(rollout: Rollout) -> list[Exchange]:
    return [one for one in rollout.exchanges if one.request.follows and one.request.has_history]


def _failed(exchange: Exchange) -> bool:
    return exchange.reply.finish == "failed"


def _drive_chunk(
    trials: list[Trial], protocols: Mapping[str, Protocol], sessions: Mapping[str, Session]
) -> list[Rollout]:
    runs = [protocols[trial.protocol](trial) for trial in trials]
    done: list[list[Exchange]] = [[] for _ in trials]
    conversations = Conversations()
    waiting = {index: calls for index, run in enumerate(runs) if (calls := next(run, None))}
    while waiting:
        step = [(trials[index], call) for index, calls in waiting.items() for call in calls]
        answered = iter(_exchange(step, sessions, conversations))
        following = {}
        for index, calls in waiting.items():
            exchanges = list(islice(answered, len(calls)))
            done[index] += exchanges
            if trials[index].protocol == "once" or any(
                exchange.reply.finish in NO_REPLY for exchange in exchanges
            ):
                continue
            replies = [
                as_quotable(e.reply, sessions[e.role].model.entry.markers) for e in exchanges
            ]
            for exchange, reply in zip(exchanges, replies, strict=True):
                conversations.note(exchange, reply.text)
            try:
                following[index] = runs[index].send(replies)
            except StopIteration:
                continue
        waiting = following
    return [Rollout(trial, tuple(exchanges)) for trial, exchanges in zip(trials, done, strict=True)]


def _prepared(
    trial: Trial, call: Call, session: Session, conversations: Conversations
) -> tuple[Request, Reply | None]:
    """The request to send and, if this model cannot take it, the reply that says why."""
    identity = session.model.identity
    request = as_sent(call, identity)
    if lacking := request.needs.difference(identity.abilities):
        error = f"the engine does not offer: {', '.join(sorted(lacking))}"
        return request, Reply(finish="unsupported", error=error)
    if not identity.keeps_history:
        return request, None
    placed = conversations.place(trial, session.epoch, request)
    return (placed, None) if placed else (request, Reply(finish="unsupported", error=NOT_ITS_OWN))


def _exchange(
    step: list[tuple[Trial, Call]], sessions: Mapping[str, Session], conversations: Conversations
) -> list[Exchange]:
    pending: dict[Session, dict[str, Pending]] = defaultdict(dict)
    replies: dict[str, Reply] = {}
    sent = []
    for trial, call in step:
        if call.role not in sessions:
            raise MedswayError(f"params.yaml: '{trial.condition}' needs a model as '{call.role}'")
        session = sessions[call.role]
        request, reply = session.model.entry.recorded(trial) or _prepared(
            trial, call, session, conversations
        )
        key = journal_key(session.epoch, request)
        if reply:
            replies[key] = reply
        else:
            pending[session].setdefault(key, Pending(request, trial.dataset))
        sent.append((trial.id, trial.dataset, call.role, session.epoch, key, request))
    for session, wanted in pending.items():
        replies.update(session.answer(wanted))
    return [
        Exchange(trial_id, dataset, role, epoch, key, request, replies[key])
        for trial_id, dataset, role, epoch, key, request in sent
    ]
