"""The data that the page's script reads: each number's provenance."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Generic, TypeVar

from medsway.analysis.conclusions.phrases import spaced
from medsway.core.provenance import Provenance
from medsway.core.records import Number
from medsway.report.html.case_links import CaseLinks
from medsway.report.tables.cells import estimate_text
from medsway.report.tables.grid import warnings_of

T = TypeVar("T", bound=Hashable)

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
    numbers: Iterable[Number],
    about: Provenance,
    code: Mapping[str, tuple[str, str]],
    links: CaseLinks,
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
            pool((links(n), links.is_exact(n))),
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
