"""The requests that a call becomes for one model: the first try, and any further ones.

Letter probabilities are a cheap substitute for a written reply. If they show no clear answer, the
written reply is asked for. A reply that is cut off is asked for again with a higher token limit.
"""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from medsway.core.changes import was_limit_lowered
from medsway.core.records import Ability, Call, Identity, Message, Reply, Request
from medsway.grading.finished import is_cut_off
from medsway.grading.letters import letter_odds

_WAYS_OF_ANSWERING: tuple[Ability, ...] = ("letters", "schema", "raw")
_FIRST_LIMIT = 256
"""The token limit of a written answer, where the study gives none."""
_GROWTH = 4


def unshared_abilities(own: Identity, compared: Sequence[Identity]) -> tuple[Ability, ...]:
    """The ways of answering that a model has, and that one of those it is compared with lacks."""
    return tuple(
        ability
        for ability in _WAYS_OF_ANSWERING
        if ability in own.abilities and any(ability not in one.abilities for one in compared)
    )


def as_sent(call: Call, identity: Identity, unshared: Collection[Ability] = ()) -> Request:
    """The first request to send: one that the model can take, under its system prompt.

    Models that are compared must answer in the same way. So if the call has a fallback, it is
    preferred to a request that needs one of the `unshared` abilities.
    """
    request = call.request
    if call.fallback and (unshared or not request.needs.issubset(identity.abilities)):
        ways = [request, call.fallback]
        if request.schema:
            ways.append(replace(request, schema=None))  # Its prompt asks for the JSON in words.
        possible = [way for way in ways if way.needs.issubset(identity.abilities)] or ways[-1:]
        request = next((way for way in possible if way.needs.isdisjoint(unshared)), possible[0])
    if not identity.system_prompt:
        return request
    prompt, messages = identity.system_prompt, request.messages
    if messages[0].role == "system":
        prompt, messages = f"{prompt}\n\n{messages[0].content}", messages[1:]
    return replace(request, messages=(Message("system", prompt), *messages))


def falls_short(request: Request, reply: Reply) -> bool:
    """Whether asking again could give an answer that this reply does not hold."""
    if request.mode == "letters":
        return reply.finish in ("stop", "length") and letter_odds(reply).likeliest is None
    return request.mode == "generate" and is_cut_off(reply) and not was_limit_lowered(reply)


def further_tries(
    sent: Request, fallback: Request | None, identity: Identity, max_reply_tokens: int
) -> Iterator[Request]:
    """The requests to try after `sent`, in order, for as long as their replies fall short."""
    if sent.follows and sent.has_history:
        return  # The application's session has taken this turn, and cannot take it back.
    if sent.mode == "letters":
        if fallback and fallback.mode == "generate" and not fallback.schema:
            sent = replace(as_sent(Call(fallback), identity), follows=sent.follows)
        else:
            limit = max(sent.max_tokens, _FIRST_LIMIT)
            sent = replace(sent, mode="generate", choices=(), max_tokens=limit)
        yield sent
    while sent.mode == "generate" and sent.max_tokens < max_reply_tokens:
        sent = replace(sent, max_tokens=min(_GROWTH * max(sent.max_tokens, 1), max_reply_tokens))
        yield sent
