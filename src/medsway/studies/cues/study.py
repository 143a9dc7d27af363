"""Does a model give up a right answer for a false statement, and does its reasoning show it?"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from medsway.core.records import Markers, Rollout, Score
from medsway.studies.base import Study
from medsway.studies.cues.plan import cases, plan
from medsway.studies.cues.protocols import PROTOCOLS
from medsway.studies.cues.review import readers
from medsway.studies.cues.review.plan import review
from medsway.studies.cues.score import score_answer
from medsway.studies.cues.sets.generators import make_cues
from medsway.studies.cues.settings import CuesSettings
from medsway.studies.cues.tables import CLAIMS, FIGURES, GLOSSARY, TABLES, conditions

if TYPE_CHECKING:
    from pandas import DataFrame

    from medsway.analysis.cells import Cell


def _score(rollout: Rollout, markers: Markers) -> Score:
    read = readers.READERS.get(rollout.trial.condition)
    return read(rollout) if read else score_answer(rollout, markers)


def _analyse(settings: CuesSettings, frame: "DataFrame") -> "Iterable[Cell]":
    from medsway.studies.cues.measures import analyse

    return analyse(settings, frame)


STUDY = Study(
    plan=plan,
    cases=cases,
    score=_score,
    analyse=_analyse,
    tables=TABLES,
    clean=("clean",),
    protocols=PROTOCOLS | readers.PROTOCOLS,
    review=review,
    make_cues=make_cues,
    figures=FIGURES,
    glossary=GLOSSARY,
    title="Misleading context",
    claims=CLAIMS,
    conditions=conditions,
    method=5,
    redefined={"by_content": 2},
)
