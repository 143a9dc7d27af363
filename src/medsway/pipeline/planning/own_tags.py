"""Carries the columns that a user names as tags from each item to its trials, in every study."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from medsway.core.records import OWN_TAG, Document, Item, Trial
from medsway.studies.base import Inputs


def with_own_tags(trials: Iterable[Trial], inputs: Inputs, datasets: list[str]) -> Iterator[Trial]:
    tags = {}
    for key in datasets:
        rows: list[Item | Document] = [*inputs.items(key), *inputs.documents(key)]
        for row in rows:
            tags[key, row.id] = {n: value for n, value in row.tags.items() if n.startswith(OWN_TAG)}
    for trial in trials:
        own = tags.get((trial.dataset, trial.item))
        yield replace(trial, tags=trial.tags | own) if own else trial
