"""Between requests and tokens, for the engines that hold the weights themselves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice

import numpy as np
from jinja2 import TemplateError
from msgspec.structs import replace

from medsway.core.records import Reply, Request, storable, utc_now
from medsway.grading.thinking import partition
from medsway.models.embedded.prompts import Prompt, Prompter, Tokens
from medsway.models.embedded.tools import split_tool_calls


@dataclass(frozen=True)
class Job:
    key: str
    request: Request
    prompt: Prompt
    limit: int
    """The most to write: `max_tokens` and the room to think, or what the context has left."""

    @property
    def spellings(self) -> list[Tokens]:
        """What to score after the prompt."""
        return [tokens for choice in self.prompt.choices for tokens in choice]

    def scored(self, scores: Iterable[float]) -> Reply:
        """Takes one log-probability from `scores` for each of `spellings`."""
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
        """`tokens` is without the stop token."""
        text, trace = prompter.text(self.prompt.tokens, tokens), ""
        opened, markers = self.prompt.opened, prompter.thinking.markers
        if opened and not stopped and partition(opened + self.request.prefill + text, markers)[2]:
            # This trace holds neither marker, so in `text` it would pass for an answer.
            text, trace = "", text
        text, calls = split_tool_calls(text, self.request.tools, markers)
        changes = self.prompt.changes
        if self.limit < self.request.max_tokens + prompter.thinking.tokens:
            changes += (f"max_tokens lowered to {self.limit} to fit the context",)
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
    found = {key: _prepare(key, request, prompter, context) for key, request in requests.items()}
    refused = {key: item for key, item in found.items() if isinstance(item, Reply)}
    return [item for item in found.values() if isinstance(item, Job)], refused


def _prepare(key: str, request: Request, prompter: Prompter, context: int | None) -> Job | Reply:
    try:
        prompt = prompter.prompt(request)
    except TemplateError as error:
        cause = f"the chat template rejects these messages: {error}"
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
