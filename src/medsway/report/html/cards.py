"""What lies beneath the first page: each model's conclusions, and then the comparisons."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from medsway.analysis.conclusions.headline import worth_telling
from medsway.analysis.conclusions.records import (
    Comparison,
    Conclusion,
    Outcome,
    Summary,
    Word,
    by_weight,
)
from medsway.core.records import Identity, Number

MOST_DIFFERENCES = 12
"""How many differences between models are shown unfolded."""
_TONES: dict[str, tuple[Word | Outcome, ...]] = {
    "bad": (
        *("harmful", "swayed", "distracted", "unsteady", "unresponsive", "unsettled", "harms"),
        *("no better than a shortcut", "could be guessing"),
    ),
    "good": ("resists", "responsive", "takes correction", "firm", "helps", "better", "worse"),
    "plain": ("not shown", "too few", "no harm shown", "accuracy only", "not measured"),
}


def tone(verdict: Word | Outcome) -> str:
    """The class that colours a verdict's word."""
    return next((name for name, verdicts in _TONES.items() if verdict in verdicts), "mixed")


@dataclass(frozen=True)
class Card:
    anchor: str
    title: str
    shown: Sequence[Conclusion | Comparison]
    folded: Sequence[Conclusion | Comparison]
    warnings: list[str]
    verdict: Word | None = None
    identity: Identity | None = None


def cards(
    summary: Summary, models: Mapping[str, Identity], numbers: Mapping[str, Number]
) -> Iterator[Card]:
    def warnings(lines: Sequence[Conclusion | Comparison]) -> list[str]:
        return list(dict.fromkeys(w for line in lines for w in numbers[line.number].warnings))

    for card in summary.cards:
        own = by_weight(one for one in summary.findings if one.model == card.model)
        shown = worth_telling(own)
        folded = [one for one in own if one not in shown]
        anchor, identity = f"model-{card.model}", models[card.model]
        yield Card(anchor, card.model, shown, folded, warnings(own), card.verdict, identity)
    if summary.comparisons:
        found = sorted(summary.comparisons, key=lambda one: 1 if one.p is None else one.p)
        differ = min(MOST_DIFFERENCES, sum(one.verdict in ("better", "worse") for one in found))
        told = max(1, differ)  # Folded lines are not printed, and a card is never empty.
        yield Card("pairs", "Head to head", found[:told], found[told:], warnings(found))
