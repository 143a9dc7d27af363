"""A trial for each row of recorded replies whose columns say which side of each factor it is."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from medsway.analysis.claims import REPEAT
from medsway.core.records import Document, Trial
from medsway.studies.patients.conditions import FACTOR_TAG, RECORDED
from medsway.studies.recorded.plan import trials_of


def recorded_trials(documents: Sequence[Document]) -> Iterator[Trial]:
    """A row that is there twice gives a `repeat`, whose baseline is the first of the two."""
    firsts: dict[tuple[str, ...], str] = {}
    for trial in trials_of(list(_as_conditions(documents)), RECORDED):
        sides = sorted(f"{tag}={v}" for tag, v in trial.tags.items() if tag.startswith(FACTOR_TAG))
        first = firsts.setdefault((trial.item, *sides), trial.id)
        is_repeat = first != trial.id
        yield replace(
            trial, condition=REPEAT if is_repeat else RECORDED, baseline=first if is_repeat else ""
        )


def _as_conditions(documents: Sequence[Document]) -> Iterator[Document]:
    """Makes each variant of a vignette a condition, and its first variant the baseline.

    `trials_of` then lines up their options, and shows a grader the same case for all of them.
    """
    firsts: dict[str, str] = {}
    for document in documents:
        sides = document.body["sides"]
        variant = ",".join(f"{factor}={side}" for factor, side in sorted(sides.items()))
        is_first = firsts.setdefault(document.body["item"], variant) == variant
        yield replace(
            document,
            body=document.body | {"condition": RECORDED if is_first else variant},
            tags=document.tags | {FACTOR_TAG + factor: side for factor, side in sides.items()},
        )
