"""Pieces from which the studies build their calls."""

import re

from msgspec.structs import replace

from medsway.core.records import Call, Message, Trial, derive_seed


def fenced(label: str, text: str) -> str:
    """`text` under a one-line label, in a fence longer than any run of backticks within it.

    The text is unchanged, and cannot close its own fence or pose as the next section.
    """
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{' '.join(label.split())}:\n{fence}\n{text}\n{fence}"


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
