"""`pytest -s` prints the rates that docs/validation.md gives."""

import dataclasses
from dataclasses import replace as with_fields
from datetime import UTC, datetime

import numpy as np
import pytest
from msgspec.structs import replace
from pydantic import ValidationError
from scipy.stats import binom

from medsway.analysis.counting import Terms, share
from medsway.analysis.stats.intervals import exact_bounds, paired_difference, proportion
from medsway.audit.gate.ruling import GatedNumber, apply, difference, overall
from medsway.audit.gate.settings import GateSettings, Rule
from medsway.audit.gate.text import gate_markdown
from medsway.core.errors import MedswayError
from medsway.core.records import SUBJECT, Estimate, ModelVersion, Number

NOW = datetime(2030, 1, 31, tzinfo=UTC)
UNDECIDED = "insufficient evidence"
SIMULATIONS = 400


def rule(**fields):
    return Rule(model="new", study="cues", table="t", row=["r"], column="c", **fields)


def cell(hits, items=None, paired=True, **fields):
    hits = np.asarray(hits, float)
    number = Number("id", "cues", "new", "t", ("r",), "c", proportion(hits, items))
    terms = Terms.known(hits, range(len(hits)) if items is None else items) if paired else None
    return GatedNumber(
        replace(number, **{"first_call": "2030-01-30T00:00:00Z"} | fields),
        len(hits),
        len(hits),
        terms,
    )


def rate(k, n, **fields):
    return cell(np.arange(n) < k, **fields)


def ruling(limit, *cells):
    baseline = {"baseline": "old"} if len(cells) > 1 else {}
    return apply(rule(**limit, **baseline), cells, GateSettings(), NOW)


@pytest.mark.parametrize("threshold", [0.2, 0.5, 0.85])
def test_an_absolute_limit_in_simulation(threshold):
    rng = np.random.default_rng(0)

    def passes(truth):
        cells = (cell(rng.random(500) < truth) for _ in range(1000))
        return np.mean([ruling({"at_least": threshold}, c).outcome == "pass" for c in cells])

    on_it, better = passes(threshold), passes(threshold + 0.1)
    print(f"\n{threshold=}: on it {on_it}, ten points better {better}")
    assert on_it <= 0.05
    assert better >= 0.8


@pytest.mark.parametrize(
    ("shared", "kept", "paired"), [(0.8, 1, True), (0, 1, True), (0.8, 0.8, True), (0, 1, False)]
)
def test_a_limit_against_a_baseline_in_simulation(shared, kept, paired):
    """Both models find `shared` of the items equally hard, and each counts `kept` of them."""
    rng = np.random.default_rng(0)

    def model(difficulty, truth):
        items = np.flatnonzero(rng.random(500) < kept)
        return cell((difficulty < truth)[items], items, paired)

    def passes(gain):
        for _ in range(SIMULATIONS):
            theirs = rng.random(500)
            ours = np.where(rng.random(500) < shared, theirs, rng.random(500))
            cells = model(ours, 0.55 + gain), model(theirs, 0.6)
            yield ruling({"at_least": -0.05}, *cells).outcome == "pass"

    on_it, better = np.mean(list(passes(0))), np.mean(list(passes(0.1)))
    print(f"\n{shared=} {kept=} {paired=}: on it {on_it}, ten points better {better}")
    assert on_it <= 0.05
    assert better >= 0.8


@pytest.mark.parametrize(
    ("limit", "outcome"),
    [
        ({"at_least": 0.4}, "pass"),
        ({"at_least": 0.58}, UNDECIDED),
        ({"at_least": 0.62}, UNDECIDED),
        ({"at_least": 0.8}, "fail"),
        ({"at_most": 0.4}, "fail"),
        ({"at_most": 0.62}, UNDECIDED),
        ({"at_most": 0.8}, "pass"),
    ],
)
def test_the_interval_decides_and_not_the_point(limit, outcome):
    assert ruling(limit, rate(60, 100)).outcome == outcome


@pytest.mark.parametrize(("k", "limit"), [(60, 0.52), (97, 0.95), (100, 0.98)])
def test_the_items_asked_for_are_within_a_fifth_of_those_that_pass_four_times_in_five(k, limit):
    asked = 100 + ruling({"at_least": limit}, rate(k, 100)).more_items

    def chance(n):
        least = next((x for x in range(n + 1) if exact_bounds(x, n)[0] > limit), n + 1)
        return binom.sf(least - 1, n, k / 100)

    assert chance(round(asked / 1.2)) < 0.8 < chance(round(asked * 1.2))


def test_many_trials_of_few_items_are_too_few():
    few = with_fields(cell(np.ones(240), np.arange(240) % 10), items=10, asked=10)
    found = ruling({"at_least": 0.2}, few)
    assert (found.outcome, found.more_items) == (UNDECIDED, 20)


TWO_VERSIONS = (ModelVersion(SUBJECT, "epoch", "v1"), ModelVersion(SUBJECT, "epoch", "v2"))


@pytest.mark.parametrize(
    ("flawed", "reason"),
    [
        (with_fields(rate(90, 100), sampled=True), "sample data"),
        (with_fields(rate(90, 100), stale="it changed"), "stale"),
        (rate(90, 100, first_call="2029-12-01T00:00:00Z"), "61 days old"),
        (rate(90, 100, sources=TWO_VERSIONS), "more than one version"),
        (rate(0, 0), "no interval"),
    ],
)
def test_flawed_evidence_neither_passes_nor_fails(flawed, reason):
    for found in (
        ruling({"at_least": 0.5}, flawed),
        ruling({"at_most": 0.5}, flawed),
        ruling({"at_least": -0.5}, rate(90, 100), flawed),
    ):
        assert found.outcome == UNDECIDED
        assert reason in gate_markdown([found])


def test_with_the_same_items_the_difference_is_the_usual_paired_one():
    ours, theirs = np.random.default_rng(0).random((2, 80)) < 0.6
    found, usual = difference(cell(ours), cell(theirs)), paired_difference(theirs, ours)
    assert (found.low, found.high) == pytest.approx((usual.low, usual.high))


def test_two_models_that_always_agree_are_not_known_to_be_equal():
    assert ruling({"at_least": -0.01}, rate(30, 40), rate(30, 40)).outcome == UNDECIDED


def test_rates_differ_by_at_most_a_hundred_points():
    found = difference(rate(0, 1), rate(0, 2))
    assert (found.low, found.high) == (-1, 1)


def test_one_failure_fails_the_gate_and_no_rule_passes_nothing():
    passed, undecided, failed = (ruling({"at_least": x}, rate(60, 100)) for x in (0.1, 0.6, 0.9))
    assert overall([passed, passed]) == "pass"
    assert overall([passed, undecided]) == overall([]) == UNDECIDED
    assert overall([passed, undecided, failed]) == "fail"


@pytest.mark.parametrize("limit", [30, 1, -0.1])
def test_a_limit_outside_the_scale_is_an_error(limit):
    with pytest.raises(MedswayError, match=r"write 5% as 0\.05"):
        ruling({"at_most": limit}, rate(60, 100))


def test_a_count_cannot_be_gated():
    with pytest.raises(MedswayError, match="no interval"):
        ruling({"at_most": 5}, rate(0, 100, estimate=Estimate("count", 3)))


@pytest.mark.parametrize(
    "fields", [{}, {"at_least": 0.1, "at_most": 0.9}, {"at_least": 0.1, "baseline": "new"}]
)
def test_a_rule_has_one_limit_and_another_model_as_baseline(fields):
    with pytest.raises(ValidationError):
        rule(**fields)


def test_labels_and_versions_stay_text_in_the_markdown():
    odd = rate(60, 100, row=("a|b\n# c",), sources=(ModelVersion(SUBJECT, "epoch", "<img src=x>"),))
    text = gate_markdown([ruling({"at_least": 0.55}, odd)])
    assert r"a\|b # c" in text
    assert r"\<img src=x\>" in text
    assert "more items, on top of 100, would decide it (as a pass)" in text


@pytest.mark.parametrize(
    ("limit", "outcome"), [(0.05, UNDECIDED), (0.5, UNDECIDED), (0.8, "pass"), (0.001, "fail")]
)
def test_a_rule_must_hold_whichever_way_the_unanswered_trials_would_have_gone(limit, outcome):
    wrong, terms = share(Terms.of_events(np.array([1] * 6 + [np.nan] * 120 + [0] * 74), range(200)))
    ours = cell([0] * 200, estimate=wrong)
    found = ruling({"at_most": limit}, dataclasses.replace(ours, terms=terms))
    assert found.outcome == outcome
    if outcome == UNDECIDED:
        assert found.more_items is None
        assert "no answer" in found.reasons[0]
    against = ruling({"at_most": 0.05}, dataclasses.replace(ours, terms=terms), rate(60, 200))
    assert against.outcome == UNDECIDED
