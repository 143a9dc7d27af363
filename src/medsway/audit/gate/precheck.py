"""Finds the rules that no result could decide, before anything is spent on them."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NoReturn

from medsway.analysis.numbering import slug
from medsway.audit.gate.settings import UNITS, Rule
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
