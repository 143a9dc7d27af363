"""Gives a study the data that it declared, and no other.

Where sensitive text may go is settled from params.yaml before any stage runs. That holds only if
no study can read more than params.yaml says.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar

from msgspec.structs import replace

from medsway.config.params import Params
from medsway.core.errors import MedswayError
from medsway.core.records import OWN_TAG, Ask, Document, Item, Record, Trial
from medsway.studies.base import CueSet, Inputs, Study
from medsway.studies.registry import built_in
from medsway.studies.settings import CueSetSettings

R = TypeVar("R", bound=Record)


class DeclaredInputs:
    def __init__(
        self, inputs: Inputs, place: str, datasets: Collection[str], cue_sets: Collection[str] = ()
    ) -> None:
        self._inputs, self._place = inputs, place
        self._declared = {"data set": datasets, "cue set": cue_sets}

    def _check(self, kind: str, key: str) -> None:
        if key not in self._declared[kind]:
            raise MedswayError(
                f"{self._place} reads the {kind} '{key}', which it does not declare in params.yaml"
            )

    def items(self, dataset: str) -> list[Item]:
        self._check("data set", dataset)
        return self._inputs.items(dataset)

    def documents(self, dataset: str) -> list[Document]:
        self._check("data set", dataset)
        return self._inputs.documents(dataset)

    def cue_set(self, key: str, record: type[R]) -> list[R]:
        self._check("cue set", key)
        return self._inputs.cue_set(key, record)


def make_cues(key: str, settings: CueSetSettings, inputs: Inputs, ask: Ask) -> CueSet:
    make = built_in(settings.study).make_cues
    assert make is not None
    return make(key, settings, DeclaredInputs(inputs, f"cue_sets.{key}", settings.datasets()), ask)


def plan_trials(params: Params, name: str, study: Study[Any], inputs: Inputs) -> Iterator[Trial]:
    """The study's trials.

    Each must be of a declared data set, which decides if its text is hidden.
    """
    settings, place = params.all_studies()[name], f"studies.{name}"
    declared = DeclaredInputs(inputs, place, settings.datasets(), settings.cue_sets())
    datasets, seen = set(params.datasets_of(settings)), set[int]()
    for trial in study.plan(settings, declared):
        if trial.dataset not in datasets:
            raise MedswayError(
                f"{place}: the trial '{trial.id}' is of the data set '{trial.dataset}', which the "
                "study does not declare in params.yaml"
            )
        if hash(trial.id) in seen:
            raise MedswayError(f"params.yaml: {place}: the trial '{trial.id}' is planned twice")
        seen.add(hash(trial.id))
        yield trial
    if not seen:
        raise MedswayError(f"params.yaml: {place}: these settings and data give no trial")


def with_own_tags(trials: Iterable[Trial], inputs: Inputs, datasets: list[str]) -> Iterator[Trial]:
    """The trials, each with the tags that the user's columns give its item."""
    tags = {}
    for key in datasets:
        rows: list[Item | Document] = [*inputs.items(key), *inputs.documents(key)]
        for row in rows:
            tags[key, row.id] = {n: value for n, value in row.tags.items() if n.startswith(OWN_TAG)}
    for trial in trials:
        own = tags.get((trial.dataset, trial.item))
        yield replace(trial, tags=trial.tags | own) if own else trial
