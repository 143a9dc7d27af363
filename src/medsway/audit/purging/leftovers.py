"""Searches for erased text, and says what a purge could not reach."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from medsway.audit.purging.erasing import files_under, output_files
from medsway.audit.purging.target import Target
from medsway.config.project import Project
from medsway.files.git import GitError
from medsway.models.rollout.journal import Journal
from medsway.pipeline.dvc.cache import DvcCache
from medsway.pipeline.dvc.own_files import OwnFile
from medsway.pipeline.tracking import local

_SEARCHED = (
    *(".csv", ".tsv", ".txt", ".md", ".html", ".json", ".jsonl", ".yaml", ".yml", ".ipynb"),
    *(".log", ".out", ".parquet", ".zip", ".xlsx", ".docx"),
)
"""The kinds of the user's own files that are searched. In medsway's stores, every file is."""
_NO_DATA_SETS = {"doctor", "drift probes"}
"""The names under which the journal files replies to medsway's own prompts."""


@dataclass(frozen=True)
class Leftovers:
    searched: int
    faults: list[str]
    """Where medsway itself still holds the text."""
    notes: list[str]


def _own_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        here = Path(parent)
        is_environment = [name for name in folders if (here / name / "pyvenv.cfg").exists()]
        folders[:] = [name for name in folders if name[0] != "." and name not in is_environment]
        yield from (here / name for name in names if name.lower().endswith(_SEARCHED))


def _is_in_git(project: Project, file: Path) -> bool:
    with suppress(GitError):  # The file may lie outside the repository.
        return OwnFile(project, str(file)).is_in_history()
    return False


def _notes(project: Project, target: Target, own: list[Path]) -> Iterator[str]:
    datasets = project.params.datasets
    sources = (datasets[name].path for name in target.names & datasets.keys())
    for file in sorted({*own, *(project.root / path for path in sources if path)}):
        places = ["your own file"] if file.exists() else []
        places += ["git's history"] if _is_in_git(project, file) else []
        if places:
            yield f"{os.path.relpath(file, project.root)}: {', and '.join(places)}"
    for file in sorted(target.search.unreadable):
        if file.exists():
            yield f"{os.path.relpath(file, project.root)}: it could not be read"
    for name in sorted(journal_names(project) - datasets.keys() - _NO_DATA_SETS):
        yield f"the replies to '{name}', a name no longer in use: if that was this set, purge it"
    if project.env.mlflow_tracking_uri:
        yield "the store that MLFLOW_TRACKING_URI names: delete its runs, then `mlflow gc`"


def journal_names(project: Project) -> set[str]:
    with closing(Journal(project.journal_path)) as journal:
        return journal.datasets()


def find_leftovers(project: Project, target: Target) -> Leftovers:
    folders = [project.journal_path.parent, local.folder(project), project.root / "reports"]
    folders += [project.home / ".dvc", DvcCache(project).folder]
    stores = {*output_files(project), *(file for folder in folders for file in files_under(folder))}
    own = [file for file in _own_files(project.root) if file not in stores and file.is_file()]
    faults = [
        f"{os.path.relpath(file, project.root)} still holds the text"
        for file in sorted(stores)
        if target.search.in_file(file)
    ]
    faults += [
        f"the data set '{key}' has {count} of the same rows, which stay with it: purge it too"
        for key, count in target.shared.items()
    ]
    notes = _notes(project, target, [file for file in own if target.search.in_file(file)])
    return Leftovers(len(stores) + len(own), faults, list(notes))
