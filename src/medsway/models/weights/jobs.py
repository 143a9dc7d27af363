"""Turns requests into jobs on tokens, and the results of those jobs into replies."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice

import numpy as np
from jinja2 import TemplateError
from msgspec.structs import replace

from medsway.core.changes import (
    lowered_limit,
)
from medsway.core.records import Markers, Reply, Request, Tool, ToolCall, digest, storable, utc_now
from medsway.grading.thinking import partition
from medsway.models.weights.prompts import Prompt, Prompter, Tokens

_CALL = re.compile(r'\{\s*"(?:name|arguments|parameters|type)"')
_WRAPPING = re.compile(r"</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>")


@dataclass(frozen=True)
class Job:
    key: str
    request: Request
    prompt: Prompt
    limit: int
    """The most to write: `max_tokens` and the room to think, or what the context has left."""

    @property
    def spellings(self) -> list[Tokens]:
        """The token sequences to score after the prompt: every spelling of every choice."""
        return [tokens for choice in self.prompt.choices for tokens in choice]

    def scored(self, scores: Iterable[float]) -> Reply:
        """The reply to a scoring job.

        It takes one log-probability from `scores` for each spelling.
        """
        remaining = iter(scores)
        groups = [islice(remaining, len(choice)) for choice in self.prompt.choices]
        whole = self.request.mode == "continuations"
        return Reply(
            logprobs=tuple(float(reduce(np.logaddexp, group)) for group in groups),
            choice_tokens=tuple(map(len, self.spellings)) if whole else (),
            prompt_tokens=len(self.prompt.tokens),
            changes=self.prompt.changes,
        )

    def written(self, tokens: Sequence[int], stopped: bool, prompter: Prompter) -> Reply:
        """The reply to a writing job. `tokens` is without the stop token."""
        text, trace = prompter.text(self.prompt.tokens, tokens), ""
        opened, markers = self.prompt.opened, prompter.thinking.markers
        if opened and not stopped and partition(opened + self.request.prefill + text, markers)[2]:
            # This trace holds neither marker, so in `text` it would pass for an answer.
            text, trace = "", text
        text, calls = split_tool_calls(text, self.request.tools, markers)
        changes = self.prompt.changes
        if self.limit < self.request.max_tokens + prompter.thinking.tokens:
            changes += (lowered_limit(self.limit, "context"),)
        return Reply(
            text,
            "stop" if stopped else "length",
            reasoning=trace,
            tool_calls=calls,
            prompt_tokens=len(self.prompt.tokens),
            completion_tokens=len(tokens) + stopped,
            changes=changes,
        )


def stamped(replies: Mapping[str, Reply], version: str) -> dict[str, Reply]:
    now = utc_now()
    return {key: replace(reply, version=version, time=now) for key, reply in replies.items()}


def prepare(
    requests: Mapping[str, Request], prompter: Prompter, context: int | None
) -> tuple[list[Job], dict[str, Reply]]:
    """The jobs, and by key the replies that say why this model cannot take the other requests."""
    prompts = zip(requests, prompter.prompts(list(requests.values())), strict=True)
    found = {key: _job(key, requests[key], prompt, prompter, context) for key, prompt in prompts}
    refused = {key: item for key, item in found.items() if isinstance(item, Reply)}
    return [item for item in found.values() if isinstance(item, Job)], refused


def _job(
    key: str,
    request: Request,
    prompt: Prompt | TemplateError,
    prompter: Prompter,
    context: int | None,
) -> Job | Reply:
    if isinstance(prompt, TemplateError):
        cause = f"the chat template rejects these messages: {prompt}"
        return Reply(finish="unsupported", error=storable(cause))
    wanted = request.max_tokens + prompter.thinking.tokens
    room = context - len(prompt.tokens) if context else wanted
    job = Job(key, request, prompt, min(wanted, room))
    after = 1 if request.mode == "generate" else max(map(len, job.spellings), default=0)
    if not (prompt.tokens and after and all(job.spellings) and request.max_tokens > 0):
        return Reply(finish="unsupported", error="the prompt, a choice or max_tokens is empty")
    if context and after > room:
        needed = len(prompt.tokens) + after
        cause = f"the request needs {needed} tokens, and the model's context holds {context}"
        return Reply(finish="too_long", error=cause)
    return job


def split_tool_calls(
    text: str, tools: Sequence[Tool], markers: Markers
) -> tuple[str, tuple[ToolCall, ...]]:
    """The text without its tool calls, and those calls.

    A call is a JSON object that names an offered tool, outside the trace.
    """
    names = [tool.name for tool in tools]
    visible = partition(text, markers)[1] if names else ""
    calls: list[ToolCall] = []
    kept, position = "", 0
    for found in _CALL.finditer(visible):
        if found.start() < position:
            continue
        try:
            call, end = json.JSONDecoder().raw_decode(visible, found.start())
        except (ValueError, RecursionError):
            continue
        if call.get("name") in names:
            given = call.get("arguments", call.get("parameters", {}))
            arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
            # Nine letters and digits are what Mistral's templates demand of an id.
            calls.append(ToolCall(digest(text, end)[:9], call["name"], storable(arguments)))
            kept, position = kept + visible[position : found.start()], end
    if not calls:
        return text, ()
    rest = _WRAPPING.sub("", kept + visible[position:]).strip()
    thought = text.rpartition(visible)[0].rstrip()
    return thought + (rest if rest.strip("[],; \n") else ""), tuple(calls)
