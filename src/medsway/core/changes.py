"""Writes and reads `Reply.changes`: how the call that was sent differs from its request.

The changes are stored as sentences, and a number's evidence hashes them. So their wording is
fixed, and no other module may read it.
"""

from typing import Literal

from medsway.core.records import Reply

SEED_LEFT_OUT = "seed left out"

_REFUSED = " refused: "
_LOWERED = "max_tokens lowered to "


def refused_parameter(name: str, sent: object = None) -> str:
    """The endpoint refused the value, so `sent` went in its place. None is no value at all."""
    return f"{name}{_REFUSED}{_set_to(sent)}"


def renamed_parameter(name: str, sent_as: str) -> str:
    return f"{name}{_REFUSED}sent as {sent_as}"


def overridden_parameter(name: str, sent: object) -> str:
    """The entry's `extra_body` replaced the request's value with `sent`."""
    return f"{name} {_set_to(sent)} by entry"


def raised_limit(reasoning_tokens: int) -> str:
    return f"token limit raised by {reasoning_tokens} for reasoning"


def lowered_limit(limit: int, to_fit: Literal["context", "model"]) -> str:
    return f"{_LOWERED}{limit} to fit the {to_fit}"


def stopped_loop(tokens: int) -> str:
    return f"{_LOWERED}{tokens}, since the reply had fallen into a loop"


def refused_parameters(reply: Reply) -> set[str]:
    """The names of the parameters that the endpoint would not take as they were asked."""
    return {change.partition(_REFUSED)[0] for change in reply.changes if _REFUSED in change}


def was_limit_lowered(reply: Reply) -> bool:
    """Whether the model had less room than was asked for, so that asking for more cannot help."""
    return any(change.startswith(_LOWERED) for change in reply.changes)


def _set_to(value: object) -> str:
    return "left out" if value is None else f"set to {value}"
