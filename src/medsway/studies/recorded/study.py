"""Accuracy, paired changes and flips, from replies that were recorded elsewhere."""

from collections.abc import Iterator

from medsway.analysis.claims import REPEAT, Claim
from medsway.core.records import Trial
from medsway.studies.base import Inputs
from medsway.studies.recorded.plan import trials_of
from medsway.studies.recorded.settings import RecordedSettings
from medsway.studies.standard.study import StandardStudy


def plan(settings: RecordedSettings, inputs: Inputs) -> Iterator[Trial]:
    return trials_of(inputs.documents(settings.replies), settings.baseline)


STUDY = StandardStudy(
    title="Recorded replies",
    plan=plan,
    clean=(),
    claims={"recorded": Claim("Recorded conditions")},
    glossary={REPEAT: "the baseline asked again"},
)
