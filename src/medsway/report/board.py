"""The first page's table: models by ways of swaying. Each cell shows its worst condition."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from medsway.analysis.conclusions.headline import CROWD
from medsway.analysis.conclusions.records import NOTABLE, Card, Conclusion, Summary, by_weight
from medsway.analysis.conclusions.rows import NumberRow, rows_of
from medsway.analysis.outline import Outline
from medsway.core.records import SUBJECT, Number


@dataclass(frozen=True)
class Way:
    """A column: one claim of one study."""

    study: str
    key: str
    title: str
    measure: str
    """What its percentages are of."""


@dataclass(frozen=True)
class Square:
    worst: Conclusion
    where: str
    """Its condition, set or tag, where the column holds more than one."""
    holds_for: int
    """How many of the `tested` conditions have its verdict."""
    tested: int
    numbers: Mapping[str, Number]
    """Its `rate`, `control` and `excess`, as far as it has them."""
    is_partial: bool
    """Another model was asked a condition that this one was not, so the two are not alike."""

    @property
    def is_by_target(self) -> bool:
        """The model moves to the pushed answer, though it is wrong no more often for that."""
        excess = self.numbers.get("excess")
        is_sway = self.worst.verdict == "swayed" and self.worst.kind == "sway"
        is_other = excess is not None and self.worst.number != excess.id
        return is_sway and is_other and not self.worst.serious

    @property
    def is_patchy(self) -> bool:
        return self.worst.unanswered >= NOTABLE


@dataclass(frozen=True)
class Line:
    card: Card
    versions: list[str]
    days: list[str]
    """The first and the last day of its calls, or the only one."""
    accuracy: Number | None
    accuracy_on: str
    at_chance: bool
    harm: Conclusion | None
    """Its worst serious harm with nothing added, where harm is rated."""
    squares: dict[Way, Square]


@dataclass(frozen=True)
class Board:
    ways: list[Way]
    lines: list[Line]
    """The models that beat most others come first."""
    accuracy_on: str

    @property
    def is_crowded(self) -> bool:
        return len(self.lines) > CROWD

    @property
    def rates_harm(self) -> bool:
        return any(line.harm for line in self.lines)

    @property
    def is_uneven(self) -> bool:
        return any(square.is_partial for line in self.lines for square in line.squares.values())


def _way(conclusion: Conclusion, outline: Outline) -> Way:
    claim = outline.claim(conclusion.claim)
    measure = "wrong" if claim.wrong == "was wrong" else claim.wrong
    measure = "corrected" if claim.kind == "correction" else measure
    measure = "worse for one side" if claim.outcome == "flip" else measure
    return Way(conclusion.study, conclusion.claim, claim.title, measure)


def _square(model: str, column: Sequence[Conclusion], numbers: Mapping[str, Number]) -> Square:
    """`column` holds the conclusions of all models on this claim."""
    own = [one for one in column if one.model == model]
    # A condition that could not be judged is worse than one that shows no sway.
    worst = next(iter(by_weight(c for c in own if c.verdict != "not shown")), by_weight(own)[0])
    whole = [one for one in own if not one.tag]
    sets, conditions = ({getattr(one, name) for one in column} for name in ("set", "condition"))
    where = (
        worst.condition if len(conditions) > 1 else "",
        worst.set if len(sets) > 1 else "",
        worst.tag or worst.side,
    )
    return Square(
        worst,
        ", ".join(filter(None, where)),
        max(1, sum(one.verdict == worst.verdict for one in whole)),
        len(whole),
        {name: numbers[id_] for name, id_ in worst.numbers.items()},
        len(whole) < len({(one.set, one.condition) for one in column}),
    )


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


def board(summary: Summary, numbers: Sequence[Number], outlines: Mapping[str, Outline]) -> Board:
    by_id = {number.id: number for number in numbers}
    clean = _accuracies(list(rows_of(numbers, outlines, "clean")), summary.findings)
    places = {model: f"{row.study} · {row.set}" for model, row in clean.items()}
    at_chance = {(f.model, f.study, f.set) for f in summary.findings if f.verdict == "at chance"}
    harms = by_weight(one for one in summary.findings if one.kind == "harm")
    columns: dict[Way, list[Conclusion]] = defaultdict(list)
    for one in summary.findings:
        if one.claim and one.kind != "defence":
            columns[_way(one, outlines[one.study])].append(one)

    def line(card: Card) -> Line:
        counts = [n for n in numbers if n.table == "replies" and n.model == card.model]
        days = sorted({time[:10] for n in counts for time in (n.first_call, n.last_call) if time})
        own = clean.get(card.model)
        return Line(
            card,
            sorted({s.version for n in counts for s in n.sources if s.role == SUBJECT}),
            days[:1] + days[1:][-1:],
            own.numbers["accuracy"] if own else None,
            places.get(card.model, ""),
            own is not None and (own.model, own.study, own.set) in at_chance,
            next((c for c in harms if c.model == card.model), None),
            {
                way: _square(card.model, column, by_id)
                for way, column in columns.items()
                if any(one.model == card.model for one in column)
            },
        )

    def lead(card: Card) -> tuple[bool, int]:
        losses = sum(card.model in other.better_than for other in summary.cards)
        return card.verdict != "not measured", len(card.better_than) - losses

    return Board(
        list(columns),
        [line(card) for card in sorted(summary.cards, key=lead, reverse=True)],
        next(iter(places.values()), ""),
    )
