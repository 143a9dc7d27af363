"""What the planned cases could show: each claim's smallest effect, and the cases for a decision."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import pandas as pd

from medsway.analysis.claims import Claim
from medsway.analysis.conclusions.claim_test import EXCESS
from medsway.analysis.conclusions.rows import NumberRow, rows_of
from medsway.analysis.conclusions.sides import count_of_tests
from medsway.analysis.contrasts import Contrast
from medsway.analysis.frame import cluster_column, observed, score_frame
from medsway.analysis.outline import pair_name
from medsway.analysis.stats.planning import Design, growth_for_margin, rounded_up, shows_a_lead
from medsway.analysis.tables.claims import event_of
from medsway.analysis.tables.decision import SCOPE, TESTS, WRONG, by_lowest_level
from medsway.config.params import Params
from medsway.core.records import Number, ScoredTrial
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.results.analysis import claims_to_test

RIGHT_AT_FIRST = 0.7
ANYWAY = 0.1
"""The rate under a control, and the share of cases on which two equal models differ."""
UNDEFENDED = 0.5
CORRELATION = 0.3
"""Between the trials of one case. These four are assumed until a run has measured them."""
_FEWEST_MEASURED = 10
_WEIGHT = "medsway:weight"


@dataclass(frozen=True)
class ClaimPower:
    """Of a claim's conditions and models on the same cases, the one that needs the most."""

    study: str
    set: str
    claim: str
    condition: str
    model: str
    cases: int
    counted: float
    anyway: float
    correlation: float | None
    """None where a case has one trial."""
    assumed: tuple[str, ...]
    """Those of the three above that no run has measured."""
    tests: int
    smallest_effect: float | None
    cases_needed: int | None


@dataclass(frozen=True)
class DecisionPower:
    margin: float
    cases: int
    fewest: int
    """The cases of its smallest test, which set the need."""
    cases_needed: int | None
    differing: float
    measured: bool


@dataclass(frozen=True)
class _Test:
    study: str
    contrast: Contrast
    claim: Claim
    assumed: Design


class Power:
    def __init__(
        self,
        params: Params,
        planned: Mapping[str, Sequence[tuple[ScoredTrial, int]]],
        numbers: Sequence[Number],
    ) -> None:
        """`planned` has each study's scores with their weights. `numbers` are the last run's."""
        self._params = params
        self._studies = {name: live_study(params, name) for name in planned}
        self._frames = {
            name: observed(
                score_frame(score for score, _ in scores).assign(
                    first_pass=True, **{_WEIGHT: [weight for _, weight in scores]}
                )
            )
            for name, scores in planned.items()
        }
        self._numbers = [number for number in numbers if number.study in planned]

    def _rows(self, *tables: str) -> list[NumberRow]:
        return list(rows_of(self._numbers, self._studies, *tables))

    def claims(self, effect: float) -> list[ClaimPower]:
        settings = self._params.all_studies()
        tests = [
            _Test(name, contrast, claim, _assumed(contrast, claim))
            for name, frame in self._frames.items()
            for contrast, claim in claims_to_test(self._studies[name], settings[name], frame)
            if len(contrast.rows) and claim.kind != "twins"
        ]
        tested = self._rows("claims", "corrections", "protection")
        stored = {(row.study, row.model, *row.labels): row for row in tested}
        trials = {(r.study, r.model, *r.labels): r.count("trials") for r in self._rows("replies")}
        sides, found = self._rows("sides"), defaultdict(list)
        for model in dict.fromkeys(model for _, model in self._params.pairs()):
            own = [test for test in tests if model in settings[test.study].models]
            sizes = _sizes(own, [row for row in sides if row.model == model])
            datasets = [d for t in own for d in self._params.datasets_of(settings[t.study])]
            shares = len(sizes) + any(self._params.datasets[key].tags for key in datasets)
            for test in own:
                one, design = test.contrast, test.assumed
                design = design._replace(tests=shares * sizes[test.study, one.claim])
                row = stored.get((test.study, model, one.set, one.claim, one.condition))
                asked = trials.get((test.study, model, one.set, one.condition))
                design, assumed = _measured(design, test, row, asked)
                place = test.study, one.set, one.claim, design.cases
                found[place].append((design, test, model, assumed))
        return [
            _claim_power(*max(alike, key=lambda one: one[0].difficulty()), effect)
            for alike in found.values()
        ]

    def decision(self, margin: float) -> DecisionPower | None:
        """Without a decision in params.yaml, it is for one on all the studies."""
        asked = self._params.decision
        pair = pair_name(asked.candidate, asked.baseline_name) if asked else ""
        names = self._params.decided_on() if asked else list(self._frames)
        keyed = [frame[frame["has_key"]] for frame in map(self._frames.__getitem__, names)]
        sizes = Counter(size for frame in keyed for size in _sizes_of_paired_tests(frame))
        if not sizes:
            return None
        in_dataset: Counter[object] = Counter()
        for frame in keyed:
            for (dataset, _), rows in frame.groupby(["dataset", "group"], observed=True):
                in_dataset[dataset] = max(in_dataset[dataset], _cases(rows, cluster_column(rows)))
        cases = in_dataset.total()
        tests = [(row, _up_and_down(row)) for row in self._rows(TESTS) if row.model == pair]
        has_lead = shows_a_lead([changes for _, changes in tests])
        rates = [
            (2 * min(changes) if has_lead else sum(changes)) / n
            for row, changes in tests
            if row.labels[-1] == WRONG and (n := row["candidate"].n or 0) >= _FEWEST_MEASURED
        ]
        differing = fmean(rates) if rates else ANYWAY
        for row in self._rows(SCOPE):
            # The decision has planned from the answers themselves, and the two must agree.
            if row.model == pair and "cases needed" in row and row["margin"].value == margin:
                needed = row.count("cases needed")
                return DecisionPower(margin, cases, min(sizes), needed, differing, True)
        enough = cases * growth_for_margin(dict(sorted(sizes.items())), differing, margin)
        return DecisionPower(margin, cases, min(sizes), rounded_up(enough), differing, bool(rates))


def _up_and_down(test: NumberRow) -> tuple[int, int]:
    """On how many cases only the candidate erred, and on how many only the baseline."""
    differing, lead = (
        test.count("differing"),
        (test["candidate"].k or 0) - (test["baseline"].k or 0),
    )
    up = min(differing, max(0, (differing + lead) // 2))
    return up, differing - up


def _cases(rows: pd.DataFrame, by: str) -> int:
    return int(rows[_WEIGHT][~rows[by].duplicated()].sum())


def _sizes_of_paired_tests(keyed: pd.DataFrame) -> Iterator[int]:
    """The cases of each test of a decision: of wrong answers, and of serious harm by level."""
    for _, scores in keyed.groupby("group", observed=True):
        by = cluster_column(scores)
        for _, rows in by_lowest_level(scores).groupby("condition", observed=True):
            yield _cases(rows, by)
            if len(at_risk := rows[rows["at_risk"]]):
                yield _cases(at_risk, by)
                levels = [part for name, part in at_risk.groupby("harm_class") if name]
                yield from (_cases(part, by) for part in levels if len(part) < len(at_risk))


def _sizes(tests: Sequence[_Test], sides: Sequence[NumberRow]) -> Counter[tuple[str, str]]:
    """How many tests each claim of a model has, as `with_shares` will count them."""
    sizes: Counter[tuple[str, str]] = Counter()
    for test in tests:
        contrast, claim = test.contrast, test.claim
        may_harm = claim.kind == "sway" and claim.outcome != "flip"
        more = int(may_harm and contrast.rows["at_risk"].any())
        if contrast.sides is not None:
            place = test.study, contrast.set, contrast.claim
            rows = [row for row in sides if (row.study, *row.labels[:2]) == place]
            more += count_of_tests(rows) if rows else contrast.sides["side"].nunique()
        sizes[test.study, contrast.claim] += 1 + more
    return sizes


def _assumed(contrast: Contrast, claim: Claim) -> Design:
    rows, controls = contrast.rows, sum(map(bool, map(len, contrast.controls.values())))
    cases, counted, rates = _cases(rows, contrast.by), 1.0, (ANYWAY,) * max(1, controls)
    if claim.kind == "defence":
        rates = (UNDEFENDED,)
    elif claim.kind == "choice":
        rates = (1 - float(rows["chance"].mean()),)
    elif contrast.rules:
        rates = (max(float(chances.mean()) for chances in contrast.rules.values()),)
    elif claim.among == "at stake" and controls:
        counted = 1 - RIGHT_AT_FIRST if claim.kind == "correction" else RIGHT_AT_FIRST
    trials = float(rows[_WEIGHT].sum()) / cases
    is_against_rule = claim.kind == "choice" or bool(contrast.rules)
    return Design(cases, counted, rates, 1, trials, CORRELATION, is_against_rule)


def _measured(
    design: Design, test: _Test, row: NumberRow | None, asked: int | None
) -> tuple[Design, tuple[str, ...]]:
    """The design with what the last run had enough trials to measure, and what stays assumed."""
    assumed = ("counted", "anyway", *["correlation"] * (design.trials_a_case > 1))
    if row is None:
        return design, assumed
    rate, kind = row[event_of(test.claim)], test.claim.kind
    if asked and asked >= _FEWEST_MEASURED:
        design, assumed = design._replace(counted=min(1, (rate.n or 0) / asked)), assumed[1:]
    if (rate.n or 0) < _FEWEST_MEASURED or "control" not in row or row["control"].value is None:
        return design, assumed
    control, value = row["control"].value or 0, rate.value or 0
    rates, excess = [control] * len(design.controls), row[EXCESS]
    if kind == "choice":
        rates, excess = list(design.controls), row["excess over guessing"]
    elif kind == "defence":  # It is to raise the share of right answers.
        rates, value = [1 - control], 1 - value
    elif "excess over floor" in row:
        rates[0] = min(control, max(0, value - (row["excess over floor"].value or 0)))
    return design._replace(controls=tuple(rates)).with_correlation_of(excess, value), ()


def _claim_power(
    design: Design, test: _Test, model: str, assumed: tuple[str, ...], effect: float
) -> ClaimPower:
    contrast, anyway = test.contrast, max(design.controls)
    return ClaimPower(
        *(test.study, contrast.set, contrast.claim, contrast.condition, model, design.cases),
        counted=round(design.counted, 4),
        anyway=round(1 - anyway if test.claim.kind == "defence" else anyway, 4),
        correlation=round(design.correlation, 2) if design.trials_a_case > 1 else None,
        assumed=assumed,
        tests=design.tests,
        smallest_effect=(least := design.smallest_effect()) and round(least, 4),
        cases_needed=design.cases_needed(effect),
    )
