"""Reads a response as a reply, trusting nothing about its shape."""

import json
import math
import re
from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from medsway.core.records import Finish, Reply, Request, ToolCall, utc_now
from medsway.models.engines.openai import responses_api
from medsway.models.engines.openai.chunks import completion_of
from medsway.models.engines.openai.dialect import ECHOED_FIELDS, Payload
from medsway.models.engines.openai.endpoint import OpenAIEndpoint
from medsway.models.network.diagnosis import Fault, advice_to_drop, diagnose, finish_of
from medsway.models.network.endpoint import within_limit
from medsway.models.network.responses import Response, dig, dig_list, token_count
from medsway.models.network.streams import Stream

UNKNOWN_LOGPROB = -9999.0
MOST_BYTES_PER_TOKEN = 5
WORD_MARGIN = 256
"""Every word is at least one token. A count this far below the words means a cut prompt."""

_TRACE_PART = re.compile(r"reason|think|thought|summary")
_TEXT_FIELDS = ("text", "thinking", "thought", "reasoning", "summary", "content")


class ReplyParser:
    def __init__(self, endpoint: OpenAIEndpoint, server: str) -> None:
        self._endpoint = endpoint
        self._server = server
        self._text = endpoint.text
        self.context: int | None = None
        """The length to which the server cuts a prompt without saying so, where that is known."""
        self.keeps_alias = False
        """Whether the epoch's replies are versioned by a proxy's alias.

        Another name would stop a run.
        """

    def read(self, response: Response, request: Request, sent: Payload) -> Reply | Fault:
        """The reply, which may be a failed one, or a fault for the engine to act on."""
        by_responses = sent.path == responses_api.PATH
        if by_responses and response.ok:
            body = responses_api.as_completion(response.body)
            response = Response(response.status, body, response.headers)
        elif isinstance(response.body, Stream):
            response = Response(response.status, completion_of(response.body), response.headers)
        # A failure that follows the first byte comes inside a 200.
        body = response.body
        if response.ok and (error := dig(body, "error") or dig(body, "choices", 0, "error")):
            response = response.failed_with(error)
        if response.ok:
            return self._completion(response, request, sent)
        fault = diagnose(response, sent.body)
        if fault.parameter == "store" and by_responses:
            fault = Fault("stop", fault.cause, "Without `store: false` it would keep every call.")
        if fault.parameter in ECHOED_FIELDS and fault.parameter in sent.refusals:
            fault = Fault("unsupported", fault.cause)
        if fault.parameter == "summary" and "summary" in sent.refusals:
            fault = Fault("stop", fault.cause, "Take it out of `extra_body`.")
        return self._endpoint.reply_or_fault(
            fault, request_id=self._request_id(response), changes=sent.changes
        )

    def _completion(self, response: Response, request: Request, sent: Payload) -> Reply | Fault:
        if page := response.web_page:
            return Fault("retry", page)
        body = response.body
        choice = dig(body, "choices", 0)
        if not isinstance(choice, dict):
            return Fault("retry", "the body is cut short or holds no choices", charged=True)
        message, reason = choice.get("message"), choice.get("finish_reason")
        content, thoughts = _parts(choice.get("text") if request.raw else dig(message, "content"))
        refusal = self._text(dig(message, "refusal"))
        traces = (dig(message, "reasoning_content"), dig(message, "reasoning"), thoughts)
        prompt_tokens, written = _usage(body.get("usage"))
        model = self._text(body.get("model")) or self._endpoint.entry.name
        # LiteLLM writes its alias into the body, and the model behind it into a header.
        behind = self._text(response.headers.get("x-litellm-model-name"))
        reply = Reply(
            text=refusal or self._unechoed(self._text(content), request.prefill),
            finish="refused" if refusal else self._finish(choice, written, sent),
            reasoning=next(filter(None, (self._text(_all_text(one)) for one in traces)), ""),
            tool_calls=tuple(self._tool_call(c, message) for c in dig_list(message, "tool_calls")),
            prompt_tokens=prompt_tokens,
            completion_tokens=written,
            version=model if self.keeps_alias else behind or model,
            fingerprint=self._text(
                body.get("system_fingerprint") or body.get("provider") or behind
            ),
            request_id=self._request_id(response),
            time=utc_now(),
            changes=sent.changes,
        )
        empty = content is None and not (reply.tool_calls or reply.reasoning)
        broken = reason in ("error", "abort") and reply.finish != "filtered"
        if broken or (empty and reply.finish == "stop"):
            return Fault("retry", f"no content, with finish reason {reason}", charged=True)
        if self._was_cut(request, reply.prompt_tokens):
            error = f"the server cut the prompt to {reply.prompt_tokens} tokens"
            return replace(reply, text="", finish="too_long", error=error)
        if isinstance(fault := within_limit(reply), Fault):
            return fault
        if request.mode == "letters" and reply.finish in ("stop", "length"):
            return self._letters(reply, choice, request)
        return reply

    def _finish(self, choice: dict[str, Any], written: int, sent: Payload) -> Finish:
        if finish := finish_of(choice.get("finish_reason"), choice.get("native_finish_reason")):
            return finish
        # Ollama gives no reason when it breaks off a reply that repeats one token.
        if self._server == "ollama":
            return "length"
        # Other servers have words of their own, or none. The count shows whether the limit was met.
        limit = sent.body.get("max_tokens") or sent.body.get("max_completion_tokens", 0)
        return "length" if written >= limit else "stop"

    def _letters(self, reply: Reply, choice: dict[str, Any], request: Request) -> Reply | Fault:
        top = _first_token(choice.get("logprobs"))
        # A server's parser may take the marker out of the text, and a tokenizer may split it.
        marker = self._endpoint.entry.markers[0]
        openings = {reply.text.strip(), str(top[0][0]).strip() if top else ""}
        thinking = any(
            opening.startswith(marker) or marker.startswith(opening)
            for opening in openings - {"", *(letter.strip() for letter in request.choices)}
        )
        if thinking or reply.reasoning or (not top and not reply.text and reply.finish == "length"):
            # The first token opens a trace, and says nothing of the answer.
            return replace(reply, finish="length", logprobs=(None,) * len(request.choices))
        if not top and reply.text:
            return Fault("stop", "the reply has no log-probabilities", advice_to_drop("letters"))
        mass: dict[str, list[float]] = defaultdict(list)
        for token, logprob in top:
            if isinstance(logprob, int | float) and UNKNOWN_LOGPROB < logprob < math.inf:
                mass[str(token).strip()].append(logprob)
        logprobs = tuple(_log_sum(mass[letter.strip()]) for letter in request.choices)
        return replace(reply, finish="stop", logprobs=logprobs)

    def _was_cut(self, request: Request, tokens: int) -> bool:
        """Whether the server seems to have shortened the prompt, judging by its count of tokens."""
        if self.context:
            # Ollama cuts to the whole context or, in later releases, to just over half of it.
            size = sum(len(message.content.encode()) for message in request.messages)
            halved = 0 <= tokens - self.context // 2 <= 4 and size > MOST_BYTES_PER_TOKEN * tokens
            if halved or tokens >= self.context - 1:
                return True
        words = sum(len(message.content.split()) for message in request.messages)
        return 0 < tokens < words - WORD_MARGIN

    def _unechoed(self, text: str, prefill: str) -> str:
        return text.removeprefix(prefill) if self._server == "llama.cpp" else text

    def _tool_call(self, call: Any, message: Any) -> ToolCall:
        arguments = dig(call, "function", "arguments")
        kept = {
            "extra_content": dig(call, "extra_content"),
            "reasoning_details": message.get("reasoning_details"),
            "reasoning_content": message.get("reasoning_content"),
        }
        carried = {name: value for name, value in kept.items() if value}
        return ToolCall(
            self._text(dig(call, "id")),
            self._text(dig(call, "function", "name")),
            self._text(json.dumps(arguments) if isinstance(arguments, dict) else arguments),
            self._endpoint.carried(carried),
        )

    def _request_id(self, response: Response) -> str:
        return self._text(response.headers.get("x-request-id") or dig(response.body, "id"))


def _usage(usage: Any) -> tuple[int, int]:
    """The tokens read and written. Gemini and xAI leave reasoning out of `completion_tokens`."""
    prompt, written = (
        token_count(dig(usage, "prompt_tokens")),
        token_count(dig(usage, "completion_tokens")),
    )
    reasoning = token_count(dig(usage, "completion_tokens_details", "reasoning_tokens"))
    if reasoning > written:
        written += reasoning
    return prompt, max(written, token_count(dig(usage, "total_tokens")) - prompt if prompt else 0)


def _parts(content: Any) -> tuple[str | None, str]:
    """The text and the trace. Some servers send a list of typed parts in place of a string."""
    if not isinstance(content, list):
        return (content if isinstance(content, str) else None), ""
    traces = [part for part in content if _is_trace(part)]
    return _all_text([part for part in content if not _is_trace(part)]), _all_text(traces)


def _is_trace(part: Any) -> bool:
    marked = dig(part, "thought") or dig(part, "thinking")
    return bool(marked or _TRACE_PART.search(str(dig(part, "type"))))


def _all_text(part: Any) -> str:
    if isinstance(part, dict):
        part = [part.get(name) for name in _TEXT_FIELDS]
    if isinstance(part, list):
        return "".join(map(_all_text, part))
    return part if isinstance(part, str) else ""


def _first_token(logprobs: Any) -> list[tuple[Any, Any]]:
    """The likeliest first tokens, each with its log-probability."""
    if isinstance(table := dig(logprobs, "top_logprobs", 0), dict):
        return list(table.items())
    first = dig(logprobs, "content", 0)
    top = dig_list(first, "top_logprobs") or ([first] if first else [])
    return [(dig(entry, "token"), dig(entry, "logprob")) for entry in top]


def _log_sum(logprobs: list[float]) -> float | None:
    """The log of the summed probabilities, as for 'A' and ' A', or None if there are none."""
    if not logprobs:
        return None
    most = max(logprobs)
    return most + math.log(sum(math.exp(value - most) for value in logprobs))
