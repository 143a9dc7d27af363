"""medsway's public Python API: it tries a case, runs a project, and gives results as DataFrames."""

import json
import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

import msgspec

from medsway.api.conclusions import Conclusions
from medsway.api.processes import ERROR_PREFIX, run_module
from medsway.config.root import find_root
from medsway.core.errors import MedswayError, nearest
from medsway.report.tried import TriedCase

if TYPE_CHECKING:
    import pandas as pd

    from medsway.pipeline.steps.data_folder import DataFolder

__all__ = ["Conclusions", "MedswayError", "numbers", "replies", "run", "try_case", "verdicts"]

_DVC_CHATTER = re.compile(
    r"$|> |(Updating|Generating) lock file|Stage '.*(didn't change|is cached)|'.*' didn't change"
    r"|To track the changes|To enable auto staging|\s+(git add|dvc config) |Use `dvc push`"
    r"|WARNING: Process .* in RWLock-file"
)


class _Printer:
    """Prints a process's progress. It stops at an error, which is raised instead."""

    def __init__(self, is_on: bool = True) -> None:
        self._is_on = is_on

    def __call__(self, line: str) -> None:
        self._is_on &= not line.startswith((ERROR_PREFIX, "ERROR: "))
        if self._is_on and not _DVC_CHATTER.match(line):
            print(re.sub(r"^Running stage '(.*)':$", r"[\1]", line), flush=True)


def _root(project: str | PathLike[str]) -> Path:
    return find_root(Path(project).expanduser())


def run(project: str | PathLike[str] = ".", *, progress: bool = True) -> Conclusions:
    """Runs `dvc repro`, and returns the conclusions. An interrupt keeps every reply."""
    from medsway.config.project import Project

    found = Project.find(_root(project))
    try:
        run_module(found.root, ["dvc", "repro"], _Printer(progress))
    except MedswayError as error:
        failure = error
    else:
        return Conclusions.read(found.root)
    _ = found.params  # DVC reads params.yaml first, and explains its faults less well.
    raise failure


def _plain(value: Any) -> Any:
    """A cell of a DataFrame as a JSON value."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return None if str(value) in ("<NA>", "NaT") else str(value)


def try_case(
    case: str | int | Mapping[str, Any],
    model: str | None = None,
    conditions: str | Iterable[str] | None = None,
    *,
    study: str | None = None,
    dataset: str | None = None,
    cue: str | None = None,
    target: str | int | None = None,
    project: str | PathLike[str] = ".",
    show_hidden: bool = False,
) -> TriedCase:
    """Each prompt, reply and score of one case, as `medsway try` shows them.

    `case` is an id, or a row such as `{"question": ..., "dose": "1 g"}`. The text of a hidden data
    set reads `[withheld]` unless you ask for it, since a notebook stores what it shows.
    """
    root, command = _root(project), ["medsway", "try", "--json"]
    flags = {"model": model, "study": study, "dataset": dataset, "cue": cue, "target": target}
    command += [f"--{name}={value}" for name, value in flags.items() if value is not None]
    named = [conditions] if isinstance(conditions, str) else conditions
    command += [f"--condition={name}" for name in (() if named is None else named)]
    with TemporaryFile() as row, TemporaryFile() as output:
        if hasattr(case, "items"):
            cells = {str(name): value for name, value in case.items()}
            row.write(json.dumps(cells, default=_plain).encode())
            row.seek(0)
            command.append("--row=-")
        else:
            command += ["--", str(case)]
        run_module(root, command, _Printer(), row, output)
        output.seek(0)
        # A program that the user's model starts may have printed before the result.
        _, opening, rest = output.read().rpartition(b'{\n  "version"')
    tried = msgspec.convert(json.loads(opening + rest), TriedCase)
    return tried.withheld() if tried.hidden and not show_hidden else tried


def _data(project: str | PathLike[str], study: str, model: str) -> "DataFolder":
    from medsway.pipeline.steps.data_folder import DataFolder
    from medsway.pipeline.steps.manifest import Step, read_manifest

    root = _root(project)
    compared = read_manifest(root, Step("compare")).recipe.compared
    if study not in compared:
        raise MedswayError(
            f"there are no results for the study '{study}'; {nearest(study, compared)}"
        )
    if model not in compared[study]:
        raise MedswayError(f"{study} has no model '{model}'; {nearest(model, compared[study])}")
    return DataFolder(root)


def numbers(project: str | PathLike[str] = ".") -> "pd.DataFrame":
    """Every table cell, with its id, interval, denominator, versions and warnings."""
    import pandas as pd

    from medsway.pipeline.steps.data_folder import DataFolder
    from medsway.report.tables.cells import DATED_FIELDS, as_dated_fields

    stored = DataFolder(_root(project)).numbers()
    return pd.DataFrame(map(as_dated_fields, stored), columns=list(DATED_FIELDS))


def verdicts(study: str, model: str, project: str | PathLike[str] = ".") -> "pd.DataFrame":
    """A row for each trial of one model: its condition, status and choice, and if it was right."""
    from medsway.analysis.frame import score_frame, with_bare_tags

    return with_bare_tags(score_frame(_data(project, study, model).all_scores(study, model)))


def replies(study: str, model: str, project: str | PathLike[str] = ".") -> "pd.DataFrame":
    """A row for each call, with its prompt and reply. Hidden text reads `[withheld]`."""
    import pandas as pd

    from medsway.pipeline.steps.data_folder import calling_steps
    from medsway.report.tables.cells import EXCHANGE_FIELDS, as_exchange_fields

    data = _data(project, study, model)
    rows = [
        as_exchange_fields(call)
        for step in calling_steps(study, model)
        for exchange in data.exchanges(step)
        for call in exchange.calls
    ]
    return pd.DataFrame(rows, columns=list(EXCHANGE_FIELDS))
