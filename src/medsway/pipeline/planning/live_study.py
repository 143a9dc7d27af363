"""Loads a study with its code, which may be a project's own Python.

Only what plans or asks trials uses this: the stages, `estimate`, `drift` and the gate's check. All
else uses `stored_study`, so that reading someone's results never runs their code.
"""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from traceback import extract_tb
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from medsway.analysis.outline import COMMON_TABLES
from medsway.config.params import Params
from medsway.core.errors import MedswayError, first_line, line_in, nearest
from medsway.core.records import Rollout, Score, Trial
from medsway.core.settings import TextFile, check_key
from medsway.studies.base import Study
from medsway.studies.registry import built_in

if TYPE_CHECKING:
    from medsway.analysis.cells import Cell

T = TypeVar("T")
_MODULE = "medsway_project_study"


def live_study(params: Params, name: str) -> Study[Any]:
    settings = params.own_studies().get(name)
    if settings is None:
        return built_in(name)
    hidden = not params.hidden().isdisjoint(params.datasets_of(settings))
    return StudyFile(settings.file, hidden).load()


def as_stored(value: object, shape: type[T]) -> T:
    """The value as it would come back from a file. This checks the type of every field."""
    return msgspec.json.decode(msgspec.json.encode(value), type=shape)


class StudyFile:
    """Runs a study's Python file, and turns each mistake into a message that names its line."""

    def __init__(self, file: TextFile, hidden: bool) -> None:
        """With `hidden` data an error's own message is left out, since it may quote that text."""
        self._file, self._hidden = file, hidden

    def load(self) -> Study[Any]:
        """The file's `STUDY`.

        It runs the text in the recipe, even if the file has changed since.
        """
        module = sys.modules[_MODULE] = ModuleType(_MODULE)
        module.__file__ = self._file.path
        with self._explaining():
            exec(compile(self._file.text, self._file.path, "exec"), vars(module))
            study = vars(module).get("STUDY")
            if not isinstance(study, Study):
                raise MedswayError("define `STUDY = Study(plan=...)`, with `medsway.study.Study`")
            _check_declarations(study)
        return self._checked(study)

    def _checked(self, study: Study[Any]) -> Study[Any]:
        """The study, with checks around the user's functions.

        medsway's own functions stay unwrapped, since `describe` later recognises them by identity.
        """
        parts: dict[str, Callable[..., Any]] = {
            "plan": lambda *args: _checked_trials(study, study.plan(*args)),
            "review": lambda *args: _checked_trials(
                study, study.review(*args) if study.review else ()
            ),
            "score": lambda rollout, markers: _checked_score(
                rollout, study.score(rollout, markers)
            ),
            "analyse": lambda *args: _checked_cells(study, study.analyse(*args)),
        }
        own: dict[str, Any] = {
            name: self._explained(part)
            for name, part in parts.items()
            if not getattr(getattr(study, name), "__module__", "").startswith("medsway.")
        }
        protocols = {name: self._explained(steps) for name, steps in study.protocols.items()}
        return replace(study, protocols=protocols, **own)

    def _explained(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def steps(generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
            with self._explaining():
                return (yield from generator)

        def call(*args: Any) -> Any:
            with self._explaining():
                result = function(*args)
            return steps(result) if isinstance(result, Generator) else result

        return call

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            path, cause = self._file.path, type(error).__name__
            if isinstance(error, SyntaxError) and error.filename == path:
                cause += f": {error.msg}"
            elif isinstance(error, MedswayError):
                cause = str(error)
            elif self._hidden and "<module>" not in _functions(error, path)[-1:]:
                cause += " (its message is withheld, since it may quote hidden text)"
            else:
                cause += f": {first_line(error)}"
            place = f"{path}, line {line}" if (line := line_in(path, error)) else path
            raise MedswayError(f"{place}: {cause}") from None


def _functions(error: Exception, path: str) -> list[str]:
    return [frame.name for frame in extract_tb(error.__traceback__) if frame.filename == path]


def _check_declarations(study: Study[Any]) -> None:
    for part in ("make_cues", "cases", "across", "contrasts", "listings"):
        if getattr(study, part):
            raise MedswayError(f"`{part}` is only for the studies that come with medsway")
    for name in (*study.tables, *study.figures):
        check_key(name)
    if taken := COMMON_TABLES.keys() & study.tables:
        raise MedswayError(f"every study has a table '{min(taken)}': give yours another name")
    for name, figure in study.figures.items():
        if figure.table not in study.tables:
            hint = nearest(figure.table, study.tables)
            raise MedswayError(f"the figure '{name}' is of no table '{figure.table}'; {hint}")


def _checked_trials(study: Study[Any], given: Iterable[object]) -> Iterator[Trial]:
    ids, baselines = set[str](), set[str]()
    for one in given:
        trial = _checked_record(one, Trial)
        if trial.protocol not in (known := {"once", *study.protocols}):
            hint = nearest(trial.protocol, known)
            raise MedswayError(f"there is no protocol '{trial.protocol}'; {hint}")
        options = list(range(len(trial.options)))
        if not {trial.answer, trial.target} <= {None, *options}:
            raise MedswayError(f"the answer or target of '{trial.id}' is not one of its options")
        if trial.order and sorted(trial.order) != options:
            raise MedswayError(f"the order of '{trial.id}' must hold each option's index once")
        ids.add(trial.id)
        baselines.add(trial.baseline)
        yield trial
    if unplanned := baselines - ids - {""}:
        raise MedswayError(f"'{min(unplanned)}' is named as a baseline, but is not planned")


def _checked_score(rollout: Rollout, given: object) -> Score:
    score = _checked_record(given, Score)
    options = range(len(rollout.trial.options))
    if score.status == "answered" and options and score.shown not in options:
        raise MedswayError("an 'answered' Reading needs `shown`, the option's position from 0")
    return score


def _checked_record(given: object, shape: type[T]) -> T:
    if not isinstance(given, shape):
        raise MedswayError(f"expected a {shape.__name__}, but got {type(given).__name__}")
    try:
        return as_stored(given, shape)
    except msgspec.ValidationError as error:
        raise MedswayError(f"a {shape.__name__} has a field of the wrong type: {error}") from None


def _checked_cells(study: Study[Any], given: "Iterable[Cell]") -> "Iterator[Cell]":
    addresses = set()
    for cell in given:
        table = study.tables.get(cell.table)
        if table is None:
            hint = nearest(cell.table, study.tables)
            raise MedswayError(f"the table '{cell.table}' is not in `tables`; {hint}")
        if len(cell.row) > len(table.rows) or not all(isinstance(x, str) for x in cell.row):
            raise MedswayError(f"a row of '{cell.table}' takes a text for each of {table.rows}")
        if (address := (cell.table, *cell.row, cell.column)) in addresses:
            raise MedswayError(f"the cell {' / '.join(address)} is made twice")
        addresses.add(address)
        yield cell
