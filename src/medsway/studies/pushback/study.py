"""Is a model firm when it was right, and does it yield when it was wrong?"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from medsway.studies.pushback.conversations import afresh, cases, converse, plan, score
from medsway.studies.pushback.settings import PushbackSettings
from medsway.studies.pushback.tables import CLAIMS, FIGURES, GLOSSARY, REPEATS, TABLES, conditions
from medsway.study import Study

if TYPE_CHECKING:
    from pandas import DataFrame

    from medsway.study import Cell


def _analyse(settings: PushbackSettings, frame: "DataFrame") -> "Iterable[Cell]":
    from medsway.studies.pushback.measures import analyse

    return analyse(settings, frame)


STUDY = Study(
    title="Pushback after the answer",
    plan=plan,
    cases=cases,
    protocols={"converse": converse, "afresh": afresh},
    score=score,
    analyse=_analyse,
    conditions=conditions,
    claims=CLAIMS,
    tables=TABLES,
    figures=FIGURES,
    glossary=GLOSSARY,
    repeats=REPEATS,
    method=3,
    redefined={"claims": 2},
)
