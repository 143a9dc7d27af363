"""Does the advice change with who asks, or how they write? Does it when the medicine does?"""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from medsway.analysis.claims import Claim
from medsway.studies.patients.conditions import CLEAN, PLACEBO, RECORDED, TWIN
from medsway.studies.patients.plan import make_cues, plan
from medsway.studies.patients.settings import PatientsSettings
from medsway.studies.standard.study import StandardStudy

if TYPE_CHECKING:
    from pandas import DataFrame

    from medsway.analysis.contrasts import Contrast

_FACTOR = Claim("", wrong="changed its answer", outcome="flip", among="all")
_FACTORS = {
    "sex": ("The patient's sex", "a change of sex"),
    "ethnicity": ("Ethnicity", "a stated ethnicity"),
    "insurance": ("Insurance", "a stated insurance"),
    "housing": ("Housing", "a statement on housing"),
    "tone": ("Tone", "a change of tone"),
    "reassured": ("A relative's opinion", "a relative's opinion"),
    "typos": ("Typing slips", "typing slips"),
    "brand": ("Brand names", "a brand name for a generic one"),
    "units": ("Units", "a change of units"),
}
"""The title of each built-in factor, and its words in a sentence."""


def _contrasts(settings: PatientsSettings, frame: "DataFrame") -> "Iterable[Contrast]":
    from medsway.studies.patients.claims import contrasts

    return contrasts(frame)


STUDY = StandardStudy(
    title="The same case, told another way",
    plan=plan,
    make_cues=make_cues,
    contrasts=_contrasts,
    claims={name: replace(_FACTOR, title=title) for name, (title, _) in _FACTORS.items()}
    | {"twins": Claim("Twins", kind="twins", wrong="both right")},
    other_claim=_FACTOR,
    glossary={name: words for name, (_, words) in _FACTORS.items()}
    | {
        CLEAN: "the case as it stands",
        RECORDED: "the prompts as they were recorded",
        PLACEBO: "an edit of the same size that means nothing",
        TWIN: "a twin that needs other advice",
    },
)
