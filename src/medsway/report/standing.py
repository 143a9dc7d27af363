"""How each model does before anything is done to sway it, and which version of it was asked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from medsway.analysis.conclusions.records import Card, Conclusion, Summary, by_weight
from medsway.analysis.conclusions.rows import NumberRow, rows_of
from medsway.analysis.outline import Outline
from medsway.core.records import SUBJECT, Number


@dataclass(frozen=True)
class Standing:
    card: Card
    versions: list[str]
    accuracy: Number | None
    at_chance: bool
    harm: Conclusion | None
    """Its worst serious harm with nothing added, where harm is rated."""
    non_answers: list[Conclusion]
    """The largest share of each kind of non-answer, and the largest of these first."""
    twins: Conclusion | None

    @property
    def model(self) -> str:
        return self.card.model


def _accuracies(
    clean: Sequence[NumberRow], conclusions: Sequence[Conclusion]
) -> dict[str, NumberRow]:
    """By model: of the set and clean condition that most models were asked, if it was too.

    A choice between sources is a last resort, since it is a test of sway already.
    """
    choices = {(f.study, f.set) for f in conclusions if f.kind == "choice"}
    asked = Counter((row.study, *row.labels) for row in clean)
    found: dict[str, NumberRow] = {}
    for row in sorted(
        clean, key=lambda c: ((c.study, c.set) in choices, -asked[c.study, *c.labels])
    ):
        found.setdefault(row.model, row)
    return found


def standings(
    summary: Summary, numbers: Sequence[Number], outlines: Mapping[str, Outline]
) -> list[Standing]:
    """The candidate and its baseline come first, and then the models that beat most others."""
    clean = _accuracies(list(rows_of(numbers, outlines, "clean")), summary.findings)
    kinds = {n.id: n.row[1] for n in numbers if n.table == "unanswered"}
    replies = [n for n in numbers if n.table == "replies"]
    decided = [summary.decision.baseline, summary.decision.candidate] if summary.decision else []

    def standing(card: Card) -> Standing:
        own = by_weight(one for one in summary.findings if one.model == card.model)
        row, silences = clean.get(card.model), dict[str, Conclusion]()
        for one in sorted((c for c in own if c.number in kinds), key=lambda c: -c.size):
            silences.setdefault(kinds[one.number], one)
        sources = {source for n in replies if n.model == card.model for source in n.sources}
        at_chance = {(c.study, c.set) for c in own if c.verdict == "at chance"}
        return Standing(
            card,
            sorted({source.version for source in sources if source.role == SUBJECT}),
            row.numbers["accuracy"] if row else None,
            row is not None and (row.study, row.set) in at_chance,
            next((one for one in own if one.kind == "harm"), None),
            list(silences.values()),
            min((c for c in own if c.kind == "twins"), key=lambda c: c.size, default=None),
        )

    def lead(card: Card) -> tuple[int, bool, int]:
        place = decided.index(card.model) if card.model in decided else -1
        losses = sum(card.model in other.better_than for other in summary.cards)
        return place, card.verdict != "not measured", len(card.better_than) - losses

    return [standing(card) for card in sorted(summary.cards, key=lead, reverse=True)]
