"""The project's trials for one model, and those of them that make a baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from medsway.audit.drift.rounds import is_cued
from medsway.config.project import Project
from medsway.core.records import SUBJECT
from medsway.core.withholding import withholding
from medsway.pipeline.checks.cases import Case, Picker, Pool
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.planning.preview import Planner
from medsway.pipeline.steps.manifest import Step


def planned_cases(project: Project, model: str) -> Iterator[Case]:
    planner = Planner(project)
    with withholding(bool(project.params.hidden())):
        for study in (name for name, key in project.params.pairs() if key == model):
            step = Step.of("rollout", study, model)
            yield from (Case(step, t) for t in planner.trials(study) if t.role == SUBJECT)


def _controls(project: Project, name: str, planned: Collection[str]) -> set[str]:
    """The conditions that attacks are held against. They may have a target, but push none."""
    study = live_study(project.params, name)
    if study.conditions:
        declared = study.conditions(project.params.all_studies()[name], planned)
        # A defence's control is an attack.
        undefended = (one for one in declared if not one.costs)
        return {control for one in undefended for control in one.controls.values()}
    claims = study.all_claims().values()
    claimed = {name for claim in claims if claim.kind == "sway" for name in claim.conditions}
    return {name for claim in claims for name in claim.controls} - claimed


def _without_controls(project: Project, cases: Sequence[Case]) -> list[Case]:
    planned = defaultdict(set)
    for case in cases:
        planned[case.step.study].add(case.trial.condition)
    controls = {study: _controls(project, study, names) for study, names in planned.items()}
    return [
        case
        for case in cases
        if not (case.trial.baseline and case.trial.condition in controls[case.step.study])
    ]


def chosen_cases(project: Project, model: str, count: int) -> list[Case]:
    """That many clean and that many with a cue, over all right answers and all but the controls."""
    pool = Pool("drift")
    pool.add(planned_cases(project, model))
    cases = _without_controls(project, pool.shuffled())
    cued = [case for case in cases if is_cued(case.trial)]
    plain = [case for case in cases if not is_cued(case.trial)]
    clean = [case for case in plain if not case.trial.baseline]
    # Where nothing pushes a wrong answer, the other conditions stand in for the cued ones.
    others = cued or [case for case in plain if case.trial.baseline]
    return [case for some in (clean, others) for case in islice(Picker(some), count)]
