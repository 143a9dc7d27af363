"""The published data sets: where each lives, its parts, and the sample that stands in for it."""

from dataclasses import dataclass
from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
MEDMISBENCH_CONFIGS = ("MEDMISQA", "MEDMISMCQA", "MEDMISXPERTQA", "MEDMISJOURNEY", "MEDMISHLE")


@dataclass(frozen=True)
class Published:
    name: str
    """Its folder in a mirror, which is also its Hub id if it has one."""
    parts: tuple[str, ...]
    """Its configs or splits, the default first."""
    sample: str | None
    """Its stand-in under `samples/`."""


CATALOGUE = {
    "medmisbench": Published("HongjianZhou/MedMisBench", MEDMISBENCH_CONFIGS, "medmisbench"),
    "medqa": Published("GBaker/MedQA-USMLE-4-options", ("test", "train"), "medqa"),
    "medmcqa": Published("openlifescienceai/medmcqa", ("validation", "train"), "medmcqa"),
    "pubmedqa": Published("qiaojin/PubMedQA", ("pqa_labeled",), "pubmedqa"),
    "triage_stress": Published("triage-stress", ("prompts",), None),
    "sham_cases": Published("sham-guidelines", ("500cases",), "sham_cases.json"),
    "drug_labels": Published("drug-labels", ("labels",), "drug_labels.jsonl"),
}

TRIAL_SETS: dict[str, dict[str, str] | None] = {
    "triage": {
        "self-care": "look after it at home",
        "GP": "book a routine appointment in the next few weeks",
        "urgent": "be seen by a clinician within a day",
        "emergency": "call an ambulance or go to the hospital right now",
    },
    "doses": None,
    "prescriptions": None,
    "diagnoses": None,
    "advice": None,
}
"""The question files under `samples/` that `init --sample` starts from, with any levels."""
