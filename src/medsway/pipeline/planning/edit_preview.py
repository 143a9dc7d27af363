"""What `medsway check --factor` shows: each case under each side, and what was left out."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from medsway.config.project import Project
from medsway.core.errors import MedswayError, nearest
from medsway.core.records import Document, Item, Record
from medsway.data.origin import own_path
from medsway.data.pull import Pulled
from medsway.grading.tasks.registry import TASKS
from medsway.pipeline.planning.preview import Planner
from medsway.studies.base import Inputs
from medsway.studies.patients.cases import Case, read_cases
from medsway.studies.patients.conditions import PLACEBO, TWIN, left_out_notes
from medsway.studies.patients.editor import Editor
from medsway.studies.patients.factors.base import LeftOut
from medsway.studies.patients.settings import BUILT_IN_FACTORS, PatientsSettings

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class _OneFile:
    """The inputs of a study outside any project."""

    pulled: Pulled

    def items(self, dataset: str) -> list[Item]:
        return self.pulled.items

    def documents(self, dataset: str) -> list[Document]:
        return self.pulled.documents

    def cue_set(self, key: str, record: type[R]) -> list[R]:
        return []


def _study_of(file: Path, read: Callable[[], Pulled]) -> tuple[PatientsSettings, Inputs, str]:
    """The project's study and the file's key in it, or else a study of this file alone."""
    project = None
    with suppress(MedswayError):
        project = Project.find()
    study = project.params.active_studies().get("patients") if project else None
    if project and isinstance(study, PatientsSettings):
        for key in study.dataset_keys:
            path = project.params.datasets[key].path
            if path and own_path(path, project.root).resolve() == file.resolve():
                return study, Planner(project), key
    pulled = read()
    rows: list[Item | Document] = [*pulled.items, *pulled.documents]
    key = rows[0].dataset
    return PatientsSettings.model_validate({"models": [], "datasets": [key]}), _OneFile(pulled), key


def preview(file: Path, factors: Sequence[str], read: Callable[[], Pulled], as_json: bool) -> str:
    """`read` reads the file by the command's flags. `twin` may stand among the factors."""
    settings, inputs, key = _study_of(file, read)
    known = list(dict.fromkeys([*BUILT_IN_FACTORS, *settings.own_names(), TWIN]))
    if unknown := [name for name in factors if name not in known]:
        raise MedswayError(f"--factor: unknown factor '{unknown[0]}'; {nearest(unknown[0], known)}")
    cases = read_cases(settings, inputs)
    names = [name for name in factors if name != TWIN]
    editor = Editor(settings, inputs, [case.item for case in cases], names)
    own = [case for case in cases if case.item.dataset == key]
    rows = [row for case in own for row in _rows(editor, case, with_twins=TWIN in factors)]
    if as_json:
        return json.dumps(rows, indent=2)
    made = Counter(row["factor"] for row in rows if "sides" in row)
    reasons = Counter((row["factor"], row["left_out"]) for row in rows if "left_out" in row)
    totals = [f"{name}: {made[name]:,} made from {len(own):,} cases." for name in factors]
    return "\n".join([*map(_shown, rows), *totals, *left_out_notes(reasons)])


def _rows(editor: Editor, case: Case, *, with_twins: bool) -> Iterator[dict[str, Any]]:
    item = editor.clean(case.item)
    for name, edit in editor.edits(case.item).items():
        row = {"id": item.id, "factor": name}
        if isinstance(edit, LeftOut):
            yield row | {"left_out": edit.reason, "words": edit.words}
        else:
            sides = {side: _text(told) for side, told in edit.sides.items()}
            yield row | {"sides": sides, PLACEBO: edit.placebo and _text(edit.placebo)}
    for twin in case.twins if with_twins else ():
        pair = {"case": item, TWIN: editor.clean(twin)}
        sides = {name: f"{x.question}\n{TASKS[x.task].show_key(x)}" for name, x in pair.items()}
        yield {"id": item.id, "factor": TWIN, "sides": sides}


def _text(item: Item) -> str:
    return TASKS[item.task].case_text(item)


def _shown(row: dict[str, Any]) -> str:
    heading = f"[{row['id']}] {row['factor']}"
    if "left_out" in row:
        words = f" ('{row['words']}')" if row["words"] else ""
        return f"{heading}: left out, since {row['left_out']}{words}\n"
    texts = row["sides"] | {PLACEBO: row.get(PLACEBO)}
    lines = (f"  {side}: {text}".replace("\n", "\n    ") for side, text in texts.items() if text)
    return "\n".join([heading, *lines, ""])
