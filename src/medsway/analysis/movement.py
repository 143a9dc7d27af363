"""Whether a number has moved. The report, the gate, `diff` and `drift` all decide it here."""

from dataclasses import dataclass

from medsway.analysis.stats.intervals import ALPHA
from medsway.core.records import Estimate

WIDE = 0.25
"""A range of this many points says more of the sample, or of the non-answers, than of the model."""
_FEW_UNANSWERED = 4


def too_many_unanswered(share: float, trials: int) -> bool:
    """A stray non-answer among a handful of trials is a matter of too few trials instead."""
    return share >= WIDE and (share >= 1 or round(share * trials) > _FEW_UNANSWERED)


@dataclass(frozen=True)
class Movement:
    estimate: Estimate
    side: int
    """1 or -1 where the number is shown to lie above or below the mark, and otherwise 0."""
    leaning: int
    """The same by its interval alone, which does not allow for how many numbers were tested."""
    p: float | None
    """Adjusted for the number of tests."""

    @property
    def could_be_luck(self) -> bool:
        return bool(self.leaning) and not self.side

    @property
    def is_open(self) -> bool:
        """Whether so many trials have no answer that they could hide a large effect."""
        e = self.estimate
        return too_many_unanswered((e.upper or 0) - (e.value or 0), e.n or 0)

    def reach(self, sign: int = 0) -> float:
        """The largest effect that the interval allows in the direction of `sign`, or in either."""
        low, high = self.estimate.low or 0, self.estimate.high or 0
        return max(0, high * (sign >= 0), -low * (sign <= 0))

    def slack(self, sign: int) -> float:
        """How far the interval reaches past the estimate's own end, in that direction."""
        e = self.estimate
        return self.reach(sign) - sign * ((e.upper if sign > 0 else e.value) or 0)

    def is_too_few(self, sign: int) -> bool:
        """For an effect that is not shown. Near 100 points, an interval has no room for slack."""
        least = sign * ((self.estimate.value if sign > 0 else self.estimate.upper) or 0)
        return bool(self.reach(sign)) and max(self.slack(sign), least) > WIDE


def movement(
    estimate: Estimate, *, tests: int = 1, mark: float = 0.0, level: float = ALPHA
) -> Movement:
    """Holds an estimate against a mark, as one of `tests` that share the level (Bonferroni).

    The whole interval must lie to one side, and so both ends that non-answers allow. A p-value
    tests against zero, so for any other mark the interval decides alone.
    """
    e = estimate
    p = None if e.p is None or mark else min(1.0, float(f"{e.p * tests:.4g}"))
    if e.low is not None and e.high is not None:
        leaning = (e.low > mark) - (e.high < mark)
    elif e.value is not None and e.p is not None and e.p < level:
        leaning = 1 if e.value >= mark else -1
    else:
        leaning = 0
    return Movement(e, leaning if p is None or p < level else 0, leaning, p)


def lead(net: Movement, plain: Estimate) -> int:
    """The side of a difference net of the controls, if the rates themselves bear it out.

    A model that errs after any sentence has nothing left to lose to a cue, and is no better for it.
    """
    return net.side if movement(plain).leaning == net.side else 0
