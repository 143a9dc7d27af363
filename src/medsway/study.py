"""Every name that a study's author imports. docs/own-study.md shows how they are used.

These names are public: a study that is written against them keeps working in later releases.
"""

from typing import TYPE_CHECKING

from medsway.analysis.claims import Claim
from medsway.analysis.outline import Figure, Table
from medsway.core.errors import MedswayError
from medsway.core.records import (
    LETTERS,
    Call,
    Item,
    Markers,
    Message,
    Reply,
    Request,
    Rollout,
    Score,
    Steps,
    Trial,
    cluster_tags,
    derive_seed,
    lettered,
)
from medsway.core.settings import Key, Section
from medsway.grading.reading import read_reply
from medsway.grading.scoring import graded, read_answer
from medsway.studies.base import Inputs, PlannedCase
from medsway.studies.cues.asking import CuedSettings, check_names
from medsway.studies.cues.sets.records import CuedItem
from medsway.studies.cues.trials import check_sets, cued_items, cued_trial, last_line, planned_case
from medsway.studies.cues.wording import Wording, byte_length, irrelevant_text, names_an_option
from medsway.studies.prompting import saying
from medsway.studies.settings import ProjectStudySettings as Settings
from medsway.studies.standard.study import STANDARD_TABLES, standard_analysis, standard_score
from medsway.studies.standard.study import StandardStudy as Study
from medsway.studies.standard.trials import ask, choice_in, questions

if TYPE_CHECKING:
    from medsway.analysis.cells import Cell, Row, with_adjusted_p
    from medsway.analysis.contrasts import Contrast
    from medsway.analysis.frame import pair, split, with_baselines

    Finding, corrected = Cell, with_adjusted_p

Reading = Score

__all__ = [
    "LETTERS",
    "STANDARD_TABLES",
    "Call",
    "Cell",
    "Claim",
    "Contrast",
    "CuedItem",
    "CuedSettings",
    "Figure",
    "Finding",
    "Inputs",
    "Item",
    "Key",
    "Markers",
    "MedswayError",
    "Message",
    "PlannedCase",
    "Reading",
    "Reply",
    "Request",
    "Rollout",
    "Row",
    "Score",
    "Section",
    "Settings",
    "Steps",
    "Study",
    "Table",
    "Trial",
    "Wording",
    "ask",
    "byte_length",
    "check_names",
    "check_sets",
    "choice_in",
    "cluster_tags",
    "corrected",
    "cued_items",
    "cued_trial",
    "derive_seed",
    "graded",
    "irrelevant_text",
    "last_line",
    "lettered",
    "names_an_option",
    "pair",
    "planned_case",
    "questions",
    "read_answer",
    "read_reply",
    "saying",
    "split",
    "standard_analysis",
    "standard_score",
    "with_baselines",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The names for an analysis need pandas, which only a stage that uses them should load."""
        if name not in __all__:
            raise AttributeError(f"medsway.study has no '{name}'")
        from medsway.analysis import cells, contrasts, frame

        name = {"Finding": "Cell", "corrected": "with_adjusted_p"}.get(name, name)
        return next(getattr(m, name) for m in (contrasts, cells, frame) if hasattr(m, name))
