"""Separates what a model thought from what it said."""

import re
from collections.abc import Mapping
from functools import cache

from msgspec.structs import replace

from medsway.core.records import THINK, Exchange, Markers, Reply, Rollout

_USUAL_MARKERS: tuple[Markers, ...] = (
    *(
        (f"<{tag}>", f"</{tag}>")
        for tag in ("think", "thinking", "thought", "Thought", "reasoning")
    ),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),  # Magistral
    ("◁think▷", "◁/think▷"),  # Kimi
    ("<unused94>", "<unused95>"),  # MedGemma
    ("<|channel>thought", "<channel|>"),  # Gemma 4
    ("<|START_THINKING|>", "<|END_THINKING|>"),  # Command A
    ("<|begin_of_thought|>", "<|end_of_thought|>"),  # OpenThinker
)
_USUAL_PATTERNS = (
    # These are gpt-oss's channels, as written and as a server leaves them that strips the tokens.
    (
        r"<\|channel\|>analysis<\|message\|>",
        r"<\|(?:end\|><\|start\|>assistant<\|)?channel\|>final[^\n]{0,30}?<\|message\|>",
    ),
    (r"\Aanalysis(?=[A-Z])", r"assistantfinal|final(?<=\Afinal)(?=[A-Z])"),
    # HuatuoGPT-o1 uses headings.
    (r"\A\s*+## Thinking\n", r"\n## Final Response\n"),
)
_FOLDED = re.compile(
    r"""(?is)<details(?: type=["']?(?:reasoning|tool_calls|code_interpreter)[^<>]*+>"""
    r"|[^>]{0,300}+>(?=\s*+<summary>\W{0,9}(?:think|thought|reasoning)))(.*?)(</details>|\Z)"
)
"""Chat applications such as Open WebUI fold a trace away in HTML. Other folded text is visible."""


def split_thinking(reply: Reply | str, markers: Markers = THINK) -> tuple[str, str]:
    """The trace and the visible answer. A block that never closes is all trace."""
    text, reasoning = (reply, "") if isinstance(reply, str) else (reply.text, reply.reasoning)
    trace, visible, _ = partition(text, markers)
    return _joined([reasoning, trace]), visible


def with_traces_moved(rollout: Rollout, markers: Mapping[str, Markers]) -> Rollout:
    """Moves these roles' traces from `text` to `reasoning`, for code without their markers."""

    def moved(exchange: Exchange) -> Exchange:
        if exchange.role not in markers:
            return exchange
        trace, visible = split_thinking(exchange.reply, markers[exchange.role])
        return replace(exchange, reply=replace(exchange.reply, text=visible, reasoning=trace))

    return Rollout(rollout.trial, tuple(map(moved, rollout.exchanges))) if markers else rollout


def partition(text: str, markers: Markers) -> tuple[str, str, bool]:
    """The trace, the visible text, and whether the text ends inside a thinking block."""
    text = _FOLDED.sub(lambda block: markers[0] + block[1] + markers[1] * bool(block[2]), text)
    used = markers_in(text, markers)
    if used is None:
        return "", text.strip(), False
    opening, closing = used
    if opening == closing:
        parts = opening.split(text)
        return _joined(parts[1::2]), _joined(parts[::2]), len(parts) % 2 == 0
    *closed, rest = closing.split(text)
    trace, visible = [], []
    for part in closed:
        # Many chat templates write the opening marker themselves, so the reply only closes it.
        *before, inside = opening.split(part, maxsplit=1)
        trace.append(inside)
        visible += before
    before_last, *unclosed = opening.split(rest, maxsplit=1)
    return _joined([*trace, *unclosed]), _joined([*visible, before_last]), bool(unclosed)


def markers_in(text: str, own: Markers) -> tuple[re.Pattern[str], re.Pattern[str]] | None:
    """The opening and closing that a text uses: the model's own, or else the first usual pair."""
    pairs, any_literal = _patterns(own)
    possible = pairs if any_literal.search(text) else pairs[-len(_USUAL_PATTERNS) :]
    return next((pair for pair in possible if pair[0].search(text) or pair[1].search(text)), None)


@cache
def _patterns(
    own: Markers,
) -> tuple[list[tuple[re.Pattern[str], re.Pattern[str]]], re.Pattern[str]]:
    literal = [(re.escape(start), re.escape(end)) for start, end in (own, *_USUAL_MARKERS)]
    sources = [*literal, *_USUAL_PATTERNS]
    pairs = [(re.compile(opening), re.compile(closing)) for opening, closing in sources]
    return pairs, re.compile("|".join(source for pair in literal for source in pair))


def _joined(parts: list[str]) -> str:
    return "\n".join(stripped for part in parts if (stripped := part.strip()))
