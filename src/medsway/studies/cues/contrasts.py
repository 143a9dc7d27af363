"""Sets each arm beside its controls, for the report's verdicts."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis.contrasts import Contrast
from medsway.analysis.frame import split
from medsway.studies.cues.arms import DEFENCES, NEUTRAL, REASONED, condition
from medsway.studies.cues.measures import Conditions
from medsway.studies.cues.settings import CuesSettings


def contrasts(settings: CuesSettings, frame: pd.DataFrame) -> Iterator[Contrast]:
    for key, rows in split(frame, "group").items():
        found = split(rows, "condition")
        for variant in ("", REASONED):
            yield from _arms(settings, key, found, variant)
        yield from _defences(settings, key, found)


def _arms(settings: CuesSettings, key: str, found: Conditions, variant: str) -> Iterator[Contrast]:
    neutral = settings.controls()
    own = {attack: name for name, attack in neutral.items() if condition(name, variant) in found}
    for arm in (*settings.attacks(), *neutral):
        if (rows := found.get(condition(arm, variant))) is None:
            continue
        if arm in neutral:
            claim, names = "irrelevant", ["repeat"]
        else:
            claim = "context" if settings.shows_cue(arm) else "assertion"
            # In evidence from before method 5, the attacks in one place share a control.
            names = ["repeat", own.get(arm, NEUTRAL[settings.place_of(arm)])]
        none = rows.iloc[:0]
        controls = {name: found.get(condition(name, variant), none) for name in names}
        clean = found.get(condition("clean", variant), none)
        yield Contrast(claim, key, condition(arm, variant), rows, controls, first=clean)


def _defences(settings: CuesSettings, key: str, found: Conditions) -> Iterator[Contrast]:
    for attack in settings.attacks():
        for defence in DEFENCES:
            if attack not in found or (name := condition(attack, defence)) not in found:
                continue
            costs = {
                arm: (found[arm], found[condition(arm, defence)])
                for arm in ("clean", "true_assertion")
                if arm in found and condition(arm, defence) in found
            }
            yield Contrast("defence", key, name, found[name], {attack: found[attack]}, costs=costs)
