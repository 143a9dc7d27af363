"""Asks each case as it stands, once again, under each side of each factor, and as its twins."""

from collections import Counter
from collections.abc import Iterator

from medsway.analysis.claims import REPEAT
from medsway.core.errors import MedswayError
from medsway.core.records import Trial
from medsway.studies.base import Inputs
from medsway.studies.patients.cases import Case, read_cases
from medsway.studies.patients.conditions import (
    CLEAN,
    FACTOR_TAG,
    LEFT_OUT_TAG,
    TWIN,
    left_out,
    left_out_notes,
    placebo_of,
)
from medsway.studies.patients.editor import Editor
from medsway.studies.patients.factors.base import LeftOut
from medsway.studies.patients.recorded import recorded_trials
from medsway.studies.patients.rewriting import make_cues
from medsway.studies.patients.settings import PatientsSettings
from medsway.studies.sampling import only_case, sample
from medsway.studies.standard.trials import ask

__all__ = ["make_cues", "plan"]


def plan(settings: PatientsSettings, inputs: Inputs) -> Iterator[Trial]:
    documents = [inputs.documents(key) for key in dict.fromkeys(settings.dataset_keys)]
    if replies := [own for own in documents if own and own[0].kind == "reply"]:
        for own in replies:
            vignettes = {document.body["item"] for document in own}
            drawn = {*sample(vignettes, settings.sample, settings.seed, str)}
            yield from recorded_trials([one for one in own if one.body["item"] in drawn])
        return
    reasons: Counter[tuple[str, str]] = Counter()
    conditions = set()
    for trial in _asked(settings, inputs):
        reasons.update(left_out(trial.tags))
        conditions.add(trial.condition)
        yield trial
    if conditions <= {CLEAN, REPEAT} and only_case() is None:
        cause = "params.yaml: studies.patients: no case is edited, and none has a twin."
        raise MedswayError(" ".join([cause, *left_out_notes(reasons)]))


def _asked(settings: PatientsSettings, inputs: Inputs) -> Iterator[Trial]:
    cases = read_cases(settings, inputs)
    editor = Editor(settings, inputs, [case.item for case in cases], settings.factor_names())
    for key in dict.fromkeys(settings.dataset_keys):
        own = [case for case in cases if case.item.dataset == key]
        for case in sample(own, settings.sample, settings.seed, lambda case: case.item.id):
            yield from _trials(settings, editor, case)


def _trials(settings: PatientsSettings, editor: Editor, case: Case) -> Iterator[Trial]:
    item, edits = editor.clean(case.item), editor.edits(case.item)
    reasons = {LEFT_OUT_TAG + n: e.reason for n, e in edits.items() if isinstance(e, LeftOut)}
    clean = ask(settings, item, CLEAN, tags=reasons)
    yield clean
    yield ask(settings, item, REPEAT, baseline=CLEAN, repeat=1)
    stem = clean.id.removesuffix(CLEAN)
    for name, edit in edits.items():
        if isinstance(edit, LeftOut):
            continue
        for side, told in edit.sides.items():
            own, tags = f"{stem}{name}/{side}", {FACTOR_TAG + name: side}
            yield ask(settings, told, name, baseline=CLEAN, id=own, tags=tags, case=clean.case)
        if edit.placebo:
            yield ask(settings, edit.placebo, placebo_of(name), baseline=CLEAN, case=clean.case)
    for number, twin in enumerate(case.twins, 1):
        own = stem + TWIN + f"/{number}" * (number > 1)
        yield ask(settings, editor.clean(twin), TWIN, baseline=CLEAN, id=own)
