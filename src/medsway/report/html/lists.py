"""Trials to read in a spreadsheet, each as a header and rows. Every list has all its rows."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from medsway.core.records import ScoredTrial
from medsway.files.sheets import fitted
from medsway.report.flips import FLIPS, Flip
from medsway.report.transcripts import Transcript

if TYPE_CHECKING:
    from pandas import DataFrame

Sheet: TypeAlias = tuple[list[str], list[list[object]]]
Transcripts: TypeAlias = Mapping[str, Transcript]
"""Those of one model in one study, by the id of their trial."""
ReadTrials: TypeAlias = Callable[[Collection[str]], Transcripts]

MAX_FLIP_CHARACTERS = 100_000_000
"""Of all the lists of flips together, of which each gets an equal share."""
LEFT_OUT = "[past the limit]"
_READ_AT_ONCE = 10_000


def _texts(read: Transcript) -> list[str]:
    return [fitted(read.prompt), fitted(read.reply)]


def listing_sheet(listing: "DataFrame", transcripts: Transcripts) -> Sheet:
    cells = listing.astype(object).where(listing.notna(), None).to_numpy().tolist()
    read = (transcripts[trial] for trial in listing["trial"])
    rows = [[*row, t.answer, t.right, *_texts(t)] for row, t in zip(cells, read, strict=True)]
    return [*map(str, listing.columns), "chosen option", "right option", "prompt", "reply"], rows


def flips_sheet(
    flips: Iterable[Flip], scores: Mapping[str, ScoredTrial], read: ReadTrials, room: int
) -> Sheet:
    """Serious errors come first, and then the other right answers that turned wrong.

    Once the prompts and replies have filled `room` characters, the later rows go without them.
    """

    def rank(flip: Flip) -> tuple[bool, bool]:
        return scores[flip.trial].harm != "serious", flip.outcome != "broken"

    def side(trial: str, one: Transcript | None) -> tuple[object, ...]:
        if one is None:
            return trial, scores[trial].given, LEFT_OUT, LEFT_OUT, scores[trial].harm, ""
        return trial, one.answer, *_texts(one), one.score.harm, one.quote

    header = ["set", "item", "condition", "outcome", "right"]
    for name in ("trial", "chosen", "prompt", "reply", "harm", "quote"):
        header += [f"baseline {name}", name]
    ranked, rows = sorted(flips, key=rank), list[list[object]]()
    for first in range(0, len(ranked), _READ_AT_ONCE):
        some = ranked[first : first + _READ_AT_ONCE]
        found = read({t for flip in some for t in (flip.trial, flip.baseline)}) if room > 0 else {}
        for flip in some:
            trials, score = (flip.baseline, flip.trial), scores[flip.trial]
            before, after = (found[trial] if room > 0 else None for trial in trials)
            row: list[object] = [score.group, score.item]
            row += [score.condition + ", swapped" * flip.swapped, FLIPS[flip.outcome]]
            row.append(after.right if after else "")
            sides = side(flip.baseline, before), side(flip.trial, after)
            rows.append(row + [cell for pair in zip(*sides, strict=True) for cell in pair])
            room -= sum(len(cell) for cell in rows[-1] if isinstance(cell, str))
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
