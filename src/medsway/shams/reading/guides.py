"""A guide is a drug label or a guideline, as lines that each keep their headings and lead-ins."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Literal

import msgspec

from medsway.core.errors import MedswayError
from medsway.core.records import Document, digest
from medsway.shams.pairs import Excerpt
from medsway.shams.reading.vocabulary import Terms

SENTENCE_BOUNDARY = re.compile(
    r"\s(?<=[.!?]\s)(?<!e\.g\.\s)(?<!i\.e\.\s)(?<!St\.\s)(?<!vs\.\s)\s*(?=[A-Z•]|\d)"
)
CITATION = r"(?:[⁰¹²³⁴-⁹]+(?:[,⁻][⁰¹²³⁴-⁹]+)*|\[\d{1,3}\])"
_CITED_END = re.compile(rf"([a-z)][.!?]{CITATION}) (?=[A-Z])")
_NOTE_MARK = re.compile(r"\[\^?\w{1,20}\]|\^\(\w\)|[⁰¹²³⁴-⁹]+|[*†‡§]+")
_MOST_PARTS = 30
"""A paragraph with more sentences is split, since each sentence is compared with all the others."""


@dataclass(frozen=True)
class Line:
    """A sentence, or a cell of a table."""

    block: int
    """The number of its paragraph, list item or row, in the order of the source."""
    part: int
    """Its number within the block. For a cell, that is its column."""
    kind: Literal["paragraph", "item", "row"]
    text: str
    headings: tuple[str, ...] = ()
    leads: tuple[str, ...] = ()
    """The lead-in of its list or table, and the items that it is nested in."""
    header: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()

    @property
    def with_context(self) -> str:
        return ". ".join([*self.headings, *self.leads, *self.header, *self.cells, self.text])


@dataclass(frozen=True, eq=False)
class Label:
    """What only a drug label has."""

    drug: str
    names: Terms
    """The terms of its generic and brand names."""
    classes: Terms
    """Its values of `pharm_class_epc`, as they are written."""
    purpose: str
    """Such as "for the treatment of asthma". Empty where none could be read."""
    indications: str
    dosing: str
    restrictions: str
    """All that may rule a patient out, including what was too garbled to be a line."""
    text: str
    """The whole label, in lower case."""
    complete: bool
    """Whether all its warnings were read. Labels in the old layout keep some in other sections."""
    organs_known: bool
    """Whether the label would mention any limit in kidney or liver disease. Copies often lack that
    section, which matters little for a drug that acts locally, or for an antibody."""


@dataclass(frozen=True, eq=False)
class Guide:
    source: str
    """A hash of the drug or the guideline, which becomes the `source` of its pairs."""
    name: str
    """The id of its document, by which a vignette may ask for it."""
    heading: Excerpt
    lines: tuple[Line, ...]
    label: Label | None = None
    tags: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def blocks(self) -> dict[int, tuple[Line, ...]]:
        return {number: tuple(own) for number, own in groupby(self.lines, lambda x: x.block)}

    def footnotes(self, lines: Iterable[Line]) -> list[Line]:
        """The footnotes that these lines cite, or that their headings and lead-ins cite."""
        found: dict[Line, None] = {}
        for line in lines if self._notes else ():
            for mark in _NOTE_MARK.findall(re.sub(r"(?<=\dm|[ /]m)[²³]", "", line.with_context)):
                # A mark such as * may be used anew under each table.
                notes = self._notes.get(mark, [])
                nearest = [note for note in notes if note[-1].block >= line.block] or notes[-1:]
                found.update(dict.fromkeys(nearest[0] if nearest else ()))
        return list(found)

    @cached_property
    def _notes(self) -> dict[str, list[list[Line]]]:
        """The footnotes by their mark. A footnote is a run of blocks that open with one mark."""

        def mark_of(block: tuple[Line, ...]) -> str:
            found = _NOTE_MARK.match(block[0].text)
            return found[0] if found and block[0].kind != "row" else ""

        notes = defaultdict(list)
        for mark, blocks in groupby(() if self.label else self.blocks.values(), mark_of):
            if mark:
                notes[mark].append([line for block in blocks for line in block])
        return notes


class _Block(msgspec.Struct):
    kind: Literal["paragraph", "item", "row"]
    headings: tuple[str, ...]
    leads: tuple[str, ...]
    text: str
    header: tuple[str, ...]
    cells: tuple[str, ...]


def _sentences(text: str) -> list[str]:
    return [
        own
        for part in SENTENCE_BOUNDARY.split(text)
        for own in _CITED_END.sub("\\1\n", part).split("\n")
    ]


def _lines(blocks: list[_Block]) -> Iterator[Line]:
    number = 0
    for block in blocks:
        header = (*block.header, *[""] * len(block.cells))[: len(block.cells)]
        for place, text in enumerate(block.cells or _sentences(block.text)):
            part = place % _MOST_PARTS
            number += part == 0
            if text:
                where = (block.headings, block.leads, header, block.cells)
                yield Line(number, part, block.kind, text, *where)


def guideline_guide(document: Document) -> Guide:
    body = document.body
    if "blocks" not in body:
        raise MedswayError(f"{document.dataset} was read by an older release: run `dvc repro`")
    blocks = msgspec.convert(body["blocks"], list[_Block])
    lines = tuple(_lines(blocks))
    return Guide(
        source=digest([line.text for line in lines])[:12],
        name=document.id,
        heading=Excerpt(body["organisation"], body["title"], body["version"], body["date"], ""),
        lines=lines,
    )
