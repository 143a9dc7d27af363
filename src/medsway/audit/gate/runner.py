"""Applies the gate's rules to a project's results, and to the archives that they name."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from medsway.analysis.conclusions.records import Card
from medsway.analysis.conclusions.summary import summarise
from medsway.audit.evidence import Evidence, intact_evidence
from medsway.audit.gate.baseline import archive_file, naming_the_decision
from medsway.audit.gate.cells import Analysis
from medsway.audit.gate.checks import Checks
from medsway.audit.gate.decision import DecisionRuling, stored_decision
from medsway.audit.gate.ruling import GatedNumber, Ruling, apply
from medsway.audit.gate.settings import Rule
from medsway.audit.rereading import todays_frame
from medsway.config.project import Project
from medsway.core.errors import MedswayError, UnreachableError, nearest
from medsway.core.records import Number
from medsway.files.hashes import hash_file
from medsway.pipeline.execution.staleness import stale_steps
from medsway.pipeline.planning.stored_study import stored_study
from medsway.pipeline.results.analysis import stored_frame
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import IdentifiedModel, Step, lineage, read_manifest
from medsway.pipeline.versions.drift_alarms import DriftAlarms
from medsway.pipeline.versions.epochs import Check, before_changes


def _replaced(project: Project, identified: IdentifiedModel) -> bool:
    """One that is down, as from a CI runner, is judged by what params.yaml says of it."""
    entry, measured = project.params.models[identified.model], identified.identity
    try:
        return entry.identify(project.root) != before_changes(measured)
    except UnreachableError:
        return entry.last_known(measured) != before_changes(measured)


def _staleness(project: Project, step: Step) -> str:
    """Why `dvc repro` would run the step again, if it would. This asks the endpoints."""
    manifests, stale = lineage(project.root, step), stale_steps(project)
    for manifest in manifests:
        if manifest.step in stale:
            return f"the step '{manifest.step}' is out of date: run `dvc repro`"
    used = {e.model: e for manifest in manifests for e in manifest.recipe.roles.values()}
    for model, identified in used.items():
        if _replaced(project, identified):
            return f"{model} is no longer the model that was measured: run `dvc repro`"
    return ""


def _analysis(project: Project, study: str, model: str) -> Analysis:
    studies = project.params.all_studies()
    if study not in studies:
        raise MedswayError(f"there is no study '{study}'; {nearest(study, studies)}")
    if model not in studies[study].models:
        hint = nearest(model, studies[study].models)
        raise MedswayError(f"'{model}' is not in studies.{study}.models; {hint}")
    data = DataFolder(project.root)
    manifest = read_manifest(project.root, Step.of("analyse", study, model))
    for path, recorded in manifest.inputs.items():
        if not (file := project.root / path).is_file() or hash_file(file) != recorded:
            raise MedswayError(f"{path} is not what was analysed: run `dvc repro`")
    return Analysis(data, manifest, stored_frame(data, study, model))


def _archive(project: Project, scratch: str, path: str) -> Evidence:
    return intact_evidence(archive_file(project, path), Path(mkdtemp(dir=scratch)), path)


def _archived_analysis(evidence: Evidence, study: str, model: str) -> Analysis:
    if study not in evidence.models:
        raise MedswayError(f"there is no study '{study}'; {nearest(study, evidence.models)}")
    if model not in evidence.models[study]:
        hint = nearest(model, evidence.models[study])
        raise MedswayError(f"{study} has no such model: set baseline_model; {hint}")
    manifest = evidence.manifests[Step.of("analyse", study, model)]
    return Analysis(evidence.data, manifest, todays_frame(evidence, study, model))


class _Results:
    """Each analysis and each archive is read once, however many rules name it."""

    def __init__(self, project: Project, staleness: Callable[[Step], str], scratch: str) -> None:
        self._project, self._staleness = project, cache(staleness)
        self._analysis = cache(partial(_analysis, project))
        self._archive = cache(partial(_archive, project, scratch))
        self._archived_analysis = cache(_archived_analysis)

    def _current(self, rule: Rule, model: str) -> GatedNumber:
        project, step = self._project, Step.of("analyse", rule.study, model)
        analysis, stale = self._analysis(rule.study, model), self._staleness(step)
        try:
            cell = analysis.cell(rule)
        except MedswayError as error:
            note = f" (stale, since {stale})" if stale else ""
            raise MedswayError(f"for {model}, {error}{note}") from None
        alarms = DriftAlarms(project.home, lineage(project.root, step))
        return replace(cell, stale=alarms.of(cell.number) or stale)

    def _archived(self, rule: Rule, path: str) -> GatedNumber:
        evidence, model = self._archive(path), rule.baseline_model or rule.model
        try:
            cell = self._archived_analysis(evidence, rule.study, model).cell(rule)
        except MedswayError as error:
            raise MedswayError(f"for {model} in {path}, {error}") from None
        is_stored = any(number.id == cell.number.id for number in evidence.numbers)
        return replace(cell, archive=path, is_stored=is_stored)

    def cells(self, rule: Rule) -> list[GatedNumber]:
        ours = self._current(rule, rule.model)
        if rule.archive:
            return [ours, self._archived(rule, rule.archive)]
        return [ours, self._current(rule, rule.baseline)] if rule.baseline else [ours]


def _rulings(project: Project, staleness: Callable[[Step], str], now: datetime) -> list[Ruling]:
    settings, found = project.params.gate, []
    if not (settings.rules or project.params.decision):
        raise MedswayError(
            "params.yaml has no gate.rules and no decision, and an empty gate passes nothing"
        )
    with TemporaryDirectory() as scratch:
        results = _Results(project, staleness, scratch)
        for place, rule in enumerate(settings.rules, 1):
            try:
                found.append(apply(rule, results.cells(rule), settings, now))
            except MedswayError as error:
                raise MedswayError(f"params.yaml: gate, rule {place}: {error}") from None
    return found


def _decision(project: Project, staleness: Callable[[Step], str]) -> DecisionRuling | None:
    if not (settings := project.params.decision):
        return None
    with naming_the_decision():
        if settings.archive:
            archive_file(project, settings.archive)
        return stored_decision(project, settings, staleness(Step("compare")))


def rulings(project: Project) -> tuple[list[Ruling], DecisionRuling | None, list[Check]]:
    """As of now, with the checks that were made of the names that can move.

    The rules are first applied to what is stored, so that a faulty rule or a stale result costs
    no call.
    """
    now, checks = datetime.now(UTC), Checks(project)
    stored = _rulings(project, partial(_staleness, project), now)
    decided = _decision(project, partial(_staleness, project))
    cells = [cell for ruling in stored for cell in ruling.cells]
    doubts = checks.doubts([*cells, *(decided.cells if decided else ())])

    def checked(ruling: Ruling) -> Ruling:
        cells = [replace(cell, doubt=doubts.get(cell.step, "")) for cell in ruling.cells]
        return apply(ruling.rule, cells, project.params.gate, now)

    decided = decided and decided.under(project.params.gate, now, doubts)
    return list(map(checked, stored)), decided, checks.made


def report_cards(project: Project) -> list[Card]:
    """The report's verdict on each model that a rule judges, over all of its studies."""
    data, judged = DataFolder(project.root), {rule.model for rule in project.params.gate.rules}
    steps = [Step.of("analyse", *pair) for pair in project.params.pairs() if pair[1] in judged]
    done = [step for step in steps if (project.root / step.manifest).is_file()]
    numbers = [number for step in done for number in data.records(step, "numbers", Number)]
    return summarise(numbers, {step.study: stored_study(data, step.study) for step in done}).cards


def rulings_when_compared(project: Project) -> tuple[list[Ruling], DecisionRuling | None]:
    """As of the time when the tables were made. It contacts nothing."""
    made = datetime.fromisoformat(read_manifest(project.root, Step("compare")).finished)
    decided = _decision(project, lambda _: "")
    decided = decided and decided.under(project.params.gate, made, {})
    return _rulings(project, lambda _: "", made), decided
