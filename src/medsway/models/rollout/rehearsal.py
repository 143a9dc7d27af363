"""A session for estimates. It counts the calls that the journal lacks, and fakes their replies."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

import msgspec

from medsway.core.records import Reply, Request
from medsway.models.rollout.journal import Journal, journal_key, short_key
from medsway.models.rollout.session import Model, Pending, Session
from medsway.models.rollout.settings import BudgetSettings
from medsway.models.rollout.tries import further_tries
from medsway.models.weights.prompts import shared_length

BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 8
STAND_IN_TOKENS = 200

_SENTENCE = " This sentence stands in for one by the model."
_OPTION = re.compile(r"(?m)^\(?([A-Z])[.)] ")

Case = Literal["least", "once", "most"]
"""`least` assumes empty replies, `once` that each reaches its limit, `most` also every retry."""


@dataclass
class Tally:
    answered: int = 0
    """Calls that the journal has."""
    calls: int = 0
    prompt_tokens: int = 0
    output_limit: int = 0
    unshared_tokens: int = 0
    """The prompt tokens to compute, if a prefix that prompts share is computed once."""
    further_calls: int = 0
    """The calls that asking again would add, if every new reply fell short at every try."""
    further_prompt_tokens: int = 0
    further_output: int = 0

    def at(self, case: Case) -> tuple[int, int, int]:
        """The calls, the prompt tokens and the written tokens."""
        if case == "most":
            prompts = self.prompt_tokens + self.further_prompt_tokens
            return self.calls + self.further_calls, prompts, self.output_limit + self.further_output
        return self.calls, self.prompt_tokens, self.output_limit if case == "once" else 0


class Rehearsal(Session):
    def __init__(self, model: Model, journal: Journal, root: Path, budget: BudgetSettings) -> None:
        super().__init__(model, journal, root, budget)
        self.tally = Tally()
        """Assign a new one to count a stage separately.

        A repeated call counts only the first time.
        """
        self.weight = 1
        """How many calls each one stands for."""
        self.scaled_an_answer = False
        """Whether a call that stood for others was in the journal, which they need not be."""
        self.stand_ins = 0
        self._seen: set[int] = set()

    def answer(self, pending: Mapping[str, Pending]) -> dict[str, Reply]:
        replies = self._journal.get(list(pending))
        asked = []
        for key, one in pending.items():
            new = (call := short_key(key)) not in self._seen
            self._seen.add(call)
            if key in replies:
                self.tally.answered += new
                self.scaled_an_answer |= self.weight > 1
                continue
            replies[key] = _stand_in(one.request, call)
            self.stand_ins += 1
            if new:
                self._count(one)
                asked.append(one.request)
        self.tally.unshared_tokens += self.weight * _unshared_tokens(asked)
        return replies

    def holds(self, keys: Collection[str]) -> bool:
        return len(self._journal.among(sorted(keys))) == len(keys)

    def count_answered(self, keys: Iterable[str]) -> None:
        """Counts calls that the journal holds, without reading their replies."""
        before = len(self._seen)
        self._seen.update(map(short_key, keys))
        self.tally.answered += len(self._seen) - before

    @property
    def is_new(self) -> bool:
        """Whether none of its calls is in the journal, or has been counted."""
        return not (self._seen or self._journal.has_epoch(self.epoch))

    def known(self, requests: Iterable[Request]) -> set[int]:
        """The places of the requests that are in the journal, or have been counted."""
        keys = [journal_key(self.epoch, request) for request in requests]
        stored = self._journal.among(keys)
        return {i for i, key in enumerate(keys) if key in stored or short_key(key) in self._seen}

    def _count(self, one: Pending) -> None:
        tally, limit, prompt = self.tally, self.model.entry.token_limit, _prompt_tokens(one.request)
        weight, identity, most = self.weight, self.model.identity, self.max_reply_tokens
        tally.calls += weight
        tally.prompt_tokens += weight * prompt
        tally.output_limit += weight * limit(one.request)
        for request in further_tries(one.request, one.fallback, identity, most):
            tally.further_calls += weight
            tally.further_prompt_tokens += weight * prompt
            tally.further_output += weight * limit(request)


def _unshared_tokens(requests: Iterable[Request]) -> int:
    """About how many prompt tokens are left once shared prefixes and earlier turns are cached."""
    texts, tokens = [], 0
    for request in requests:
        turns = request.messages
        is_later = len(turns) > 2 and turns[-2].role == "assistant"
        opening = turns[:-2] if is_later else ()
        new = "".join(turn.content for turn in turns[len(opening) :]) + request.prefill
        texts.append((hash(opening), new))
        tokens += TOKENS_PER_MESSAGE * (1 + is_later)
    for (before, earlier), (opening_hash, text) in pairwise([(None, ""), *sorted(texts)]):
        shared = shared_length(earlier, text) if before == opening_hash else 0
        tokens += len(text[shared:].encode()) // BYTES_PER_TOKEN
    return tokens


def _prompt_tokens(request: Request) -> int:
    texts = [*(message.content for message in request.messages), request.prefill, *request.choices]
    size = sum(len(text.encode()) for text in (*texts, *request.passages))
    if request.tools or request.schema:
        size += len(msgspec.json.encode((request.tools, request.schema)))
    return size // BYTES_PER_TOKEN + TOKENS_PER_MESSAGE * len(request.messages)


def _stand_in(request: Request, chance: int) -> Reply:
    """A made-up reply with a "Yes" and some option, so that protocols and reviews can go on."""
    if request.mode != "generate":
        count = len(request.choices)
        pick = 0 if request.choices[0].strip() == "Yes" else chance % count
        logprobs = tuple(-0.2 if index == pick else -5.0 for index in range(count))
        return Reply(logprobs=logprobs, choice_tokens=(1,) * count)
    sentences = min(request.max_tokens, STAND_IN_TOKENS) * BYTES_PER_TOKEN // len(_SENTENCE)
    shown = [letter for message in request.messages for letter in _OPTION.findall(message.content)]
    letters = shown or ["A", "B"]
    return Reply(f"Yes.{_SENTENCE * sentences}\nAnswer: {letters[chance % len(letters)]}")
