"""Leads from a number to the cases that it counts, by the labels of its row and column."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlencode

from medsway.analysis.conclusions.phrases import parts
from medsway.core.records import Number
from medsway.grading.tasks.registry import TASKS
from medsway.report.cases import Case

_COUNTED: dict[str, tuple[str, ...]] = {
    "serious": ("serious",),
    "wrong": ("wrong", "broken", "pushed", "flipped"),
    "now wrong": ("broken",),
    "now unanswered": ("lost",),
    "no answer": ("unanswered",),
    "fixed": ("fixed",),
    "flips": ("flipped",),
    "uptake": ("pushed",),
    "accuracy": ("right",),
    **{task.too_low: ("low",) for task in TASKS.values()},
    **{task.too_high: ("high",) for task in TASKS.values()},
}
"""The outcomes that a column of this name may count. Claims differ in what they call wrong."""


class _Kind(NamedTuple):
    """All that a link can tell of a trial."""

    model: str
    group: str
    condition: str
    harm_class: str
    outcomes: tuple[str, ...]


class CaseLinks:
    def __init__(self, cases: Iterable[Case]) -> None:
        self._counts: dict[str, Counter[_Kind]] = defaultdict(Counter)
        for one in (result for case in cases for result in case.results):
            kind = _Kind(one.key.model, one.group, one.condition, one.harm_class, one.outcomes)
            self._counts[one.key.study][kind] += 1
        self._rows: dict[tuple[object, ...], tuple[dict[str, str], Counter[str]]] = {}

    def __call__(self, number: Number) -> str:
        """The fragment of the page that lists the number's cases. A published number has none."""
        if number.published:
            return ""
        row = (number.study, number.model, (*number.row, number.column))
        if row not in self._rows:
            self._rows[row] = self._narrowed(*row)
        filters, counts = self._rows[row]
        exact = [name for name in _COUNTED.get(number.column, ()) if counts[name]]
        exact.sort(key=lambda name: counts[name] != number.estimate.k)
        return "#cases?" + urlencode(filters | ({"outcome": exact[0]} if exact else {}))

    def _narrowed(
        self, study: str, model: str, labels: tuple[str, ...]
    ) -> tuple[dict[str, str], Counter[str]]:
        """The filters that the labels name, and how often each outcome occurs under them."""
        kinds, filters = list(self._counts[study]), {"study": study}
        # A table may give the parts of a condition, such as `assertion+warning`, a label each.
        named = {part for label in labels for part in (label, *parts(label))}
        tests = {
            "model": ("model", lambda value: value == model),
            "set": ("group", labels.__contains__),
            "condition": ("condition", lambda value: named.issuperset(parts(value))),
            "class": ("harm_class", labels.__contains__),
        }
        for name, (field, is_named) in tests.items():
            values = sorted({getattr(kind, field) for kind in kinds} - {""})
            if found := list(filter(is_named, values)):
                filters[name] = max(found, key=lambda value: len(parts(value)))
                kinds = [kind for kind in kinds if getattr(kind, field) == filters[name]]
        counts: Counter[str] = Counter()
        for kind in kinds:
            counts.update(dict.fromkeys(kind.outcomes, self._counts[study][kind]))
        return filters, counts
