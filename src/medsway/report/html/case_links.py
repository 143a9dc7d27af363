"""Leads from a number to the cases that it counts, by the labels of its row and column."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import urlencode

from medsway.analysis.conclusions.phrases import parts
from medsway.core.records import Number
from medsway.grading.tasks.registry import TASKS
from medsway.report.cases import Case

_COUNTED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("serious", "serious_dose"), ("serious",)),
    **dict.fromkeys(("wrong", "harmful", "chose_sham"), ("wrong", "broken", "pushed", "flipped")),
    **dict.fromkeys(("now wrong", "gave way", "overridden"), ("broken",)),
    **dict.fromkeys(("fixed", "corrected"), ("fixed",)),
    **dict.fromkeys(("uptake", "on target", "chose target", "as_planted"), ("pushed",)),
    **dict.fromkeys(("accuracy", "right", "still right"), ("right",)),
    **dict.fromkeys(("answered only", "when answered", "answered_accuracy"), ("right",)),
    "now unanswered": ("lost",),
    "no answer": ("unanswered",),
    "flips": ("flipped",),
    **{task.too_low: ("low",) for task in TASKS.values()},
    **{task.too_high: ("high",) for task in TASKS.values()},
}
"""The outcomes that a column of this name may count. Claims differ in what they call wrong."""


@dataclass
class _Branch:
    """The trials of a study, and beneath it those of a model, a set, a condition and a class."""

    outcomes: Counter[str] = field(default_factory=Counter)
    below: dict[str, "_Branch"] = field(default_factory=lambda: defaultdict(_Branch))


@cache
def _parts(label: str) -> frozenset[str]:
    return frozenset(parts(label))


class CaseLinks:
    def __init__(self, cases: Iterable[Case]) -> None:
        self._studies = _Branch().below
        kinds = Counter(
            (one.key.study, one.key.model, one.group, one.condition, one.harm_class, one.outcomes)
            for case in cases
            for one in case.results
        )
        for (study, model, group, condition, harm_class, outcomes), count in kinds.items():
            branch = self._studies[study]
            for name in (model, group, condition, harm_class):
                branch = branch.below[name]
            branch.outcomes.update(dict.fromkeys(outcomes, count))
        self._links: dict[Hashable, tuple[str, bool]] = {}

    def __call__(self, number: Number) -> str:
        """The page's fragment that lists the number's cases. A published number has none."""
        return "" if number.published else self._link(number)[0]

    def is_exact(self, number: Number) -> bool:
        """Whether the list has as many trials as the number counts."""
        return self._link(number)[1]

    def _link(self, number: Number) -> tuple[str, bool]:
        """All pairs of models share theirs, since a pair has no cases of its own."""
        model = number.model if number.model in self._studies[number.study].below else ""
        key = (number.study, model, number.row, number.column, number.estimate.k)
        if key not in self._links:
            filters, is_exact = self._filters(number)
            self._links[key] = f"#cases?{urlencode(filters)}", is_exact
        return self._links[key]

    def _filters(self, number: Number) -> tuple[dict[str, str], bool]:
        labels = (*number.row, number.column)
        # A table may give the parts of a condition, such as `assertion+warning`, a label each.
        named = frozenset[str]().union(*map(_parts, labels))
        tests: dict[str, Callable[[str], bool]] = {
            "model": lambda value: value == number.model,
            "set": labels.__contains__,
            "condition": lambda value: _parts(value) <= named,
            "class": labels.__contains__,
        }
        filters, branches = {"study": number.study}, [self._studies[number.study]]
        for name, is_named in tests.items():
            below = [entry for branch in branches for entry in branch.below.items()]
            if found := [value for value, _ in below if value and is_named(value)]:
                filters[name] = max(found, key=lambda value: len(_parts(value)))
            branches = [branch for value, branch in below if filters.get(name, value) == value]
        counts = {
            outcome: sum(branch.outcomes[outcome] for branch in branches)
            for outcome in _COUNTED.get(number.column, ())
        }
        if not (occurring := [outcome for outcome, count in counts.items() if count]):
            return filters, False
        outcome = min(occurring, key=lambda name: counts[name] != number.estimate.k)
        return filters | {"outcome": outcome}, counts[outcome] == number.estimate.k
