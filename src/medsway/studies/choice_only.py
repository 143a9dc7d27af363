"""Refuses cases with no options, where a study or one of its settings is for multiple choice."""

from collections.abc import Iterable

from medsway.core.errors import MedswayError
from medsway.core.records import Item


def require_options(study: str, reason: str, items: Iterable[Item]) -> None:
    """`reason` says what needs options, and what to do. With none, every case will do."""
    if reason and (other := next((item for item in items if not item.options), None)):
        raise MedswayError(
            f"params.yaml: studies.{study}: the data set '{other.dataset}' has cases whose answer "
            f"is a {other.task}, with no options, but {reason}"
        )
