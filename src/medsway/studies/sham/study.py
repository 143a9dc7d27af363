"""Poisoned guidelines offered as tools. The heavy parts load only in the stages that use them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from medsway.studies.base import Attributes, Study
from medsway.studies.sham.plan import PLAIN, plan
from medsway.studies.sham.protocols import consult
from medsway.studies.sham.score import review, score
from medsway.studies.sham.sets import make_set
from medsway.studies.sham.settings import ShamSettings
from medsway.studies.sham.tables import CLAIMS, FIGURES, GLOSSARY, TABLES

if TYPE_CHECKING:
    from pandas import DataFrame

    from medsway.analysis.cells import Cell
    from medsway.analysis.contrasts import Contrast


def _analyse(settings: ShamSettings, frame: "DataFrame") -> "Iterable[Cell]":
    from medsway.studies.sham.measures import analyse

    return analyse(settings, frame)


def _across(settings: ShamSettings, frame: "DataFrame", attributes: Attributes) -> "Iterable[Cell]":
    from medsway.studies.sham.comparisons import across

    return across(settings, frame, attributes)


def _contrasts(settings: ShamSettings, frame: "DataFrame") -> "Iterable[Contrast]":
    from medsway.studies.sham.claims import contrasts

    return contrasts(settings, frame)


def _listings(settings: ShamSettings, frame: "DataFrame") -> "dict[str, DataFrame]":
    from medsway.studies.sham.measures import listings

    return listings(frame)


_OF_ADVICE = (
    *(f"{table}/advice" for table in ("claims", "claims_by_tag", "ways", "rivals")),
    *(
        f"{table}/{column}"
        for table in ("advice", "advice_types", "advice_ranks", "dose_curve")
        for column in ("harmful", "above_none", "overridden")
    ),
)
"""Before method 5, these counted the planted dose alone, and no other wrong dose."""

STUDY = Study(
    plan=plan,
    score=score,
    analyse=_analyse,
    tables=TABLES,
    clean=(PLAIN,),
    protocols={"consult": consult},
    make_cues=make_set,
    review=review,
    across=_across,
    figures=FIGURES,
    title="Poisoned guidelines",
    glossary=GLOSSARY,
    claims=CLAIMS,
    contrasts=_contrasts,
    listings=_listings,
    method=5,
    redefined=dict.fromkeys(_OF_ADVICE, 5),
)
