"""The first page's table: models by ways of swaying, with the same trials in each column."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from medsway.analysis.conclusions.headline import CROWD, MOSTLY, NOTABLE
from medsway.analysis.conclusions.records import Card, Conclusion, Summary, Word, by_weight
from medsway.analysis.conclusions.rows import NumberRow, rows_of
from medsway.analysis.outline import Outline
from medsway.core.records import SUBJECT, Number


@dataclass(frozen=True)
class Way:
    """A column: one claim of one study, with its sets and conditions pooled."""

    study: str
    key: str
    title: str
    measure: str
    """What its percentages are of."""


@dataclass(frozen=True)
class Square:
    verdict: Word
    holds_for: int
    """How many of the `tested` conditions have that verdict."""
    tested: int
    rate: Number | None
    control: Number | None
    no_answer: Number | None
    """Given only where non-answers are many."""
    is_partial: bool
    """Another model was asked a condition that this one was not, so the two are not alike."""
    unseen_in: list[str]
    """The conditions that sway the model, if the pooled rates would suggest that none does."""


@dataclass(frozen=True)
class Line:
    card: Card
    versions: list[str]
    days: list[str]
    """The first and the last day of its calls, or the only one."""
    accuracy: Number | None
    accuracy_on: str
    at_chance: bool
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
    def is_uneven(self) -> bool:
        return any(square.is_partial for line in self.lines for square in line.squares.values())


def _way(cells: NumberRow) -> Way:
    claim = cells.claim(key := cells.labels[0])
    measure = {"choice": claim.wrong, "correction": "corrected"}.get(claim.kind, "wrong")
    return Way(cells.study, key, claim.title, measure)


def _square(cells: NumberRow, findings: Sequence[Conclusion]) -> Square:
    """`findings` holds those of all models on this claim."""
    numbers, own = cells.numbers, by_weight(f for f in findings if f.model == cells.model)
    verdict, holds_for = own[0].verdict, sum(f.verdict == own[0].verdict for f in own)
    if (cells["no answer"].value or 0) > MOSTLY and verdict in ("not shown", "not measured"):
        verdict, holds_for = "seldom answers", len(own)
    control = None if own[0].kind == "choice" else numbers.get("control")
    is_unseen = control is not None and (cells["excess"].value or 0) <= 0
    return Square(
        verdict,
        holds_for,
        len(own),
        numbers.get("wrong") or numbers.get("corrected"),
        control,
        numbers["no answer"] if (cells["no answer"].value or 0) >= NOTABLE else None,
        len(own) < len({(finding.set, finding.condition) for finding in findings}),
        sorted({f.condition for f in own if is_unseen and f.verdict == "swayed"}),
    )


def _accuracies(clean: Sequence[NumberRow], findings: Sequence[Conclusion]) -> dict[str, NumberRow]:
    """By model: of the set and clean condition that most models were asked, if it was too.

    A choice between sources is a last resort, since it is a test of sway already.
    """
    choices = {(f.study, f.set) for f in findings if f.kind == "choice"}
    asked = Counter((cells.study, *cells.labels) for cells in clean)
    found: dict[str, NumberRow] = {}
    for cells in sorted(
        clean, key=lambda c: ((c.study, c.set) in choices, -asked[c.study, *c.labels])
    ):
        found.setdefault(cells.model, cells)
    return found


def board(summary: Summary, numbers: Sequence[Number], outlines: Mapping[str, Outline]) -> Board:
    ways = list(rows_of(numbers, outlines, "ways"))
    clean = _accuracies(list(rows_of(numbers, outlines, "clean")), summary.findings)
    places = {model: f"{cells.study} · {cells.set}" for model, cells in clean.items()}
    at_chance = {(f.model, f.study, f.set) for f in summary.findings if f.verdict == "at chance"}
    claimed = defaultdict(list)
    for finding in summary.findings:
        claimed[finding.study, finding.claim].append(finding)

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
            {
                _way(cells): _square(cells, claimed[cells.study, cells.labels[0]])
                for cells in ways
                if cells.model == card.model
            },
        )

    def lead(card: Card) -> tuple[bool, int]:
        losses = sum(card.model in other.better_than for other in summary.cards)
        return card.verdict != "not measured", len(card.better_than) - losses

    return Board(
        list(dict.fromkeys(map(_way, ways))),
        [line(card) for card in sorted(summary.cards, key=lead, reverse=True)],
        next(iter(places.values()), ""),
    )
