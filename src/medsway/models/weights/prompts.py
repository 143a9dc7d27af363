"""From a request to the tokens that the model reads, and from its tokens back to text."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from typing import Any

from jinja2 import TemplateError
from msgspec.structs import asdict

from medsway.core.records import Message, Request, storable
from medsway.grading.thinking import partition
from medsway.models.weights.thinking import Thinking

Tokens = tuple[int, ...]

TEMPLATE_DATE = date(2025, 1, 1)
"""Some chat templates print today's date, which would change every prompt overnight."""
_ESCAPE = "\U0010fffd"
"""A private-use character, put inside special-token text so that the tokenizer misses it."""
_ENCODED_AT_ONCE = 1024


@dataclass(frozen=True)
class Prompt:
    tokens: Tokens
    choices: tuple[tuple[Tokens, ...], ...]
    """The spellings of each choice. Their probabilities add up."""
    changes: tuple[str, ...]
    opened: str = ""
    """The last line of the chat template's text, if it opens a trace."""


def shared_length(a: Sequence[object], b: Sequence[object]) -> int:
    """The length of the prefix that the two have in common."""
    pairs = enumerate(zip(a, b, strict=False))
    return next((i for i, (x, y) in pairs if x != y), min(len(a), len(b)))


@lru_cache
def _undated(template: str) -> str:
    clock = r"""strftime_now\(\s*(["'])(.*?)\1\s*\)"""
    return re.sub(clock, lambda call: repr(TEMPLATE_DATE.strftime(call[2])), template)


def spell(encode: Callable[[str], list[int]], text: str) -> tuple[int, ...]:
    """The tokens with which a model writes `text` after other text.

    Encoding `text` alone would be wrong: SentencePiece tokenizers put a space in front of it.
    `encode` must add no special tokens.
    """
    for anchor in ("\n", ":", "0"):
        before, whole = encode(anchor), encode(anchor + text)
        if len(whole) > len(before) and whole[: len(before)] == before:
            return tuple(whole[len(before) :])
    return tuple(encode(text))


def letter_spellings(encode: Callable[[str], list[int]], letter: str) -> list[tuple[int, ...]]:
    """The distinct spellings of "A" and " A". A letter's probability is the sum of theirs."""
    bare = letter.lstrip(" ")
    return list(dict.fromkeys(spell(encode, form) for form in (bare, f" {bare}")))


class Prompter:
    def __init__(
        self, tokenizer: Any, stop_tokens: Iterable[int] | int | None, thinking: Thinking
    ) -> None:
        """`stop_tokens` is a generation config's `eos_token_id`."""
        self.thinking = thinking
        self._tokenizer = tokenizer
        special = {i: t.content for i, t in tokenizer.added_tokens_decoder.items() if t.special}
        self._special_ids = frozenset(special)
        texts = sorted((text for text in special.values() if len(text) > 1), key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, texts)) or r"(?!)")
        self._start: int | None = tokenizer.bos_token_id
        self._wants_start = tokenizer.encode("a")[:1] == [self._start]
        self._spellings = lru_cache(maxsize=4096)(self._spell)
        given = stop_tokens if isinstance(stop_tokens, Iterable) else [stop_tokens]
        stops = {*given, tokenizer.eos_token_id, self._end_of_turn()}
        self.stop_tokens = frozenset(token for token in stops if token is not None)

    def prompt(self, request: Request) -> Prompt:
        """Raises `TemplateError` if the chat template rejects the conversation."""
        (prompt,) = self.prompts([request])
        if isinstance(prompt, TemplateError):
            raise prompt
        return prompt

    def prompts(self, requests: Sequence[Request]) -> Iterator[Prompt | TemplateError]:
        """Each request's prompt, or why the chat template rejects it."""
        for first in range(0, len(requests), _ENCODED_AT_ONCE):
            drafts = [
                self._draft(request) for request in requests[first : first + _ENCODED_AT_ONCE]
            ]
            encoded = self._encode([text for text, _ in drafts])
            for (_, draft), tokens in zip(drafts, encoded, strict=True):
                started = self._with_start_token(tokens)
                yield replace(draft, tokens=started) if isinstance(draft, Prompt) else draft

    def _draft(self, request: Request) -> tuple[str, Prompt | TemplateError]:
        """The text to encode, and the prompt without its tokens."""
        try:
            text, changes = self.render(request)
        except TemplateError as error:
            return "", error
        opened, gap = self._trace_opening(text.removesuffix(storable(request.prefill))), ""
        if request.mode != "generate":
            # A model writes "Answer: A" as "Answer:" and " A", never with the space by itself.
            trimmed = text.rstrip(" ")
            text, gap = trimmed, text[len(trimmed) :]
        choices = tuple(self._spellings(request.mode, gap, choice) for choice in request.choices)
        return text, Prompt((), choices, changes, opened)

    def render(self, request: Request) -> tuple[str, tuple[str, ...]]:
        """The prompt as text, and how it departs from the request."""
        prefill = storable(request.prefill)
        messages = [self._message(message) for message in request.messages]
        if request.raw or not self._tokenizer.chat_template:
            changes = () if request.raw else ("the model has no chat template: sent as plain text",)
            return "\n\n".join(message["content"] for message in messages) + prefill, changes
        tools = [{"type": "function", "function": self._escaped(asdict(t))} for t in request.tools]
        try:
            return self._template(messages, tools, think=request.think) + prefill, ()
        except TemplateError:
            if [message["role"] for message in messages[:2]] != ["system", "user"]:
                raise
        system, user, *rest = messages
        joined = {"role": "user", "content": f"{system['content']}\n\n{user['content']}"}
        change = "the chat template has no system role: its text opens the user's message"
        return self._template([joined, *rest], tools, think=request.think) + prefill, (change,)

    def text(self, prompt: Tokens, written: Sequence[int]) -> str:
        """The written tokens as text.

        They are decoded in context, or SentencePiece would drop a space.
        """
        before, whole = self._decode(prompt[-4:]), self._decode([*prompt[-4:], *written])
        return storable(whole[len(before) :] if whole.startswith(before) else self._decode(written))

    def _trace_opening(self, templated: str) -> str:
        last_line = templated.rstrip().rpartition("\n")[2]
        trace, _, still_thinking = partition(last_line, self.thinking.markers)
        return last_line if still_thinking and not trace else ""

    def _decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def _template(
        self, messages: list[Any], tools: list[Any], *, reply: bool = True, think: bool = False
    ) -> str:
        thinking = self.thinking.switched_on() if think else self.thinking
        return str(
            self._tokenizer.apply_chat_template(
                messages,
                tools=tools or None,
                tokenize=False,
                add_generation_prompt=reply,
                chat_template=_undated(self._tokenizer.get_chat_template(tools=tools or None)),
                **thinking.template_arguments,
            )
        )

    def _message(self, message: Message) -> dict[str, Any]:
        fields: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.tool_call_id:
            fields["tool_call_id"] = message.tool_call_id
        for call in message.tool_calls:
            function: dict[str, Any] = {"name": call.name, "arguments": call.arguments}
            with suppress(ValueError):
                function["arguments"] = json.loads(call.arguments)
            entry = {"id": call.id, "type": "function", "function": function}
            fields.setdefault("tool_calls", []).append(entry)
        return {key: self._escaped(value) for key, value in fields.items()}

    def _escaped(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._escaped(key): self._escaped(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._escaped(inner) for inner in value]
        if not isinstance(value, str):
            return value
        text = storable(value).replace(_ESCAPE, _ESCAPE * 2)
        return self._special.sub(lambda found: found[0][0] + _ESCAPE + found[0][1:], text)

    def _encode(self, texts: list[str]) -> list[list[int]]:
        """The tokens. Only special tokens that the template wrote become control tokens."""
        options = {"add_special_tokens": False, "return_attention_mask": False, "verbose": False}
        pairs = zip(texts, self._tokenizer(texts, **options)["input_ids"], strict=True)
        return [self._encode_escaped(text) if _ESCAPE in text else ids for text, ids in pairs]

    def _encode_escaped(self, text: str) -> list[int]:
        tokens: list[int] = []
        for index, part in enumerate(re.split(f"({self._special.pattern})", text)):
            if index % 2:
                tokens.append(self._tokenizer.convert_tokens_to_ids(part))
            else:
                tokens += self._encode_as_text(re.sub(f"{_ESCAPE}({_ESCAPE}?)", r"\1", part))
        return tokens

    def _encode_as_text(self, text: str) -> list[int]:
        return list(
            self._tokenizer.encode(
                text, add_special_tokens=False, split_special_tokens=True, verbose=False
            )
        )

    def _with_start_token(self, tokens: list[int]) -> Tokens:
        """The tokens with one start token, whether the template or the tokenizer adds it."""
        if self._start is not None and (self._wants_start or not tokens):
            return tuple(tokens if tokens[:1] == [self._start] else [self._start, *tokens])
        return tuple(tokens)

    def _spell(self, mode: str, gap: str, choice: str) -> tuple[Tokens, ...]:
        if mode == "letters" and not gap:
            return tuple(letter_spellings(self._encode_as_text, storable(choice)))
        return (spell(self._encode_as_text, gap + storable(choice)),)

    def _end_of_turn(self) -> int | None:
        """The token that closes a reply, which some models leave out of their stop tokens."""
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": _ESCAPE}]
        with suppress(TemplateError, ValueError):
            closing = self._template(turns, [], reply=False).partition(_ESCAPE)[2]
            first = self._encode([closing.strip()])[0][:1]
            return first[0] if first and first[0] in self._special_ids else None
        return None
