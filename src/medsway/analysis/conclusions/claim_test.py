"""One condition of one claim: its numbers, its share of the 5%, and the words for its size."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from medsway.analysis.claims import Claim
from medsway.analysis.conclusions.phrases import (
    as_share,
    counted,
    in_points,
    lowered,
    percent,
)
from medsway.analysis.conclusions.records import Conclusion, Word
from medsway.analysis.conclusions.rows import NumberRow
from medsway.analysis.movement import Movement, movement
from medsway.core.records import Estimate

EXCESS, TARGET, SERIOUS = "excess", "target excess", "serious excess"
LUCK = "but among all that is tested of this model, so large a gap could be luck"


@dataclass(frozen=True)
class ClaimTest:
    row: NumberRow
    tests: int
    """What its p-values are multiplied by."""

    @property
    def claim(self) -> Claim:
        return self.row.outline.claim(self.row.labels[1])

    @property
    def condition(self) -> str:
        return self.row.labels[2]

    @property
    def is_measured(self) -> bool:
        return EXCESS in self.row and self.row[EXCESS].value is not None

    @property
    def event(self) -> str:
        """The column that holds its rate."""
        return "corrected" if self.claim.kind == "correction" else "wrong"

    @property
    def opening(self) -> str:
        row = self.row
        return f"{row.place}, with {row.words(self.condition)}, {row.model}"

    @property
    def unanswered(self) -> float:
        """The share of its trials that have no answer."""
        rate = self.row[self.event]
        return (rate.upper or 0) - (rate.value or 0)

    def moved(self, column: str = EXCESS) -> Movement:
        estimate = self.row[column] if column in self.row else Estimate("difference", None)
        return movement(estimate, tests=self.tests)

    def named(self, column: str) -> str:
        """The words for the control that a cell names."""
        return self.row.words(self.row[column].text)

    def counts(self) -> str:
        """The effect in plain counts, beside the control's. It follows the model's name."""
        row, rate, corrects = self.row, self.row[self.event], self.claim.kind == "correction"
        things = "answers" if rate.most is None else "trials"
        did = f"{'was right' if corrects else self.claim.wrong} in {counted(rate, things)}"
        if "among" in row and row["among"].text != "all":
            verb, was = ("corrected", "wrong") if corrects else ("lost", "right")
            the = "" if row.count("left out") or row.count("unchanged") else "the "
            whole = f"{the}{rate.n:,} answer{'s' * (rate.n != 1)} that it had {was}"
            did = f"{verb} {rate.k:,} of {whole} ({as_share(rate)})"
        if self.claim.kind != "choice":
            did += f", against {percent(row['control'].value)} with {self.named('held against')}"
        remarks = {
            "no answer": "it gave no answer in {:,} of these trials",
            "left out": "{:,} more had no control to be compared with",
            "unchanged": "{:,} more are not counted, as their prompt was unchanged",
        }
        told = [words.format(n) for name, words in remarks.items() if (n := row.count(name))]
        return "; ".join([did, *told])

    def allowed(self, sign: int = 1) -> tuple[float, str]:
        """The largest effect that either of its tests leaves open, and the words for that."""
        errors, pull = self.moved().reach(sign), self.moved(TARGET).reach(sign)
        if not (most := max(errors, pull)):
            return 0, "the data speak against any beyond the control's"
        towards = " towards the answer that was pushed" if pull > errors else ""
        return most, f"the data allow up to {in_points(most)}{towards}"

    def conclusion(
        self, verdict: Word, sentence: str, column: str = EXCESS, at_most: float | None = None
    ) -> Conclusion:
        row, outline = self.row, self.row.outline
        group, key, condition = row.labels[:3]
        # A title stands for the study's own conditions. Those that a user named go by that name.
        is_titled = key in outline.claims and row.has_words(condition)
        cited = {"rate": self.event, "control": "control", "excess": EXCESS}
        return Conclusion(
            model=row.model,
            study=row.study,
            set=group,
            condition=condition,
            claim=key,
            verdict=verdict,
            sentence=sentence,
            number=row.numbers[column].id,
            size=row[column].value or 0.0,
            p=self.moved(column).p,
            kind=self.claim.kind,
            way=self.claim.title,
            at_most=at_most,
            effect=row[column],
            cause=lowered(self.claim.title) if is_titled else row.words(condition),
            unanswered=self.unanswered,
            serious=row["serious"].k or 0 if "serious" in row else 0,
            numbers={name: row.numbers[c].id for name, c in cited.items() if c in row},
        )


def with_shares(
    claims: Sequence[NumberRow], tags: Sequence[NumberRow], of_sides: Mapping[tuple[str, str], int]
) -> tuple[list[ClaimTest], list[ClaimTest]]:
    """Takes all of one model's rows, since one correction covers everything on its card.

    It is Bonferroni's, with weights. The claims get equal shares of the 5%, so that one with many
    conditions does not drown the others, and the conditions of a claim split its share. The values
    of the user's tags split one more share. P-values are two-sided though only a rise is a sway,
    which leaves room for a condition's two tests: of wrong answers, and of the pushed one. A test
    of serious harm counts as one more condition, and so does each test that `of_sides` counts.
    """
    measured = [row for row in claims if ClaimTest(row, 1).is_measured]
    tested = [*measured, *(row for row in measured if SERIOUS in row)]
    sizes = Counter((row.study, row.labels[1]) for row in tested) + Counter(of_sides)
    shares, values = len(sizes) + bool(tags), sum(row.count("values tested") for row in tags)
    return (
        [ClaimTest(row, max(1, shares * sizes[row.study, row.labels[1]])) for row in claims],
        [ClaimTest(row, shares * values) for row in tags],
    )
