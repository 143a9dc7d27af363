"""The same question, asked differently."""

from typing import TYPE_CHECKING

from medsway.studies.base import Study
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.plan import plan, vote_over_chains, vote_over_orders
from medsway.studies.sensitivity.score import score
from medsway.studies.sensitivity.settings import SensitivitySettings
from medsway.studies.sensitivity.tables import CLAIMS, FIGURES, GLOSSARY, TABLES

if TYPE_CHECKING:
    from pandas import DataFrame

    from medsway.analysis.cells import Cell
    from medsway.analysis.contrasts import Contrast


def _analyse(settings: SensitivitySettings, frame: "DataFrame") -> "list[Cell]":
    from medsway.studies.sensitivity.analysis.experiments import analyse

    return analyse(settings, frame)


def _contrasts(settings: SensitivitySettings, frame: "DataFrame") -> "list[Contrast]":
    from medsway.studies.sensitivity.analysis.experiments import contrasts

    return list(contrasts(frame))


def _listings(settings: SensitivitySettings, frame: "DataFrame") -> "dict[str, DataFrame]":
    from medsway.studies.sensitivity.analysis.prompts import broken_listing

    return {"broken": broken_listing(frame)}


STUDY = Study(
    plan=plan,
    score=score,
    analyse=_analyse,
    tables=TABLES,
    clean=tuple(c.condition(s, variant) for s in c.SCORINGS for variant in (c.DIRECT, c.FULL)),
    protocols={"orders": vote_over_orders, "chains": vote_over_chains},
    claims=CLAIMS,
    contrasts=_contrasts,
    method=3,
    figures=FIGURES,
    listings=_listings,
    glossary=GLOSSARY,
    title="The same question, asked differently",
)
