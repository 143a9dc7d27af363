"""The versions of the methods behind a step's results, so that a later release may correct them."""

from collections.abc import Iterable

from medsway import grading, report, studies
from medsway.analysis import stats
from medsway.pipeline.steps.manifest import Stage
from medsway.studies.registry import built_in


def methods_of(stage: Stage, built_in_studies: Iterable[str]) -> dict[str, int]:
    """Today's versions. A project's own study has none: its file is stored with its results."""
    reading = {"scoring": grading.METHOD}
    analysis = reading | {"stats": stats.METHOD, "studies": studies.METHOD}
    shared: dict[Stage, dict[str, int]] = {
        "score": reading,
        "review": reading,
        "analyse": analysis,
        "compare": analysis | {"report": report.METHOD},
    }
    own = {study_method(name): built_in(name).method for name in built_in_studies}
    return shared.get(stage, {}) | own


def study_method(name: str) -> str:
    return f"studies/{name}"
