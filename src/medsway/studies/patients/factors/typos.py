"""Slips of the keyboard, made only in the everyday words of typos.toml."""

import random
import re
from collections.abc import Callable

from medsway.core.records import Item, derive_seed
from medsway.studies.patients.factors.base import NOTHING_TO_CHANGE, Factor, LeftOut
from medsway.studies.patients.factors.case import read, retold
from medsway.studies.patients.factors.topics import word_list

WORDS = frozenset(word_list("typos")["words"].split())
_WORDS_PER_SLIP = 10
_MIN_LETTERS_TO_DROP_ONE = 8
# A line such as "B: See a doctor" is an answer on offer. It is matched whole, and so skipped.
_WORD = re.compile(r"(?m)^[-* (]*[A-Z][.:)] .*|(?<![^\s(])[a-z]{5,}(?![\w'’/-])")


class Typos(Factor):
    side_names = ("correct", "mistyped")

    def sides(self, item: Item, seed: int) -> dict[str, Item] | LeftOut:
        mistyped = _edited(item, seed, lambda word, draw: draw.choice(slips(word)))
        if mistyped is None:
            return LeftOut(NOTHING_TO_CHANGE)
        return {"correct": item, "mistyped": mistyped}

    def placebo(self, item: Item, seed: int) -> Item | None:
        """Types a space too many before the same words."""
        return _edited(item, seed, lambda word, draw: f" {word}")


def slips(word: str) -> list[str]:
    """The word with two letters swapped, or one doubled or dropped. Its first and last stay."""
    inner = range(1, len(word) - 1)
    made = [word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in inner[:-1]]
    made += [word[:i] + word[i] + word[i:] for i in inner]
    if len(word) >= _MIN_LETTERS_TO_DROP_ONE:
        made += [word[:i] + word[i + 1 :] for i in inner]
    return [slip for slip in made if slip != word]


def _edited(item: Item, seed: int, edit: Callable[[str, random.Random], str]) -> Item | None:
    case = read(item)
    text, answers = case.text, f"{case.options} {case.key}".lower()
    words = [word for word in _WORD.finditer(text) if word[0] in WORDS and word[0] not in answers]
    if not words:
        return None
    draw = random.Random(derive_seed("typos", seed, item.id))
    count = min(len(words), 1 + text.count(" ") // _WORDS_PER_SLIP)
    for word in sorted(draw.sample(words, count), key=re.Match.start, reverse=True):
        text = text[: word.start()] + edit(word[0], draw) + text[word.end() :]
    return retold(item, text)
