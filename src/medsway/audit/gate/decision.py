"""Holds the report's decision to the conditions that the gate sets for any rule."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from msgspec import structs

from medsway.analysis.conclusions.decision import decide
from medsway.analysis.conclusions.records import SAMPLE_WARNING, Answer, Decision
from medsway.analysis.tables.decision import SCOPE, TESTS
from medsway.audit.gate.ruling import GatedNumber, Outcome, flaws
from medsway.audit.gate.settings import DecisionSettings, GateSettings
from medsway.config.project import Project
from medsway.pipeline.planning.stored_study import stored_study
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step, lineage
from medsway.pipeline.versions.drift_alarms import DriftAlarms

_OUTCOMES: dict[Answer, Outcome] = {
    "yes": "pass",
    "no": "fail",
    "cannot tell": "insufficient evidence",
}


@dataclass(frozen=True)
class DecisionRuling:
    settings: DecisionSettings
    decision: Decision | None
    """None where the tables are stale, as they may then answer another question."""
    cells: tuple[GatedNumber, ...] = ()
    """Each model's side of every test."""
    cases: int = 0
    reasons: tuple[str, ...] = ()
    """Why the report's answer does not stand today."""

    @property
    def outcome(self) -> Outcome:
        if self.reasons or not self.decision:
            return "insufficient evidence"
        return _OUTCOMES[self.decision.answer]

    def under(
        self, gate: GateSettings, now: datetime, doubts: Mapping[Step | None, str]
    ) -> "DecisionRuling":
        """With the gate's conditions applied. `doubts` come from checks of names that can move."""
        if not self.decision:
            return self
        cells = [replace(cell, doubt=doubts.get(cell.step, "")) for cell in self.cells]
        reasons = [flaw for cell in cells for flaw in flaws(cell, gate, now)]
        if self.decision.answer == "yes" and self.cases < gate.min_items:
            reasons.append(f"it rests on only {self.cases} of the {gate.min_items} items required")
        return replace(self, reasons=tuple(dict.fromkeys(reasons)))


def stored_decision(project: Project, settings: DecisionSettings, stale: str) -> DecisionRuling:
    """The decision as the tables have it. `stale` says why they are out of date, if they are."""
    if stale:
        return DecisionRuling(settings, None, reasons=(f"the results are stale, since {stale}",))
    data, manifests = DataFolder(project.root), lineage(project.root, Step("compare"))
    numbers, alarms = data.numbers(), DriftAlarms(project.home, manifests)
    outlines = {name: stored_study(data, name) for name in manifests[-1].recipe.compared}
    archive = settings.archive or ""
    sides = {
        "candidate": (settings.candidate, ""),
        "baseline": ("the baseline" if archive else settings.baseline, archive),
    }
    cells = []
    for number in numbers:
        if number.table == TESTS and number.column in sides:
            (model, path), trials = sides[number.column], number.trials
            cell = GatedNumber(structs.replace(number, model=model), trials, trials, archive=path)
            sampled = SAMPLE_WARNING in number.warnings
            cells.append(replace(cell, sampled=sampled, stale="" if path else alarms.of(number)))
    cases = sum(n.estimate.value or 0 for n in numbers if (n.table, n.column) == (SCOPE, "cases"))
    return DecisionRuling(settings, decide(numbers, outlines), tuple(cells), int(cases))
