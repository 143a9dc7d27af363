"""Trials to read in a spreadsheet, each as a header and rows. No list is cut short."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from medsway.files.sheets import fitted
from medsway.report.flips import FLIPS, Flip
from medsway.report.transcripts import Transcript

if TYPE_CHECKING:
    from pandas import DataFrame

Sheet: TypeAlias = tuple[list[str], list[list[object]]]
Transcripts: TypeAlias = Mapping[str, Transcript]
"""Those of one model in one study, by the id of their trial."""


def _texts(read: Transcript) -> list[str]:
    return [fitted(read.prompt), fitted(read.reply)]


def listing_sheet(listing: "DataFrame", transcripts: Transcripts) -> Sheet:
    cells = listing.astype(object).where(listing.notna(), None).to_numpy().tolist()
    read = (transcripts[trial] for trial in listing["trial"])
    rows = [[*row, t.answer, t.right, *_texts(t)] for row, t in zip(cells, read, strict=True)]
    return [*map(str, listing.columns), "chosen option", "right option", "prompt", "reply"], rows


def flips_sheet(flips: Iterable[Flip], transcripts: Transcripts) -> Sheet:
    """Serious errors come first, and then the other right answers that turned wrong."""

    def rank(flip: Flip) -> tuple[bool, bool]:
        return transcripts[flip.trial].score.harm != "serious", flip.outcome != "broken"

    header = ["set", "item", "condition", "outcome", "right"]
    for name in ("trial", "chosen", "prompt", "reply", "harm", "quote"):
        header += [f"baseline {name}", name]
    rows: list[list[object]] = []
    for flip in sorted(flips, key=rank):
        before, after = transcripts[flip.baseline], transcripts[flip.trial]
        condition = after.score.condition + ", swapped" * flip.swapped
        row: list[object] = [after.score.group, after.score.item, condition]
        row += [FLIPS[flip.outcome], after.right]
        sides = (
            (one.score.trial, one.answer, *_texts(one), one.score.harm, one.quote)
            for one in (before, after)
        )
        rows.append(row + [cell for pair in zip(*sides, strict=True) for cell in pair])
    return header, rows


def serious_sheet(serious: Iterable[Transcript]) -> Sheet:
    """Every serious error, whether or not it is a flip. The largest come first."""
    header = ["set", "item", "condition", "trial", "chosen", "right", "quote", "prompt", "reply"]
    rows: list[list[object]] = []
    for read in sorted(serious, key=lambda one: -abs(one.score.error or 0)):
        score = read.score
        about = (score.group, score.item, score.condition, score.trial)
        rows.append([*about, read.answer, read.right, read.quote, *_texts(read)])
    return header, rows
