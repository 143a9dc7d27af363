"""Checks each name that can move on the studies that the rules name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from medsway.audit.gate.ruling import GatedNumber
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.withholding import withholding
from medsway.files.vault import WithheldError
from medsway.grading.overruling import OVERRULED
from medsway.models.rollout.session import Model
from medsway.pipeline.checks.cases import Case, Pool
from medsway.pipeline.checks.check import cases_of, check, stored_rollouts
from medsway.pipeline.journal.restore import whole_journal
from medsway.pipeline.planning.preview import Planner
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.pipeline.versions.epochs import Check, can_move, next_seed


def _planned_again(project: Project, epoch: str, step: Step) -> Iterator[Case]:
    """A clone has the scores on a hidden set, and makes its trials anew from the set itself."""
    scored = list(DataFolder(project.root).scored(step.study, step.model))
    unlabelled = (v for _, v in scored if v.tags.get("read_by") != "label")
    scores = {v.trial: v for v in unlabelled if OVERRULED not in v.tags}
    trials = {trial.id: trial for trial in Planner(project).trials(step.study)}
    unshared = frozenset(read_manifest(project.root, step).recipe.unshared)
    for case in cases_of(epoch, step, (rollout for rollout, _ in scored)):
        if (name := case.trial.id) in scores and name in trials:
            yield Case(step, trials[name], case.stored, unshared, scores[name])


class Checks:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.made: list[Check] = []

    def doubts(self, cells: Iterable[GatedNumber]) -> dict[Step | None, str]:
        """By rollout, why it is not known to be the present model's. Stale ones are left alone."""
        project, models = self._project, dict[str, Model]()
        steps: dict[str, list[Step]] = defaultdict(list)
        for step in dict.fromkeys(cell.step for cell in cells if cell.step and not cell.stale):
            for used in read_manifest(project.root, step).recipe.roles.values():
                if can_move(used.identity):
                    entry, epoch = project.params.models[used.model], used.identity.epoch
                    models.setdefault(epoch, Model(used.model, entry, used.identity))
                    steps[epoch].append(step)
        doubts = {epoch: self._doubt(model, steps[epoch]) for epoch, model in models.items()}
        return {step: doubt for epoch, doubt in doubts.items() if doubt for step in steps[epoch]}

    def _doubt(self, model: Model, steps: list[Step]) -> str:
        project, pool = self._project, Pool(next_seed(self._project.home))
        epoch = model.identity.epoch
        try:
            for step in steps:
                try:
                    pool.add(cases_of(epoch, step, stored_rollouts(project, step)))
                except WithheldError:
                    with withholding(is_hidden=True):
                        pool.add(_planned_again(project, epoch, step))
            if not (cases := pool.shuffled()):
                return ""
            # In a clone, the budget has yet to learn what the stored replies cost.
            with whole_journal(project):
                found = check(project, model, cases)
        except MedswayError as error:
            return f"the model behind {model.key} may have changed, and was not checked: {error}"
        self.made.append(found)
        if found.changed:
            return f"{found.finding}: run `dvc repro` to measure it again"
        return "" if found.cases else found.finding
