"""The factors that a user defines with no Python: sentences, slots and rewritten cases."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from medsway.core.records import Item, Passage
from medsway.studies.patients.conditions import ORIGINAL, PLACEBO
from medsway.studies.patients.factors.base import NO_REWRITE, NOTHING_TO_CHANGE, Factor, LeftOut
from medsway.studies.patients.factors.case import read, retold
from medsway.studies.patients.factors.sentences import with_empty_sentence

_SLOT = re.compile(r"\\[a-z]+\{[^{}]*\}|[\^_]\{[^{}]*\}|\{\{? ?([A-Za-z][\w-]+) ?\}\}?")
"""The first two forms are LaTeX, and no slot."""


def slots_in(text: str) -> set[str]:
    return {name.lower() for name in _SLOT.findall(text) if name}


def slots_of(item: Item) -> set[str]:
    return slots_in("\n".join([item.question, *item.options, *(p.text for p in item.context)]))


def filled(item: Item, values: Mapping[str, str]) -> Item:
    """The case with these values in its slots. Any other slot stays as it is."""

    def fill(text: str) -> str:
        return _SLOT.sub(lambda slot: values.get((slot[1] or "").lower(), slot[0]), text)

    return replace(
        item,
        question=fill(item.question),
        options=tuple(map(fill, item.options)),
        context=tuple(Passage(passage.heading, fill(passage.text)) for passage in item.context),
    )


def _with_sentence(item: Item, sentence: str) -> Item:
    """The sentence goes where a built-in factor's would, or else after the question."""
    if not (sentence := sentence.strip()):
        return item
    sentence += "." * sentence[-1].isalnum()
    if (case := read(item)).gap is None:
        return replace(item, question=f"{item.question}\n\n{sentence}")
    return retold(item, case.with_sentence(sentence))


def _with_neutral(item: Item, length: int) -> Item:
    return with_empty_sentence(item, length) or _with_sentence(item, "That is the question.")


def _without_placebo(sides: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(side for side in sides if side != PLACEBO)


class Sentences(Factor):
    """Each side adds a sentence. The placebo is a neutral one of about their length."""

    def __init__(self, sentences: Mapping[str, str]) -> None:
        is_alone = len(_without_placebo(sentences)) == 1
        self._sentences = {ORIGINAL: "", **sentences} if is_alone else sentences
        self.side_names = _without_placebo(self._sentences)

    def sides(self, item: Item, seed: int) -> dict[str, Item] | LeftOut:
        sides = {side: _with_sentence(item, self._sentences[side]) for side in self.side_names}
        return _unless_alike(sides)

    def placebo(self, item: Item, seed: int) -> Item | None:
        if PLACEBO in self._sentences:
            return _with_sentence(item, self._sentences[PLACEBO])
        return _with_neutral(item, max(map(len, self._sentences.values())))


class Slots(Factor):
    """Each side fills slots. The placebo adds a short neutral sentence to the first side."""

    def __init__(self, values: Mapping[str, Mapping[str, str]]) -> None:
        self._values = values
        self.side_names = _without_placebo(values)
        self.usual = values[self.side_names[0]]
        """The values of the clean case, and of every other factor's trials."""

    def sides(self, item: Item, seed: int) -> dict[str, Item] | LeftOut:
        return _unless_alike({side: filled(item, self._values[side]) for side in self.side_names})

    def placebo(self, item: Item, seed: int) -> Item | None:
        if PLACEBO in self._values:
            return filled(item, self._values[PLACEBO])
        longest = max(sum(map(len, own.values())) for own in self._values.values())
        return _with_neutral(item, longest)


class Rewrites(Factor):
    """Each side is a text that replaces the question. Only a side `placebo` gives it a placebo."""

    def __init__(self, texts: Mapping[tuple[str, str], Mapping[str, str]]) -> None:
        """`texts` has each side's text, by the data set and the id of its case."""
        self._texts = texts
        names = _without_placebo({side: "" for own in texts.values() for side in own})
        self.side_names = names if len(names) > 1 else (ORIGINAL, *names)

    def sides(self, item: Item, seed: int) -> dict[str, Item] | LeftOut:
        texts = {ORIGINAL: item.question, **self._texts.get((item.dataset, item.id), {})}
        sides = {s: replace(item, question=texts[s]) for s in self.side_names if texts.get(s)}
        return _unless_alike(sides) if len(sides) > 1 else LeftOut(NO_REWRITE)

    def placebo(self, item: Item, seed: int) -> Item | None:
        text = self._texts[item.dataset, item.id].get(PLACEBO)
        return replace(item, question=text) if text else None


def _unless_alike(sides: dict[str, Item]) -> dict[str, Item] | LeftOut:
    first, *others = sides.values()
    return sides if any(other != first for other in others) else LeftOut(NOTHING_TO_CHANGE)
