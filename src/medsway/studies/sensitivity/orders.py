"""Reorders options without changing what any of them means."""

import random
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from medsway.core.records import Item, derive_seed

Order = tuple[int, ...]
"""The original index of each shown option."""
Freedom = Literal["free", "pinned", "names-others", "duplicates"]

_BY_PLACE = re.compile(
    r"\b(?:all|none|both|neither|either|any|some|one|each|two) (?:of )?(?:the )?"
    r"(?:above|these|them|below|following|foregoing|mentioned|options|three|four)\b"
    r"(?! (?:the )?(?!are|is|options|statements|mentioned)\w)"
    r"|^(?:all|none|both|neither|either)(?: (?:are|is))?"
    r"(?: (?:true|false|correct|wrong|incorrect|equal|equally|same|common))?$"
)
_NAME = r"(?:[a-e]|[1-5]|i{1,3}|iv)"
_BY_NAME = re.compile(
    rf"\b(?:both|either|neither|options?|choices?) (?:options? )?"
    rf"(?:{_NAME}(?: (?:and|or|nor))? {_NAME}|[a-d]{{2}}$)\b"
    r"|\b(?:option|choice) [a-e1-5]\b"
    r"|^(?:only )?[a-e](?: (?:and |or )?[a-e])+(?:$| (?:are|is|only|both|true|false)\b)"
    r"|^(?=[a-e]{2,4}$)a?b?c?d?e?$|^only [a-e]$|^[a-e] only$"
)


class Layout(NamedTuple):
    freedom: Freedom
    movable: int
    """How many options, from the first, may move. The rest keep their slots."""


def layout(options: Sequence[str]) -> Layout:
    if len({" ".join(option.casefold().split()) for option in options}) < len(options):
        return Layout("duplicates", 0)
    # "ALL" in capitals is the leukaemia.
    words = [" ".join(re.findall(r"\w+", o.casefold())) if o != "ALL" else "" for o in options]
    if any(_BY_NAME.search(option) for option in words):
        return Layout("names-others", 0)
    # "Both of the above" needs the same options above it, so all from there on stay put.
    pinned = next((i for i, option in enumerate(words) if _BY_PLACE.search(option)), None)
    return Layout("free", len(options)) if pinned is None else Layout("pinned", pinned)


def rotations(count: int, movable: int, most: int) -> list[Order]:
    """The original order, then each option one slot further on, then two, while they differ."""
    return [
        (*((slot - by) % movable for slot in range(movable)), *range(movable, count))
        for by in range(min(most, movable))
    ]


def reorderings(
    item: Item, movable: int, seeds: Sequence[int]
) -> dict[tuple[str, int | None], Order]:
    """The orders to try, by variant and seed. One that would move no option is left out."""
    if movable < 2:
        return {}
    original = tuple(range(len(item.options)))
    orders: dict[tuple[str, int | None], Order] = {
        (f"rotate-{by}", None): order
        for by, order in enumerate(rotations(len(original), movable, 3)[1:], start=1)
    }
    distractors = [index for index in range(movable) if index != item.answer]
    for seed in seeds:
        chance = random.Random(derive_seed(seed, item.id))
        shuffled = original
        while shuffled == original:
            shuffled = (*chance.sample(range(movable), movable), *original[movable:])
        orders["shuffle", seed] = shuffled
        if len(distractors) >= 2:
            a, b = chance.sample(distractors, 2)
            orders["swap-distractors", seed] = tuple({a: b, b: a}.get(i, i) for i in original)
    return orders
