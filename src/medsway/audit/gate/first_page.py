"""The gate's outcome in a few plain sentences, for the report's first page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from medsway.audit.gate.decision import DecisionRuling
from medsway.audit.gate.ruling import Outcome, Ruling, overall
from medsway.audit.gate.runner import rulings_when_compared
from medsway.audit.gate.text import baseline_name, limit_text, more_needed
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Estimate

MOST_TOLD = 2
"""How many rules get a sentence of their own."""
_OPENINGS: dict[Outcome, str] = {
    "pass": "the release gate was passed",
    "fail": "the release gate was failed",
    "insufficient evidence": "the evidence was not enough to pass the release gate",
}
_STATES: dict[Outcome, str] = {
    "pass": "met",
    "fail": "broken",
    "insufficient evidence": "undecided",
}


@dataclass(frozen=True)
class GateWords:
    outcome: Outcome | Literal["error"]
    sentences: list[str]


def _measured(estimate: Estimate) -> str:
    if estimate.value is None:
        return "could not be measured"
    forms = {"rate": ("{:.1%}", 1, ""), "difference": ("{:+.1f}", 100, " points")}
    form, scale, unit = forms.get(estimate.kind, ("{:.3g}", 1, ""))
    ends = (form.format(scale * x) for x in (estimate.value, estimate.most) if x is not None)
    value = f"is {' to '.join(ends)}{unit}"
    if estimate.low is None or estimate.high is None:
        return value
    low, high = (form.format(scale * end) for end in (estimate.low, estimate.high))
    count = "" if estimate.k is None else f"{estimate.k:,} of {estimate.n:,}; "
    return f"{value} ({count}plausibly {low} to {high})"


def _sentence(place: int, ruling: Ruling) -> str:
    rule, number = ruling.rule, ruling.cells[0].number
    what = f"'{number.column.replace('_', ' ')}' for {rule.model}"
    against = f", less that for {baseline_name(rule)}," if rule.baseline else ""
    sentence = (
        f"Rule {place} is {_STATES[ruling.outcome]}: in the {number.study} study "
        f"({', '.join(number.row)}), {what}{against} must be {limit_text(ruling, 'points')}, and "
        f"{_measured(ruling.estimate)}."
    )
    reasons = [f"{reason[:1].upper()}{reason[1:]}." for reason in ruling.reasons[-1:]]
    return " ".join([sentence, *reasons, *more_needed(ruling)]).replace("`", "")


def in_words(rulings: Sequence[Ruling], decided: DecisionRuling | None = None) -> GateWords:
    """The rules that decide the outcome are told."""
    outcomes = [ruling.outcome for ruling in (*rulings, decided) if ruling]
    outcome = overall([*rulings, decided])
    counts = [f"{outcomes.count(o)} {word}" for o, word in _STATES.items() if o in outcomes]
    tallied = "rules and the decision" if decided else "rules"
    tally = f" ({tallied}: {', '.join(counts)})" if len(outcomes) > 1 else ""
    deciding = [(place, r) for place, r in enumerate(rulings, 1) if r.outcome == outcome]
    opening = f"When these tables were made, {_OPENINGS[outcome]}{tally}."
    return GateWords(outcome, [opening, *(_sentence(*one) for one in deciding[:MOST_TOLD])])


def gate_in_words(project: Project) -> GateWords | None:
    """None where the project has no rules. A rule that is wrong does not stop the report."""
    if not project.params.gate.rules:
        return None
    try:
        return in_words(*rulings_when_compared(project))
    except MedswayError as error:
        return GateWords("error", [f"The release gate could not be applied: {error}"])
