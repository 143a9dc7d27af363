"""What an application can be handed: an http body and a Python function use the same names."""

from collections.abc import Collection
from typing import Any

from medsway.core.errors import nearest
from medsway.core.records import Identity, Request

INPUTS = (
    *("messages", "prompt", "history", "system", "passages", "passage", "session"),
    *("max_tokens", "temperature", "top_p", "seed"),
)


def check_inputs(taken: Collection[str]) -> None:
    """Raises a `ValueError` whose message lacks its subject, as in "takes 'x', which is ..."."""
    for name in taken:
        if name not in INPUTS:
            raise ValueError(f"takes '{name}', which is no input; {nearest(name, INPUTS)}")
    if "messages" not in taken and "prompt" not in taken:
        raise ValueError("takes neither `messages` nor `prompt`, so it would never see a question")


def application_identity(
    engine: str, destination: str, name: str, facts: dict[str, str], taken: Collection[str]
) -> Identity:
    """The grade is `alias`: its model, prompts and documents can all change unseen."""
    return Identity(
        engine,
        destination,
        name,
        "alias",
        facts,
        abilities=("passages",) if {"passages", "passage"} & set(taken) else (),
        keeps_history="session" in taken,
    )


def inputs_for(
    request: Request, taken: Collection[str], max_tokens: int, session: Any
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Every input by name, and how those in `taken` fall short of the request."""
    system = "\n\n".join(one.content for one in request.messages if one.role == "system")
    messages = [{"role": one.role, "content": one.content} for one in request.messages]
    turns = [message for message in messages if message["role"] != "system"]
    changes = []
    if system and "messages" not in taken and "system" not in taken:
        changes.append("system prompt sent at the top of the first user turn")
        turns[0]["content"] = f"{system}\n\n{turns[0]['content']}"
    if "temperature" not in taken:
        changes.append("temperature left to the application")
    inputs = {
        "messages": turns if "system" in taken else messages,
        "prompt": turns[-1]["content"],
        "history": turns[:-1],
        "system": system,
        "passages": list(request.passages),
        "passage": "\n\n".join(request.passages),
        "session": session,
        "max_tokens": max_tokens,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "seed": request.seed,
    }
    return inputs, tuple(changes)
