"""What a call can cost at worst, and what replies did cost."""

import math
from collections.abc import Mapping

import msgspec

from medsway.core.errors import MedswayError
from medsway.core.records import Reply, Request
from medsway.models.base import ModelEntry
from medsway.models.rollout.journal import Amount, Bill
from medsway.models.rollout.settings import BudgetSettings

TEMPLATE_TOKENS = 128
"""The allowance for the text that a server puts around a prompt."""

_WRITTEN = ("stop", "length", "refused")


class OverBudgetError(MedswayError):
    """The next call's worst case does not fit under a cap."""


def cap_of(budget: BudgetSettings) -> Amount | None:
    """The caps, with infinity for one that is not set, or None if neither is."""
    caps = (budget.max_tokens, budget.max_cost)
    if caps == (None, None):
        return None
    return Amount(*(math.inf if cap is None else cap for cap in caps))


def worst_case(entry: ModelEntry, request: Request) -> Amount:
    """The most that the call can use. It counts a token for each byte, so it needs no tokenizer."""
    parts = (request.messages, request.tools, request.schema, request.prefill, request.choices)
    prompt = len(msgspec.json.encode((*parts, *request.passages))) + TEMPLATE_TOKENS
    return amount(entry, prompt, entry.token_limit(request))


def amount(entry: ModelEntry, prompt_tokens: int, completion_tokens: int) -> Amount:
    cost = entry.price.cost(prompt_tokens, completion_tokens) if entry.price else 0.0
    return Amount(prompt_tokens + completion_tokens, cost)


def bill_for(entry: ModelEntry, replies: Mapping[str, Reply]) -> Bill:
    """What the replies used. One that came without token counts stays charged at its worst case."""
    prompt = completion = 0
    counted = []
    for key, reply in replies.items():
        prompt += reply.prompt_tokens
        completion += reply.completion_tokens
        if reply.prompt_tokens or reply.finish not in _WRITTEN:
            counted.append(key)
    return Bill(amount(entry, prompt, completion), counted)


def over_budget(budget: BudgetSettings, spent: Amount, worst: Amount) -> str:
    """A sentence that says which cap the next call would pass."""
    if budget.max_tokens is not None and spent.tokens + worst.tokens > budget.max_tokens:
        return (
            f"budget.max_tokens is {budget.max_tokens:,}; {spent.tokens:,} are spent, "
            f"and the next call could take {worst.tokens:,}"
        )
    return (
        f"budget.max_cost is {budget.max_cost:g}; {spent.cost:.6g} is spent, "
        f"and the next call could cost {worst.cost:.3g}"
    )
