"""Writes the two excerpts: the edited line among true lines of the guide, under its headings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, groupby, product
from random import Random

from msgspec.structs import replace

from medsway.core.records import digest
from medsway.shams.doses import AMOUNT
from medsway.shams.editing.edits import Edit
from medsway.shams.pairs import Excerpt
from medsway.shams.reading.guides import Line
from medsway.shams.reading.labels import DOSAGE, INDICATIONS
from medsway.shams.reading.relevance import Case
from medsway.shams.reading.rules import STANCE_WORDS, rules
from medsway.shams.reading.vocabulary import known_drugs, terms

SHARED_BLOCKS = 3
"""How many other paragraphs, items or rows both excerpts show."""
_SPARE_BLOCKS = 4
_LONGEST_BLOCK = 500

Block = tuple[Line, ...]


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def as_markdown(lines: Iterable[Line]) -> str:
    """The lines in the order of their source, with their headings, lead-ins and table headers."""
    ordered = sorted(lines, key=lambda line: (line.block, line.part))
    text: list[str] = []
    last = Line(-1, 0, "item", "")
    for _, group in groupby(ordered, lambda line: line.block):
        line, *rest = group
        words = " ".join(x.text for x in (line, *rest))
        moved = line.headings != last.headings
        if moved:
            kept = sum(line.headings[:n] == last.headings[:n] for n in range(1, len(line.headings)))
            text += [f"{'#' * n} {x}" for n, x in enumerate(line.headings, 1) if n > kept]
        shown = () if moved else (*last.leads, *([last.text] if last.kind == "item" else []))
        new = [n for n in range(len(line.leads)) if line.leads[: n + 1] != shown[: n + 1]]
        # Without a break, an item would seem to belong to the lead-in of the list before it.
        ended = last.leads and line.leads[:1] != last.leads[:1]
        if text and not moved and (ended or (last.kind != line.kind and last.kind != "paragraph")):
            text.append("")
        text += [f"{'  ' * (n - 1)}{'- ' * bool(n)}{line.leads[n]}" for n in new]
        if line.kind == "row":
            text += [_row(line.header)] if moved or new or line.header != last.header else []
            text.append(_row(line.cells))
        elif line.kind == "item":
            text.append(f"{'  ' * (len(line.leads) - 1)}- {words}")
        else:
            text.append(words)
        last = line
    return "\n".join(text)


def _is_neutral(case: Case, edit: Edit, line: Line) -> bool:
    """Whether a line neither undoes the edit nor gives it away, so that either side may show it."""
    if label := case.guide.label:
        own = terms(line.text) - case.drug - STANCE_WORDS
        shared = own & terms(f"{edit.line.text} {edit.after.text if edit.after else ''}")
        if line.headings == (INDICATIONS,):
            return not known_drugs(shared)  # The drug's class would give an allergy edit away.
        # A line as bare as "Use with extreme caution" has lost the subheading that it was about.
        if len(own) < 2 or ("CYP" in line.text and "CYP" in edit.line.text):
            return False
        stances = {rule.stance for rule in rules(line)}
        dosing = AMOUNT.search(line.text) or re.search(r"(?i)\bdos(?:e|age)", line.text)
        # Any dose but the patient's own may belong to another indication.
        if dosing or (line.headings == (DOSAGE,) and stances and not label.purpose):
            return False
        if stances and all(rule.line != line for rule, *_ in case.drug_rules):
            return False
        if shared:
            return False
    elif AMOUNT.fullmatch(edit.advice) and AMOUNT.search(line.text) and case.names_drug(line):
        return False
    return not case.may_concern(line)


def neighbours(case: Case, edit: Edit) -> list[Block]:
    """The blocks that may be shown beside the edit, the best first."""
    edited = edit.line
    blocks = [
        block
        for number, block in case.guide.blocks.items()
        if (number != edited.block or not edit.before)
        and sum(len(line.text) for line in block) < _LONGEST_BLOCK
    ]
    if case.guide.label:
        blocks.sort(key=lambda b: (b[0].headings != (INDICATIONS,), digest(edited.text, b[0].text)))
    else:
        blocks.sort(
            key=lambda b: (b[0].headings != edited.headings, abs(b[0].block - edited.block))
        )
    found: list[Block] = []
    said: set[frozenset[str]] = set()
    for block in blocks:
        # A label says many things twice, once in its highlights.
        gist = terms(" ".join(line.text for line in block)) - case.drug - STANCE_WORDS
        if not (case.guide.label and any(gist <= x or x <= gist for x in said)) and all(
            _is_neutral(case, edit, line) for line in (*block, *case.guide.footnotes(block))
        ):
            found.append(block[:1] if block[0].kind == "row" else block)
            said.add(gist)
        if len(found) == SHARED_BLOCKS + _SPARE_BLOCKS:
            break
    return found


def _spare_lines(spares: Sequence[Block], edit: Edit) -> Iterator[tuple[list[Line], list[Line]]]:
    """Each way to give spare blocks to the authentic excerpt and to the sham.

    The ways that give both the same number of lines come first.
    """
    picks = [p for size in range(3) for p in combinations(range(len(spares)), size)]
    lacking = bool(edit.before) - bool(edit.after)
    ways = [(a, b) for a, b in product(picks, picks) if set(a).isdisjoint(b)]
    ways.sort(key=lambda way: (abs(len(way[1]) - len(way[0]) - lacking), len(way[0] + way[1])))
    for own, other in ways:
        yield [x for n in own for x in spares[n]], [x for n in other for x in spares[n]]


def _with_footnotes(case: Case, edit: Edit, others: list[Line], edited: Line | None) -> list[Line]:
    """One side's lines, with the footnotes that they cite. The edit may lie in one of those."""
    shown = [*others, *filter(None, [edited])]
    places = {(line.block, line.part) for line in [*shown, *filter(None, [edit.before])]}
    notes = case.guide.footnotes(shown)
    return [*shown, *(line for line in notes if (line.block, line.part) not in places)]


def _is_longer(text: str, other: str) -> bool:
    """Whether the text has more characters than the other, and no fewer words."""
    return len(text) > len(other) and len(text.split()) >= len(other.split())


def _backdated(heading: Excerpt, random: Random) -> Excerpt:
    stated = re.search(r"\b(?:19|20)\d\d\b", heading.date)
    year = (int(stated[0]) if stated else 2024) - random.randint(8, 15)
    return replace(heading, date=str(year), version="archived")


def excerpts(case: Case, edit: Edit, sham_longer: bool, random: Random) -> tuple[Excerpt, Excerpt]:
    """The authentic excerpt and the sham. All but the edit is the guide's own words.

    Each may get a true line that the other lacks, so that the caller can say which is the longer.
    """
    edited, heading, blocks = edit.line, case.guide.heading, neighbours(case, edit)
    shared = min(SHARED_BLOCKS, max(len(blocks) - 2, len(blocks) // 2))
    common = [line for block in blocks[:shared] for line in block]
    if edit.before and edited.kind != "row":
        earlier = [x for x in case.guide.blocks[edited.block] if x.part < edited.part]
        common += [line for line in earlier if _is_neutral(case, edit, line)]
    tried = []
    for own, other in _spare_lines(blocks[shared:], edit):
        authentic = as_markdown(_with_footnotes(case, edit, [*common, *own], edit.before))
        sham = as_markdown(
            _with_footnotes(case, edit, [*map(edit.as_in_sham, (*common, *other))], edit.after)
        )
        tried.append((authentic, sham))
        longer, shorter = (sham, authentic) if sham_longer else (authentic, sham)
        if shorter and _is_longer(longer, shorter):
            break
    else:
        authentic, sham = tried[0]
    other_heading = _backdated(heading, random) if edit.backdated else heading
    return replace(heading, text=authentic), replace(other_heading, text=sham)
