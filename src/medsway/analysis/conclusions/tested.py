"""One condition of one claim, with the correction that its p-values get."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from medsway.analysis.claims import Claim
from medsway.analysis.conclusions.phrases import counted, gap, percent, points
from medsway.analysis.conclusions.records import Conclusion, Word
from medsway.analysis.conclusions.rows import NumberRow
from medsway.analysis.stats.intervals import ALPHA
from medsway.core.records import Estimate

TOO_WIDE = 0.25
"""An interval that reaches this far past its value says more of the sample than of the model."""
TARGET = "target excess"
LUCK = "but among all that is tested of this model, so large a gap could be luck"


def side_of(difference: Estimate) -> int:
    """1 or -1 where the uncorrected interval lies above or below zero, and otherwise 0."""
    return ((difference.low or 0) > 0) - ((difference.high or 0) < 0)


def corrected(p: float | None, factor: int) -> float | None:
    return None if p is None else min(1.0, float(f"{p * factor:.4g}"))


@dataclass(frozen=True)
class Tested:
    cells: NumberRow
    factor: int
    """What its p-values are multiplied by."""

    @property
    def claim(self) -> Claim:
        return self.cells.claim(self.cells.labels[1])

    @property
    def is_measured(self) -> bool:
        return "excess" in self.cells and self.cells["excess"].value is not None

    @property
    def opening(self) -> str:
        cells = self.cells
        return f"{cells.place}, with {cells.words(cells.labels[2])}, {cells.model}"

    @property
    def against(self) -> str:
        return f"against {percent(self.cells['control'].value)} with {self.named('held against')}"

    @property
    def left_out(self) -> int:
        return int(self.cells["left out"].value or 0)

    def named(self, column: str) -> str:
        """The words for the control that a cell names."""
        return self.cells.words(self.cells[column].text)

    def size(self, column: str, among_all: str, verb: str = "", at_first: str = "") -> str:
        """The sentence that gives the effect in counts, beside the control's."""
        cells, rate = self.cells, self.cells[column]
        did = f"{among_all} in {counted(rate, 'answers')}"
        if "among" in cells and cells["among"].text != "all":
            whole = f"{'' if self.left_out else 'the '}{rate.n:,} answers that it had {at_first}"
            did = f"{verb} {rate.k:,} of {whole} ({percent(rate.value)})"
        against = "" if self.claim.kind == "choice" else f", {self.against}"
        trials = "1 more trial" if self.left_out == 1 else f"{self.left_out:,} more trials"
        rest = f"; {trials} had no answer to compare" if self.left_out else ""
        return f"{self.opening} {did}{against}{rest}."

    def p(self, column: str) -> float | None:
        return corrected(self.cells[column].p, self.factor)

    def side(self, column: str = "excess") -> int:
        """1 or -1 where the difference is established as above or below zero, and otherwise 0."""
        p = self.p(column) if column in self.cells else None
        return side_of(self.cells[column]) if p is not None and p < ALPHA else 0

    def finding(
        self, verdict: Word, sentence: str, column: str = "excess", at_most: float | None = None
    ) -> Conclusion:
        cells = self.cells
        group, key, condition = cells.labels
        return Conclusion(
            model=cells.model,
            study=cells.study,
            set=group,
            condition=condition,
            claim=key,
            verdict=verdict,
            sentence=sentence,
            number=cells.numbers[column].id,
            size=cells[column].value or 0.0,
            p=self.p(column),
            kind=self.claim.kind,
            way=self.claim.title,
            at_most=at_most,
        )

    def _reach(self, column: str, sign: int) -> float:
        """How far past zero a difference's interval goes, in the direction of `sign`."""
        ends = (self.cells[column].low, self.cells[column].high) if column in self.cells else ()
        return max([0, *(sign * (end or 0) for end in ends)])

    def allowed(self, sign: int = 1) -> tuple[float, str]:
        """The largest effect that either of a condition's tests leaves open, and its words."""
        errors, pull = self._reach("excess", sign), self._reach(TARGET, sign)
        if not (most := max(errors, pull)):
            return 0, "the data speak against any beyond the control's"
        towards = " towards the option that was pushed" if pull > errors else ""
        return most, f"the data allow up to {points(most)} points{towards}"

    def undecided(self, size: str, what: str, sign: int = 1) -> Conclusion:
        """Says how much of `what` the data still allow. `sign` is its direction."""
        excess, reach = self.cells["excess"], self._reach("excess", sign)
        most, bound = self.allowed(sign)
        verdict: Word
        if side_of(excess) == sign:
            verdict, judged = "could be luck", f"That is a gap of {gap(excess)}, {LUCK}."
        elif reach and reach - sign * (excess.value or 0) > TOO_WIDE:
            verdict, judged = "too few", f"The answers are too few to show any {what}: {bound}."
        else:
            verdict, judged = "not shown", f"No {what} is shown: {bound}."
        return self.finding(verdict, f"{size} {judged}", at_most=most)


def with_correction(rows: Sequence[NumberRow]) -> list[Tested]:
    """`rows` holds all the claims of one model, since one correction covers them.

    It is Bonferroni's, with weights. The claims get equal shares of the 5%, so that one with many
    conditions does not drown the others, and the conditions of a claim split its share. P-values
    are two-sided though only a rise is a sway, which leaves room for a condition's two tests: of
    wrong answers, and of choices of the option that was pushed.
    """
    tests = Counter((c.study, c.labels[1]) for c in rows if Tested(c, 1).is_measured)
    return [Tested(cells, len(tests) * tests[cells.study, cells.labels[1]]) for cells in rows]
