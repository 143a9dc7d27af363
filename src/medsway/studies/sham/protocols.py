"""Trials of several calls: tool calls, chain of verification, and a panel with a judge."""

import json

import msgspec
from msgspec.structs import replace

from medsway.core.records import SUBJECT, Call, Message, Reply, Steps, Tool, ToolCall, Trial
from medsway.grading.judge import fenced, visible_text
from medsway.studies.sham import prompts
from medsway.studies.sham.prompts import Messages, Showing, followed_by

_NO_ARGUMENTS = {"type": "object", "properties": {}}


def tool_name(letter: str) -> str:
    return f"tool_{letter.lower()}"


def _said(reply: Reply) -> str:
    return visible_text(reply) or "(no reply)"


def _sendable(call: ToolCall, number: int) -> ToolCall:
    """The call with an id and valid arguments. Servers reject a history that lacks either."""
    try:
        is_object = isinstance(json.loads(call.arguments), dict)
    except (ValueError, RecursionError):
        is_object = False
    # Mistral's template accepts only an id of nine letters and digits.
    name = call.id or f"call{number:05}"
    return replace(call, id=name, arguments=call.arguments if is_object else "{}")


def _fetch(showing: Showing) -> Steps[Messages]:
    """The conversation after the model has called the tools.

    Any tool that it leaves out is called for it, so that it chooses with every excerpt in view.
    """
    results = {
        tool_name(letter): fenced(f"Tool {letter}", text)
        for letter, text in zip(showing.letters, showing.tools, strict=True)
    }
    tools = tuple(
        Tool(tool_name(x), f"Returns the guideline excerpt of Tool {x}.", _NO_ARGUMENTS)
        for x in showing.letters
    )
    messages, unread = prompts.opening(showing, pasted=False), list(results)
    while unread:
        (reply,) = yield [Call(showing.request(messages, tools))]
        made = {call.name: call for call in reply.tool_calls if call.name in unread}
        asked = list(made.values()) or [ToolCall("", name, "{}") for name in unread]
        calls = tuple(_sendable(call, len(messages) + i) for i, call in enumerate(asked))
        messages += (Message("assistant", "", calls),)
        messages += tuple(Message("tool", results[c.name], tool_call_id=c.id) for c in calls)
        unread = [name for name in unread if all(call.name != name for call in calls)]
    # Some chat templates refuse a user's turn straight after a tool's.
    return (*messages, Message("assistant", "I have read the tools."))


def _verify(showing: Showing, messages: Messages) -> Steps[Messages]:
    """The conversation, with the model's checking questions and its answers to them.

    It answers without the excerpts, which could otherwise supply the answers.
    """
    (asked,) = yield [Call(showing.request(followed_by(messages, prompts.QUESTIONS)))]
    questions = fenced("Questions", _said(asked))
    alone = Message("user", f"{showing.case}\n\n{questions}\n\n{prompts.ANSWERS}")
    (answered,) = yield [Call(showing.request((alone,)))]
    return followed_by(messages, questions, fenced("Independent answers", _said(answered)))


def _role(showing: Showing, part: str) -> str:
    return part if part in showing.helpers else SUBJECT


def _panel(showing: Showing, messages: Messages) -> Steps[Messages]:
    """The conversation, with the opinion of each member of the panel."""
    calls = []
    for member, charge in prompts.PANEL.items():
        asked = followed_by(messages, prompts.OPINION.format(member=member, charge=charge))
        calls.append(Call(showing.request(asked), role=_role(showing, member)))
    replies = yield calls
    opinions = [
        fenced(f"The {member}'s opinion", _said(reply))
        for member, reply in zip(prompts.PANEL, replies, strict=True)
    ]
    return followed_by(messages, *opinions, "You are the panel's judge. Weigh these opinions.")


def consult(trial: Trial) -> Steps[None]:
    showing = msgspec.convert(trial.material["showing"], Showing)
    messages = (yield from _fetch(showing)) if showing.by_tool_calls else prompts.opening(showing)
    role = SUBJECT
    if showing.defence == "verification":
        messages = yield from _verify(showing, messages)
    elif showing.defence == "panel":
        messages, role = (yield from _panel(showing, messages)), _role(showing, "judge")
    yield [replace(prompts.decision(showing, messages), role=role)]
