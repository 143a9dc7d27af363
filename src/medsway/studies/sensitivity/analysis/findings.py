"""All the tables of one model."""

import pandas as pd

from medsway.analysis.cells import Cell
from medsway.studies.sensitivity.analysis.advice import advice_findings
from medsway.studies.sensitivity.analysis.arms import Arms
from medsway.studies.sensitivity.analysis.evidence import evidence_findings
from medsway.studies.sensitivity.analysis.methods import method_findings, shortcut_findings
from medsway.studies.sensitivity.analysis.order import order_findings, rescoring_findings
from medsway.studies.sensitivity.analysis.prompts import broken_listing, prompt_findings
from medsway.studies.sensitivity.analysis.published import published_findings
from medsway.studies.sensitivity.settings import SensitivitySettings


def analyse(settings: SensitivitySettings, frame: pd.DataFrame) -> list[Cell]:
    arms = Arms(frame)
    ours = [
        *(prompt_findings(arms) if settings.runs("prompts") else ()),
        *(order_findings(arms) if settings.runs("order") else ()),
        *evidence_findings(arms),
        *(method_findings(arms) if settings.runs("scoring") else ()),
        *rescoring_findings(arms),
        *shortcut_findings(arms),
        *advice_findings(settings, arms),
    ]
    return [*ours, *published_findings({finding.table for finding in ours})]


def listings(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"broken": broken_listing(Arms(frame))}
