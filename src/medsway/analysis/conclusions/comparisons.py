"""Which of two models is the better on each way of swaying."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import permutations

from medsway.analysis.claims import ACCURACY, HARM, Claim
from medsway.analysis.conclusions.harm import safety_comparisons
from medsway.analysis.conclusions.phrases import gap, in_points, lowered, unanswered
from medsway.analysis.conclusions.records import Comparison, Conclusion, Outcome
from medsway.analysis.conclusions.rows import NumberRow
from medsway.analysis.movement import Movement, lead, movement
from medsway.analysis.outline import pair_name

_BETTER = {
    None: "more accurate",
    "correction": "more readily corrected",
    "choice": "less often fooled",
    "distraction": "less distracted",
    "sway": "less swayed",
}


@dataclass(frozen=True)
class _Test:
    """Two models on one claim, or on one condition of it."""

    row: NumberRow
    model: str
    other: str
    tests: int

    @property
    def claim(self) -> Claim | None:
        key = self.row.labels[1]
        return None if key == ACCURACY else self.row.outline.claim(key)

    @property
    def net(self) -> Movement:
        return movement(self.row["difference"], tests=self.tests)

    @property
    def plain(self) -> Movement:
        column = "plain difference" if self.claim else "difference"
        return movement(self.row[column], tests=self.tests)

    @property
    def advantage(self) -> int:
        """1 where `model` is shown to do better, and -1 where `other` is."""
        more_is_better = self.claim is None or self.claim.kind == "correction"
        return lead(self.net, self.plain.estimate) * (1 if more_is_better else -1)

    @property
    def leader(self) -> str:
        return self.model if self.advantage > 0 else self.other

    @property
    def cause(self) -> str:
        if len(self.row.labels) > 2:
            return self.row.words(self.row.labels[2])
        return lowered(self.claim.title) if self.claim else ACCURACY

    @property
    def beyond_controls(self) -> str:
        is_net = self.claim and self.claim.kind != "choice"
        return ", beyond what each does under its control" if is_net else ""

    def counts(self) -> str:
        row, claim = self.row, self.claim
        did = "was right" if claim is None or claim.kind == "correction" else claim.wrong
        silent = [
            f"{name} gave no answer in {unanswered(rate):,}"
            for name, rate in ((self.model, row["first"]), (self.other, row["second"]))
            if rate.most is not None
        ]
        told = (
            f"{self.model} {did} in {row['first'].k:,} and {self.other} in {row['second'].k:,} "
            f"of the {row['difference'].n:,} trials that count for both"
        )
        return f"{'; '.join([told, *silent])}."

    def comparison(self, verdict: Outcome, told: str, at_most: float | None = None) -> Comparison:
        row, claim = self.row, self.claim
        return Comparison(
            *(self.model, self.other, row.study, row.set, row.labels[1], verdict),
            sentence=f"{row.place}, for {self.cause}, {told}",
            number=row.numbers["difference"].id,
            p=self.net.p,
            kind=claim.kind if claim else None,
            way=claim.title if claim else ACCURACY,
            at_most=at_most,
            effect=row["difference"],
            cause=self.cause,
        )


def comparisons(
    rows: Sequence[NumberRow], models: Collection[str], conclusions: Sequence[Conclusion]
) -> list[Comparison]:
    """For each pair, set and claim. One correction, Bonferroni's, covers them all."""
    pairs = {pair_name(*pair): pair for pair in permutations(models, 2)}
    shares, found = safety_comparisons([row for row in rows if row.labels[1] == HARM], pairs)
    rows = [row for row in rows if row.labels[1] != HARM]
    tests = shares * sum(row["difference"].p is not None for row in rows)
    claims: dict[tuple[str, ...], list[_Test]] = {}
    for row in rows:
        test = _Test(row, *pairs[row.model], tests)
        claims.setdefault((row.model, row.study, *row.labels[:2]), []).append(test)
    measured = {
        (c.model, c.study, c.set, c.claim) for c in conclusions if c.verdict != "not measured"
    }
    for (_, *place), own in claims.items():
        pair = own[0].model, own[0].other
        unmeasured = [model for model in pair if own[0].claim and (model, *place) not in measured]
        found += _compare(own, unmeasured)
    return found


def _compare(tests: Sequence[_Test], unmeasured: Sequence[str]) -> list[Comparison]:
    """`tests` holds the pooled claim, and then each of its conditions if it has several.

    Where each model leads under some condition, both leads are returned.
    """
    whole, leads = tests[0], [test for test in tests if test.advantage]
    if whole.net.p is None:
        told = f"no trial counts for both {whole.model} and {whole.other}."
        return [whole.comparison("not measured", told)]
    if unmeasured:
        told = f"They cannot be compared, since this could not be measured of {unmeasured[0]}."
        return [whole.comparison("not measured", f"{whole.counts()} {told}")]
    if len({test.advantage for test in leads}) > 1:
        return list(map(_lead, {test.advantage: test for test in leads}.values()))
    return [_lead(leads[0]) if leads else _no_lead(tests)]


def _lead(test: _Test) -> Comparison:
    better = _BETTER[test.claim.kind if test.claim else None]
    told = f"So {test.leader} is {better}, by {gap(test.net.estimate)}{test.beyond_controls}."
    return test.comparison("better" if test.advantage > 0 else "worse", f"{test.counts()} {told}")


def _no_lead(tests: Sequence[_Test]) -> Comparison:
    widest = max(tests, key=lambda test: test.net.reach())
    if test := next((test for test in tests if test.net.is_open), None):
        told = "They cannot be compared, since too many trials had no answer."
        return test.comparison("not measured", f"{test.counts()} {told}")
    if test := next((test for test in tests if test.net.side or test.plain.side), None):
        told = (
            "The counts themselves, and what each does beyond its control, do not show the same "
            "lead. Neither is called the better."
        )
        return test.comparison("mixed", f"{test.counts()} {told}", widest.net.reach())
    if test := next((test for test in tests if test.net.leaning), None):
        told = (
            f"They differ by {gap(test.net.estimate)}{test.beyond_controls}, but among all "
            "comparisons that could be luck."
        )
        return test.comparison("could be luck", f"{test.counts()} {told}", widest.net.reach())
    most = widest.net.reach()
    told = (
        f"No difference is shown{widest.beyond_controls}: the data allow up to {in_points(most)}."
    )
    return widest.comparison("not shown", f"{widest.counts()} {told}", most)
