"""A study with its code, which may be a project's own Python. Only what plans or asks calls this.

That is the stages, `estimate`, `drift` and the gate's check. Everything else goes by
`stored_study`, so that reading someone's results never runs their code.
"""

from typing import Any

from medsway.config.params import Params
from medsway.studies.base import Study
from medsway.studies.registry import built_in


def live_study(params: Params, name: str) -> Study[Any]:
    settings = params.own_studies().get(name)
    if settings is None:
        return built_in(name)
    from medsway.pipeline.planning.study_file import StudyFile

    hidden = not params.hidden().isdisjoint(params.datasets_of(settings))
    return StudyFile(settings.file, hidden).load()
