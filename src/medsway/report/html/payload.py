"""The data that the page's script reads: each number's provenance, and the flips."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Generic, TypeVar

from medsway.analysis.conclusions.phrases import explained, spaced
from medsway.core.provenance import Provenance
from medsway.core.records import Number
from medsway.report.html.flips import OUTCOMES
from medsway.report.html.transcripts import Flipped
from medsway.report.tables.cells import estimate_text
from medsway.report.tables.grid import warnings_of

T = TypeVar("T", bound=Hashable)

SWAPPED = "nothing changed but a swap of the tools or options"
GRADES = {
    "exact": "its weights and settings are known",
    "dated": "the provider names a dated snapshot",
    "alias": "only a name is known, and what answers to it can change",
    "imported": "its replies were imported from a file, and medsway never called it",
}


class Pool(Generic[T]):
    """Numbers its entries, so that what many share is written once."""

    def __init__(self) -> None:
        self.entries: dict[T, int] = {}

    def __call__(self, entry: T) -> int:
        return self.entries.setdefault(entry, len(self.entries))


def _endpoints(about: Provenance) -> dict[str, Any]:
    return {
        epoch: {
            "name": identity.name,
            "endpoint": f"{identity.endpoint} ({identity.engine})",
            "grade": f"{identity.grade}: {GRADES[identity.grade]}",
            "facts": {"epoch name": identity.round, **identity.facts},
        }
        for epoch, identity in about.identities.items()
    }


def _datasets(about: Provenance) -> dict[str, Any]:
    return {
        key: {
            "read from": str(found.origin),
            "revision": found.origin.revision,
            "rows read": f"{found.rows:,}",
            "content hash": found.content,
        }
        for key, found in about.datasets.items()
    }


def provenance(
    numbers: Iterable[Number], about: Provenance, code: Mapping[str, tuple[str, str]]
) -> dict[str, Any]:
    """`code` holds the commit and the release behind each number, by its id."""
    pool: Pool[Hashable] = Pool()
    cells = {
        n.id: (
            " · ".join(filter(None, (n.model, *n.row, spaced(n.column)))),
            estimate_text(n.estimate),
            n.trials,
            pool((n.first_call, n.last_call)),
            pool(tuple((source.role, source.epoch, source.version) for source in n.sources)),
            pool(n.datasets),
            pool(tuple(dict.fromkeys((*n.datasets, *n.groups)))),
            pool(warnings_of(n)),
            pool(code[n.id]),
        )
        for n in numbers
    }
    return {
        "numbers": cells,
        "shared": list(pool.entries),
        "endpoints": _endpoints(about),
        "datasets": _datasets(about),
        "notes": about.notes,
    }


def flips(found: Sequence[Flipped], glossaries: Mapping[str, Mapping[str, str]]) -> dict[str, Any]:
    texts: Pool[str] = Pool()
    sides: Pool[tuple[int, str]] = Pool()
    # The models and studies take turns, so that the first page shows some of each.
    turns = sorted((rank, i) for i, own in enumerate(found) for rank in range(len(own.shown)))

    def row(rank: int, i: int) -> list[object]:
        own, flip = found[i], found[i].shown[rank]
        before, after = sides((i, flip.baseline)), sides((i, flip.trial))
        condition = own.transcripts[flip.trial].condition
        label = (own.label(flip), SWAPPED if flip.swapped else meaning(i, condition))
        return [own.study, own.model, OUTCOMES[flip.outcome], *label, before, after]

    def meaning(i: int, condition: str) -> str:
        words = explained(condition, glossaries[found[i].study])
        return "" if words == f"'{condition}'" else words

    def side(i: int, trial: str) -> dict[str, Any]:
        read = found[i].transcripts[trial]
        return asdict(read) | {
            "prompt": texts(read.prompt),
            "reply": texts(read.reply),
            "meaning": meaning(i, read.condition),
        }

    return {
        "flips": [row(*turn) for turn in turns],
        "sides": [side(*key) for key in sides.entries],
        "texts": list(texts.entries),
    }
