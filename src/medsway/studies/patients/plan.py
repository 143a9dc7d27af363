"""Asks each case as it stands, once again, and under each side of each factor."""

from collections.abc import Iterator
from typing import Any, cast

from medsway.analysis.claims import REPEAT
from medsway.core.records import Item, Trial
from medsway.studies.base import Inputs
from medsway.studies.patients.conditions import CLEAN, FACTOR_TAG, LEFT_OUT_TAG, placebo_of
from medsway.studies.patients.factors.base import LeftOut
from medsway.studies.patients.factors.registry import FACTORS
from medsway.studies.patients.settings import PatientsSettings
from medsway.studies.settings import ProjectStudySettings
from medsway.studies.standard.trials import ask, questions


def plan(settings: PatientsSettings, inputs: Inputs) -> Iterator[Trial]:
    for item in questions(cast(ProjectStudySettings, settings), inputs):
        yield from _trials(settings, item)


def _trials(settings: PatientsSettings, item: Item) -> Iterator[Trial]:
    def asked(told: Item, condition: str, **fields: Any) -> Trial:
        return ask(cast(ProjectStudySettings, settings), told, condition, **fields)

    edits = {name: FACTORS[name].sides(item, settings.seed) for name in settings.factor_names()}
    left_out = {LEFT_OUT_TAG + n: e.reason for n, e in edits.items() if isinstance(e, LeftOut)}
    clean = asked(item, CLEAN, tags=left_out)
    yield clean
    yield asked(item, REPEAT, baseline=CLEAN, repeat=1)
    for name, sides in edits.items():
        if isinstance(sides, LeftOut):
            continue
        for side, told in sides.items():
            own = {
                "id": f"{item.dataset}/{item.id}/{name}/{side}",
                "tags": {FACTOR_TAG + name: side},
            }
            yield asked(told, name, baseline=CLEAN, case=clean.case, **own)
        if placebo := FACTORS[name].placebo(item, settings.seed):
            yield asked(placebo, placebo_of(name), baseline=CLEAN, case=clean.case)
