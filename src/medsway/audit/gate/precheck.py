"""Finds a rule or a decision that no result could settle, before anything is spent on it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NoReturn

from medsway.analysis.numbering import slug
from medsway.audit.gate.baseline import ArchivedBaseline, archived_baseline, naming_the_decision
from medsway.audit.gate.settings import UNITS, DecisionSettings, Rule
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Trial
from medsway.pipeline.planning.preview import Preview
from medsway.pipeline.steps.data_folder import DataFolder


def _no_model(*args: object) -> NoReturn:
    raise MedswayError("a model has yet to write this set")


def _planned(project: Project, preview: Preview, study: str) -> list[Trial]:
    """Where planning takes a model or the project's own Python, the last run's plan stands in."""
    try:
        if study not in project.params.own_studies():
            return list(preview.trials(study))
    except MedswayError:
        pass
    try:
        return list(DataFolder(project.root).trials(study))
    except MedswayError:
        return []


def _size(rule: Rule, trials: Sequence[Trial]) -> tuple[int, str]:
    """The most units that the rule's cell can rest on, and what they are."""
    labels = set(map(slug, rule.row))
    own = [trial for trial in trials if slug(trial.group) in labels] or trials
    own = [trial for trial in own if slug(trial.condition) in labels] or own
    column = next((name for name in UNITS if all(name in t.tags for t in own)), "item")
    return len({(t.dataset, t.tags.get(column, t.item)) for t in own}), UNITS[column]


def undecidable(project: Project) -> Iterator[str]:
    """A sentence for each such rule. It calls no model, and runs none of the project's Python."""
    gate, studies = project.params.gate, project.params.active_studies()
    preview = Preview(project, lambda _: _no_model)
    planned = cache(lambda study: _planned(project, preview, study))
    for place, rule in enumerate(gate.rules, 1):
        opening = f"gate rule {place} cannot be decided"
        models = filter(None, (rule.model, None if rule.archive else rule.baseline))
        tested = studies[rule.study].models if rule.study in studies else []
        if absent := [model for model in models if model not in tested]:
            yield f"{opening}: '{absent[0]}' is not in studies.{rule.study}.models"
        elif rule.archive and not (project.home / rule.archive).is_file():
            yield f"{opening}: there is no archive '{rule.archive}'"
        elif trials := planned(rule.study):
            count, unit = _size(rule, trials)
            if count < gate.min_items:
                yield (
                    f"{opening}: its cell can rest on at most {count} {unit}, and gate.min_items "
                    f"asks for {gate.min_items}"
                )


def _is_put_to(project: Project, model: str, trial: Trial) -> bool:
    """A recorded model has only the trials that its file has replies to."""
    entry = project.params.models[model]
    return not entry.imported or entry.name in trial.material.get("replies", ())


def check_decision(project: Project, decision: DecisionSettings, *, may_run_python: bool) -> None:
    """Raises if the two share no case. A study that cannot be planned yet may hold one."""
    preview, params = Preview(project, lambda _: _no_model), project.params

    def shares(study: str, baseline_has: Callable[[Trial], bool]) -> bool:
        if study in params.own_studies() and not may_run_python:
            return True
        try:
            ours = (t for t in preview.trials(study) if _is_put_to(project, decision.candidate, t))
            return any(map(baseline_has, ours))
        except MedswayError:
            return True

    def shares_with_archive(study: str, baseline: ArchivedBaseline) -> bool:
        scores = baseline.scores(study, preview.items)
        asked = {score.trial for score in scores if score.status != "skipped"}
        return bool(asked) and shares(study, lambda trial: trial.id in asked)

    with naming_the_decision():
        if decision.archive:
            with archived_baseline(project, decision) as baseline:
                found = any(shares_with_archive(study, baseline) for study in params.decided_on())
        else:
            was_asked = partial(_is_put_to, project, decision.baseline)
            found = any(shares(study, was_asked) for study in params.decided_on())
        if found:
            return
        raise MedswayError(
            f"{decision.candidate} and {decision.baseline_name} share no cases. A shared case has "
            "the same study, data set, id, question and key"
        )
