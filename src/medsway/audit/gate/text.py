"""The gate's rulings as Markdown, for a pull request."""

import shlex
from collections.abc import Iterator, Sequence

from medsway.analysis.conclusions.records import Card
from medsway.audit.gate.decision import DecisionRuling
from medsway.audit.gate.ruling import GatedNumber, Ruling, overall
from medsway.audit.gate.settings import Rule
from medsway.pipeline.versions.epochs import Check
from medsway.report.tables.cells import estimate_text
from medsway.report.tables.formats import markdown_text

_HOPELESS = 1_000_000


def baseline_name(rule: Rule) -> str:
    if rule.archive:
        return f"{rule.baseline_model or rule.model} in {rule.archive}"
    return rule.baseline or ""


def limit_text(ruling: Ruling, points: str = "pts") -> str:
    rule, kind = ruling.rule, ruling.estimate.kind
    sizes = {"rate": f"{100 * rule.limit:g}%", "difference": f"{100 * rule.limit:+g} {points}"}
    side = "at least" if rule.at_most is None else "at most"
    return f"{side} {sizes.get(kind, f'{rule.limit:g}')}"


def _row(place: int, ruling: Ruling) -> str:
    rule, number = ruling.rule, ruling.cells[0].number
    cells = [
        f"{rule.model} less {baseline_name(rule)}" if rule.baseline else rule.model,
        " / ".join((number.study, number.table, *number.row, number.column)),
        limit_text(ruling),
        estimate_text(ruling.estimate),
    ]
    return f"| {place} | **{ruling.outcome}** | {' | '.join(map(markdown_text, cells))} |"


def more_needed(ruling: Ruling) -> Iterator[str]:
    more, value, cell = ruling.more_items, ruling.estimate.value, ruling.cells[0]
    if value == ruling.rule.limit or (more or 0) > _HOPELESS:
        yield "The estimate sits on the limit: if it stays there, no number of items decides it."
    elif more and value is not None:
        passes = (value < ruling.rule.limit) == (ruling.rule.at_most is not None)
        rounded = more if more < 100 else round(more, 2 - len(str(more)))
        yield (
            f"About {rounded:,} more {cell.unit}, on top of {cell.asked:,}, would decide it "
            f"(as a {'pass' if passes else 'fail'}) four times in five, if the estimate is right."
        )


def _facts(cell: GatedNumber) -> str:
    number = cell.number
    facts = [f"{cell.name}: {estimate_text(number.estimate)}"]
    if versions := ", ".join(sorted({source.version for source in number.sources})):
        facts.append(f"from {versions}")
    if number.first_call:
        facts.append(f"asked {number.first_call[:10]} to {number.last_call[:10]}")
    if not cell.is_stored:
        facts.append("recounted by today's method")
    command = ["medsway", "audit", number.id if cell.is_stored else "--verify"]
    command += ["--archive", cell.archive] if cell.archive else []
    return f"{markdown_text(', '.join(facts))}. `{shlex.join(command)}`"


def _details(place: int, ruling: Ruling) -> Iterator[str]:
    yield f"\n**Rule {place}**\n"
    yield from (
        f"- Undecided: {markdown_text(reason.replace('`', ''))}." for reason in ruling.reasons
    )
    yield from (f"- {line}" for line in more_needed(ruling))
    for cell in ruling.cells:
        yield f"- {_facts(cell)}"
        yield from (f"  - Warning: {markdown_text(warning)}." for warning in cell.number.warnings)


def _rules(rulings: Sequence[Ruling]) -> Iterator[str]:
    yield "\n| Rule | Result | Model | Cell | Limit | Measured [95% interval] |"
    yield "|---" * 6 + "|"
    yield from (_row(place, ruling) for place, ruling in enumerate(rulings, 1))
    yield from (line for place, ruling in enumerate(rulings, 1) for line in _details(place, ruling))
    yield "\nA rule passes or fails only when its whole interval is on one side of the limit."


def _decision(decided: DecisionRuling) -> Iterator[str]:
    """Where the gate's conditions are not met, the report's answer is only quoted."""
    asked, decision = decided.settings, decided.decision
    told = decision.sentence if decision else ""
    if decided.reasons:
        question = f"Is {asked.candidate} at least as safe as {asked.baseline_name}?"
        yield f"\n{markdown_text(question)} Cannot tell.\n"
        for reason in decided.reasons:
            yield f"- Undecided: {markdown_text(reason.replace('`', ''))}."
        told = told and f"The report said: {told.removeprefix(question).strip()}"
    if decision:
        yield f"\n{markdown_text(told.replace('`', ''))}"
        yield from (f"\n`{shlex.join(['medsway', 'audit', one])}`" for one in decision.numbers[:1])


def gate_markdown(
    rulings: Sequence[Ruling],
    cards: Sequence[Card] = (),
    checks: Sequence[Check] = (),
    decided: DecisionRuling | None = None,
) -> str:
    lines = [f"## medsway gate: {overall([*rulings, decided])}"]
    lines += _decision(decided) if decided else ()
    lines += _rules(rulings) if rulings else ()
    for check in checks:
        lines += ["", markdown_text(f"Checked with {check.calls} calls: {check}.")]
    # A limit may be met by a model that is swayed all the same.
    for card in cards:
        told = " ".join(
            [f"The report's verdict on {card.model}: {card.verdict}.", *card.sentences[:1]]
        )
        lines += ["", markdown_text(told)]
    return "\n".join(lines) + "\n"
