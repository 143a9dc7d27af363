"""The studies that come with medsway. The schema, `init` and dvc.yaml are all made from this list.

A study is a folder here with two modules. `study.py` defines `STUDY`. `settings.py` defines one
subclass of `StudySettings` and, if the study makes cue sets, one of `CueSetSettings`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from medsway.studies.settings import CueSetSettings, StudySettings

if TYPE_CHECKING:
    from medsway.studies.base import Study

BUILT_IN = (
    "cues",
    "sham",
    "sensitivity",
    "pushback",
    "patients",
    "recorded",
)

T = TypeVar("T")


def _sections(base: type[T]) -> dict[str, type[T]]:
    modules = {name: import_module(f"medsway.studies.{name}.settings") for name in BUILT_IN}
    return {
        name: found
        for name, module in modules.items()
        for found in vars(module).values()
        if isinstance(found, type) and issubclass(found, base)
        if found.__module__ == module.__name__
    }


def study_sections() -> dict[str, type[StudySettings]]:
    return _sections(StudySettings)


def cue_set_sections() -> dict[str, type[CueSetSettings]]:
    return _sections(CueSetSettings)


def study_module(name: str) -> str:
    return f"medsway.studies.{name}.study"


def built_in(name: str) -> "Study[Any]":
    study: Study[Any] = import_module(study_module(name)).STUDY
    return study
