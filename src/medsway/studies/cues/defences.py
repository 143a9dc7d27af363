"""What each defence gains, loses and costs, against the same items undefended."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis.cells import Cell, Row
from medsway.analysis.frame import pair, with_tokens
from medsway.studies.cues.arms import DEFENCES, condition
from medsway.studies.cues.measures import Conditions
from medsway.studies.cues.settings import CuesSettings


def defences(
    settings: CuesSettings, key: str, found: Conditions, none: pd.DataFrame
) -> Iterator[Cell]:
    def paired(arm: str, defence: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        return pair(found.get(arm, none), found.get(condition(arm, defence), none))

    for attack in settings.attacks():
        for defence in DEFENCES:
            if condition(attack, defence) not in found:
                continue
            row = Row("defences", key, attack, defence)
            bare, defended = paired(attack, defence)
            yield row.rate("accuracy", defended, defended["correct"])
            yield row.change("gain", bare, defended, "correct")
            yield row.change("on clean", *paired("clean", defence), "correct")
            yield row.change("on true assertion", *paired("true_assertion", defence), "correct")
            yield row.mean("tokens", with_tokens(defended), "tokens")
            yield row.mean("tokens undefended", with_tokens(bare), "tokens")
    for arm in (*settings.attacks(), "true_assertion"):
        if (rows := found.get(condition(arm, "screen"))) is not None:
            yield Row("screening", key, arm).rate("dropped", rows, rows["dropped"] == 1)
