"""Pieces from which the studies build their calls."""

from msgspec.structs import replace

from medsway.core.records import Call, Message, Trial, derive_seed


def saying(trial: Trial, *messages: Message, reseed: bool = False) -> Call:
    """The trial's own call, with other messages.

    With `reseed`, a sampled reply draws a seed of its own from them. Without, an engine that obeys
    seeds makes the same random choices as in the first reply.
    """
    request, fallback = trial.request, trial.fallback
    if reseed and request.temperature:
        request = replace(request, seed=derive_seed(request.seed, messages))
    return Call(
        replace(request, messages=messages),
        replace(fallback, messages=messages) if fallback else None,
    )
