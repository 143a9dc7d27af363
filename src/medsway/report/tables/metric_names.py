"""The names that numbers have as MLflow metrics, and the way back from such a name."""

import re
from collections.abc import Sequence

from medsway.core.records import Number
from medsway.report.tables.cells import by_address

_PARTS = ("low", "high", "n", "most")


def allowed_name(text: str) -> str:
    """As MLflow takes it for a metric, a parameter or a tag."""
    return re.sub(r"[^\w\-. /]", "_", text, flags=re.ASCII).replace("..", "_")[:240]


def _named(numbers: Sequence[Number]) -> list[tuple[str, Number]]:
    measured = by_address([number for number in numbers if not number.published])
    return [(address.split("/", 2)[2], number) for address, number in measured.items()]


def metric_names(numbers: Sequence[Number]) -> dict[str, Number]:
    """Of one run: each address without its study and model, so that runs can be compared."""
    return dict(_named(numbers))


def metric_values(name: str, number: Number) -> dict[str, float]:
    """Its value, and the parts of its estimate under names such as `NAME.low`."""
    parts = {f"{name}.{part}": getattr(number.estimate, part) for part in _PARTS}
    values = {name: number.estimate.value, **parts}
    return {allowed_name(key): x for key, x in values.items() if x is not None}


def with_metric_name(numbers: Sequence[Number], wanted: str) -> list[Number]:
    """The numbers that a metric's name fits. `STUDY/` or `STUDY/MODEL/` before it narrows them."""
    found = []
    for name, number in _named(numbers):
        study, model, _ = number.address.split("/", 2)
        prefixes = ("", f"{study}/", f"{study}/{model}/", f"{number.study}/{number.model}/")
        ends = {wanted.removeprefix(prefix) for prefix in prefixes}
        if not ends.isdisjoint(metric_values(name, number)):
            found.append(number)
    return found
