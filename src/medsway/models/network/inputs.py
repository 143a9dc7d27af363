"""The inputs that an application can take. An http body and a Python function name them alike."""

from collections.abc import Collection
from typing import Any

from medsway.core.errors import nearest
from medsway.core.records import Identity, Request

INPUTS = (
    *("messages", "prompt", "history", "system", "passages", "passage", "session"),
    *("max_tokens", "temperature", "top_p", "seed"),
)


def check_inputs(input_names: Collection[str]) -> None:
    """Raises a `ValueError` whose message, such as "takes 'x', ...", the caller gives a subject."""
    for name in input_names:
        if name not in INPUTS:
            raise ValueError(f"takes '{name}', which is no input; {nearest(name, INPUTS)}")
    if "messages" not in input_names and "prompt" not in input_names:
        raise ValueError("takes neither `messages` nor `prompt`, so it would never see a question")


def application_identity(
    engine: str, destination: str, name: str, facts: dict[str, str], input_names: Collection[str]
) -> Identity:
    """An identity of grade `alias`, since an application's model and prompts can change unseen."""
    return Identity(
        engine,
        destination,
        name,
        "alias",
        facts,
        abilities=("passages",) if {"passages", "passage"} & set(input_names) else (),
        keeps_history="session" in input_names,
    )


def inputs_for(
    request: Request, input_names: Collection[str], max_tokens: int, session: Any
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Every input by name, and the `Reply.changes` that follow from sending only `input_names`."""
    system = "\n\n".join(one.content for one in request.messages if one.role == "system")
    messages = [{"role": one.role, "content": one.content} for one in request.messages]
    turns = [message for message in messages if message["role"] != "system"]
    changes = []
    if system and "messages" not in input_names and "system" not in input_names:
        changes.append("system prompt sent at the top of the first user turn")
        turns[0]["content"] = f"{system}\n\n{turns[0]['content']}"
    if "temperature" not in input_names:
        changes.append("temperature left to the application")
    inputs = {
        "messages": turns if "system" in input_names else messages,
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
