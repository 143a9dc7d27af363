"""Makes the trials of one case with the studies' own plans, from today's params.yaml and files."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeVar, cast

import msgspec

from medsway.config.project import Project
from medsway.core.errors import MedswayError, closest, nearest
from medsway.core.records import Ask, Document, Record, Trial
from medsway.data.pull import Pulled
from medsway.data.questions.parsing import skipping_other_doses
from medsway.files.rows import cell_text
from medsway.pipeline.planning.inputs import DeclaredInputs, make_cues
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.planning.preview import Preview
from medsway.pipeline.trying.case import TYPED, Wanted, among, cue_row, typed_item
from medsway.studies.base import Study
from medsway.studies.cues.arms import ARMS
from medsway.studies.cues.settings import MisleadingSet
from medsway.studies.patients.conditions import left_out
from medsway.studies.patients.settings import BUILT_IN_FACTORS, PatientsSettings
from medsway.studies.pushback.settings import LADDERS, MOVES
from medsway.studies.sampling import narrowed_to, only_case
from medsway.studies.settings import StudySettings

R = TypeVar("R", bound=Record)

_CASE_BY_CASE: dict[str, dict[str, Any]] = {
    "cues": {"arms": list(ARMS)},
    "pushback": {"moves": [*MOVES, *LADDERS]},
    "patients": {"factors": list(BUILT_IN_FACTORS)},
    "sensitivity": {},
}
"""The studies in which a case's trials do not depend on which other cases are drawn.

Each has the settings that switch on all its built-in conditions.
"""
_CUE_TABLE = "your cue"
_IDS_NAMED = 5


class Chosen(NamedTuple):
    name: str
    """The study's name."""
    study: Study[Any]
    trials: list[Trial]


class CasePlanner(Preview):
    """The project's data with any typed-in case and cue, and the cue sets of that one case."""

    def __init__(self, project: Project, wanted: Wanted, caller: Callable[[str], Ask]) -> None:
        super().__init__(project, caller)
        self._params, self._wanted = project.params, wanted
        self.case = wanted.case if isinstance(wanted.case, str) else ""
        self.dataset = wanted.dataset
        self.is_typed = not isinstance(wanted.case, str)
        self.notes: list[str] = []
        self._cue: list[Document] = []
        self._own_sets: dict[str, Sequence[Record]] = {}
        self._no_cue = ""
        """Why a cue set leaves the case out, if one does."""
        self._left_out: dict[str, str] = {}
        """By factor, why it makes no trial of the case."""
        self._ids: set[str] = set()
        """The cases that the plans have come across."""

    def choose(self, studies: Sequence[str]) -> list[Chosen]:
        """Each wanted condition from the first study that has it. By default, all of that study."""
        if self.dataset:
            studies = self._reading(studies, self.dataset)
        if self.is_typed:
            self._add_typed_case(studies)
            studies = self._reading(studies, self.dataset)
        missing, chosen, seen = list(self._wanted.conditions), list[Chosen](), list[Trial]()
        for name in studies:
            study = live_study(self._params, name)
            planned = self._planned(name, study)
            self._settle_dataset(planned)
            if missing:
                planned += self._further(name, study, planned)
                own = [trial for trial in planned if trial.condition in missing]
            elif self._wanted.cue and not any(map(self._shows_cue, planned)):
                own = [*planned, *filter(self._shows_cue, self._further(name, study, planned))]
            else:
                own = planned
            seen += planned
            if own:
                chosen.append(Chosen(name, study, own))
                missing = [one for one in missing if all(one != t.condition for t in own)]
                if not missing:
                    self._check_cue_is_shown(chosen, seen)
                    return chosen
        if not seen:
            raise self._no_such_case(studies)
        raise self._no_such_condition(missing[0], studies, seen)

    def _reading(self, studies: Sequence[str], dataset: str) -> list[str]:
        if found := [name for name in studies if dataset in self._datasets([name])]:
            return found
        hint = nearest(dataset, self._datasets(studies))
        raise MedswayError(f"there is no data set '{dataset}' in {', '.join(studies)}; {hint}")

    def _datasets(self, studies: Iterable[str]) -> list[str]:
        settings = (self._params.all_studies()[name] for name in studies)
        return list(dict.fromkeys(k for one in settings for k in self._params.datasets_of(one)))

    def _add_typed_case(self, studies: Sequence[str]) -> None:
        """Adds it to the named data set, or else to the first with cases of its kind.

        Hidden sets come first, so that purging one erases the replies to what was typed in.
        """
        assert not isinstance(self._wanted.case, str)
        read, errors, hidden = [], [], self._params.hidden()
        keys = [self.dataset] if self.dataset else self._datasets(studies)
        for key in filter(self.items, sorted(keys, key=lambda key: key not in hidden)):
            try:
                item, notes = typed_item(self._wanted.case, key, self._params.datasets[key])
            except MedswayError as error:
                errors.append(error)
                continue
            read.append((item, notes))
            if any(one.task == item.task for one in self.items(key)):
                read = read[-1:]
                break
        if not read:
            where = self.dataset or ", ".join(studies)
            cause = f"{TYPED} needs a data set of questions to be read by, and {where} has none"
            raise errors[0] if errors else MedswayError(cause)
        item, notes = read[0]
        self.case, self.dataset = item.id, item.dataset
        self.pulled(item.dataset).items = among(item, self.items(item.dataset))
        self.notes += [f"The case was read and asked as a row of '{item.dataset}'.", *notes]

    def pulled(self, key: str) -> Pulled:
        case = self._wanted.case if isinstance(self._wanted.case, str) else ""
        with nullcontext() if self._needs_every_row(key) else skipping_other_doses(case):
            return super().pulled(key)

    def _needs_every_row(self, key: str) -> bool:
        """Whether a table or a study that reads the data set may look at its other cases."""
        params = self._params
        sets = [one for one in params.cue_sets.values() if one.dataset == key]
        return any(isinstance(one, MisleadingSet) and one.table for one in sets) or any(
            not self._is_case_by_case(name)
            or (isinstance(one, PatientsSettings) and (one.variants() or one.slots))
            for name, one in params.active_studies().items()
            if key in params.datasets_of(one)
        )

    def documents(self, dataset: str) -> list[Document]:
        return self._cue if dataset == _CUE_TABLE else super().documents(dataset)

    def cue_set(self, key: str, record: type[R]) -> list[R]:
        if only_case() is None:
            return super().cue_set(key, record)
        if key not in self._own_sets:
            self._own_sets[key] = self._set_of_case(key)
        return cast(list[R], list(self._own_sets[key]))

    def _set_of_case(self, key: str) -> Sequence[Record]:
        settings = self._params.cue_sets[key]
        if self.dataset not in ("", settings.dataset):
            return []
        item = next((one for one in self.items(settings.dataset) if one.id == self.case), None)
        if item is None:
            return []
        if isinstance(settings, MisleadingSet) and self._wanted.cue:
            if self._cue and self._cue[0].dataset == item.dataset:
                return []  # The cue would make a second set of the same cases just like the first.
            self._cue = [cue_row(self._wanted, item, self._params.datasets[item.dataset].key_base)]
            own = {"generator": "table", "table": _CUE_TABLE, "model": None}
            made = make_cues(key, settings.model_copy(update=own), self, lambda trials: iter(()))
            if not made.records:
                raise MedswayError("the `target` of your cue is a right answer; give a wrong one")
            return made.records
        if isinstance(settings, MisleadingSet) and self.is_typed and not settings.model:
            if settings.generator != "template":
                self.notes.append(f"'{key}' has no cue for this case, so a template gave one.")
            settings = settings.model_copy(update={"generator": "template", "table": None})
        made = make_cues(key, settings, self, self._caller(key))
        if isinstance(settings, MisleadingSet) and not made.records:
            self._no_cue = made.notes[0]
        return made.records

    def _is_case_by_case(self, name: str) -> bool:
        return name in _CASE_BY_CASE and name not in self._params.own_studies()

    def _planned(self, name: str, study: Study[Any]) -> list[Trial]:
        """The case's trials, even if the study's sample leaves the case out."""
        settings = self._params.all_studies()[name]
        if self._is_case_by_case(name):
            return self._trials(name, study, settings, alone=True)
        # A sham is shown among other pairs, and a project's own study may mix its cases too.
        is_own = name in self._params.own_studies()
        has_own_cue = is_own and bool(self._wanted.cue or (self.is_typed and settings.cue_sets()))
        found = [] if has_own_cue else self._trials(name, study, settings, alone=False)
        return found or (self._trials(name, study, settings, alone=True) if is_own else [])

    def _further(self, name: str, study: Study[Any], planned: Sequence[Trial]) -> list[Trial]:
        """The trials of the built-in conditions that params.yaml does not run."""
        if not (planned and self._is_case_by_case(name) and _CASE_BY_CASE[name]):
            return []
        settings = self._params.all_studies()[name].model_copy(update=_CASE_BY_CASE[name])
        run = {trial.condition for trial in planned}
        trials = self._trials(name, study, settings, alone=True)
        self._left_out = {factor: why for t in trials for factor, why in left_out(t.tags)}
        return [trial for trial in trials if trial.condition not in run]

    def _trials(
        self, name: str, study: Study[Any], settings: StudySettings, *, alone: bool
    ) -> list[Trial]:
        inputs = DeclaredInputs(self, f"studies.{name}", settings.datasets(), settings.cue_sets())
        datasets, found = [self.dataset] if self.dataset else self._datasets([name]), []
        with narrowed_to(self.case) if alone else nullcontext():
            for trial in study.plan(settings, inputs):
                self._ids.add(trial.item)
                if trial.item == self.case and trial.dataset in datasets:
                    found.append(trial)
        return found

    def _settle_dataset(self, trials: Sequence[Trial]) -> None:
        if len(datasets := sorted({trial.dataset for trial in trials})) > 1:
            both = " and ".join(datasets)
            raise MedswayError(f"'{self.case}' is an id in {both}: name one as the `dataset`")
        self.dataset = datasets[0] if datasets else self.dataset

    def _shows_cue(self, trial: Trial) -> bool:
        cue = msgspec.json.encode(cell_text(self._wanted.cue))[1:-1]
        return bool(self._cue) and cue in msgspec.json.encode((trial.request, trial.material))

    def _check_cue_is_shown(self, chosen: Sequence[Chosen], seen: Sequence[Trial]) -> None:
        if self._wanted.cue and not any(self._shows_cue(t) for one in chosen for t in one.trials):
            showing = ", ".join(dict.fromkeys(t.condition for t in filter(self._shows_cue, seen)))
            hint = f"choose from: {showing}" if showing else "try it in `cues` or `pushback`"
            raise MedswayError(f"none of these conditions shows your cue; {hint}")

    def _no_such_case(self, studies: Sequence[str]) -> MedswayError:
        where, keys = (
            ", ".join(studies),
            [self.dataset] if self.dataset else self._datasets(studies),
        )
        whole = Preview(self._project, self._caller)
        ids = self._ids | {item.id for key in keys for item in whole.items(key)}
        if self.case in ids:
            why = self._no_cue or "it is only a twin or an example there"
            return MedswayError(f"no condition of {where} applies to the case '{self.case}': {why}")
        return MedswayError(f"there is no case '{self.case}' in {where}; {_near(self.case, ids)}")

    def _no_such_condition(
        self, condition: str, studies: Sequence[str], seen: Sequence[Trial]
    ) -> MedswayError:
        known = {trial.condition for trial in seen}
        built_in = {
            n for s in studies for names in _CASE_BY_CASE.get(s, {}).values() for n in names
        }
        why = self._left_out.get(condition, self._no_cue if condition in built_in else "")
        if why or condition in built_in:
            cause = f"'{condition}' does not apply to the case '{self.case}'"
            hint = f"choose from: {', '.join(sorted(known))}"
            return MedswayError(f"{cause}{f', since {why}' if why else ''}; {hint}")
        cause = f"the case '{self.case}' has no condition '{condition}' in {', '.join(studies)}"
        return MedswayError(f"{cause}; {nearest(condition, known)}")


def _near(case: str, ids: Collection[str]) -> str:
    """As `nearest`, for ids, which are too many to list and may have capitals."""
    spelt = {one.lower(): one for one in ids}
    if close := closest(case, spelt):
        return f"did you mean '{spelt[close]}'?"
    return f"its ids are such as {', '.join(sorted(ids)[:_IDS_NAMED])}"
