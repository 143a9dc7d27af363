"""Numbers and exchanges as plain text, the same wherever they are shown."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from medsway.core.records import Estimate, Exchange, Number, digest
from medsway.files.parquet import WITHHELD

PUBLISHED = "published, not measured here"
FIELDS = (
    *("id", "study", "model", "table", "row", "column", "value", "low", "high", "k", "n", "p"),
    *("text", "published", "versions", "warnings"),
)
DATED_FIELDS = (*FIELDS, "first_call", "last_call", "most")
"""The tables leave dates out, so that the same replies give the same files."""
EXCHANGE_FIELDS = ("trial", "role", "prompt", "reply", "finish", "version", "time")


def as_fields(number: Number) -> tuple[object, ...]:
    e = number.estimate
    return (
        *(number.id, number.study, number.model, number.table, " / ".join(number.row)),
        *(number.column, e.value, e.low, e.high, e.k, e.n, e.p, e.text, number.published),
        "; ".join(f"{source.role}: {source.version}" for source in number.sources),
        "; ".join(number.warnings),
    )


def by_address(numbers: Sequence[Number]) -> dict[str, Number]:
    """Labels such as `ER+` and `ER-` have one address, so those get a hash of the labels too."""
    counts = Counter(number.address for number in numbers)
    return {
        n.address + f"~{digest(n.model, n.row, n.column)[:6]}" * (counts[n.address] > 1): n
        for n in numbers
    }


def as_dated_fields(number: Number) -> tuple[object, ...]:
    return (*as_fields(number), number.first_call, number.last_call, number.estimate.most)


def figure_text(estimate: Estimate, x: float) -> str:
    if estimate.kind == "rate":
        return f"{100 * x + 0:.1f}"
    if estimate.kind == "difference":
        return f"{100 * x + 0:+.1f}"
    return f"{x:,.0f}" if estimate.kind == "count" or abs(x) >= 1000 else f"{round(x, 12):.3g}"


def value_range(estimate: Estimate) -> str:
    """With no unit: `43.0`, or `9.0 to 100.0` where trials with no answer leave it open."""
    ends = (x for x in (estimate.value, estimate.most) if x is not None)
    return " to ".join(figure_text(estimate, x) for x in ends)


def p_text(p: float) -> str:
    return "p<0.001" if p < 0.001 else f"p={p:.3f}"


@lru_cache(2**16)
def estimate_text(estimate: Estimate) -> str:
    """Such as `43.0% [36.0, 50.2] (86/200)`. A difference is in percentage points."""
    e = estimate
    if e.kind == "text":
        return e.text
    unit = {"rate": "%", "difference": " pts"}.get(e.kind, "")
    parts = ["undefined" if e.value is None else value_range(e) + unit]
    if e.low is not None and e.high is not None:
        parts.append(f"[{figure_text(e, e.low)}, {figure_text(e, e.high)}]")
    if e.n is not None:
        parts.append(f"(n={e.n})" if e.k is None else f"({e.k}/{e.n})")
    if e.p is not None:
        parts.append(p_text(e.p))
    if e.labels:
        parts.append(f"corrected by {e.labels} labels")
    return " ".join([*parts, e.text]).strip()


def prompt_text(exchange: Exchange) -> str:
    request = exchange.request
    turns = [
        f"[{m.role}] {m.content}" + "".join(f"{c.name}({c.arguments})" for c in m.tool_calls)
        for m in request.messages
    ]
    turns[:0] = [f"[passage] {text}" for text in request.passages] if turns else []
    if turns and request.prefill:
        turns.append(f"[assistant] {request.prefill}")
    return "\n\n".join(turns) or WITHHELD


def reply_text(exchange: Exchange) -> str:
    request, reply = exchange.request, exchange.reply
    if not request.messages:
        return WITHHELD
    if reply.logprobs:
        shares = ["unknown" if x is None else f"{math.exp(x):.3g}" for x in reply.logprobs]
        return ", ".join(f"P({c}) = {p}" for c, p in zip(request.choices, shares, strict=True))
    calls = [f"{call.name}({call.arguments})" for call in reply.tool_calls]
    reasoning = f"[reasoning] {reply.reasoning}" if reply.reasoning else ""
    return "\n\n".join(filter(None, [reasoning, reply.text, *calls, reply.error]))


def as_exchange_fields(exchange: Exchange) -> tuple[str, ...]:
    texts, reply = (prompt_text(exchange), reply_text(exchange)), exchange.reply
    return (exchange.trial, exchange.role, *texts, reply.finish, reply.version, reply.time)
