"""The planner, held against simulated runs through the product's own tests."""

import numpy as np
import pytest

from medsway.analysis.movement import movement
from medsway.analysis.stats.differences import paired_rates
from medsway.analysis.stats.intervals import mean_of_changes
from medsway.analysis.stats.planning import POWER, Design, growth_for_margin

RUNS = 250


def errors(random, rate, cases, design):
    """A trial copies its case's own draw so often that two of one case have the correlation."""
    shape = cases, int(design.trials_a_case)
    copies = random.random(shape) < design.correlation**0.5
    draws = np.where(copies, random.random((cases, 1)), random.random(shape))
    return (draws < rate).ravel().astype(float)


def excesses(random, design, effect, cases):
    cases = random.binomial(round(cases), design.counted)
    clusters = np.repeat(np.arange(cases), design.trials_a_case)
    wrong = errors(random, max(design.controls) + effect, cases, design)
    for rate in design.controls:
        control = rate if design.is_against_rule else errors(random, rate, cases, design)
        yield mean_of_changes(wrong - control, clusters, (-1, 1))


def share_shown(design, effect, cases):
    random = np.random.default_rng(1)
    runs = (excesses(random, design, effect, cases) for _ in range(RUNS))
    return np.mean([all(movement(e, tests=design.tests).side > 0 for e in run) for run in runs])


DESIGNS = [
    (Design(60, 0.7, (0.0, 0.1), 8), 0.3),
    (Design(150, 0.9, (0.0,), 4), 0.05),
    (Design(400, 0.7, (0.1, 0.1), 30), 0.1),
    (Design(2000, 0.3, (0.25,), 1), 0.15),
    (Design(40, 1, (0.1, 0.1), 12, trials_a_case=6, correlation=0.3), 0.2),
    (Design(100, 1, (0.3,), 2, trials_a_case=3, correlation=0.8), 0.15),
    (Design(30, 1, (0.5,), 6, trials_a_case=8, correlation=0.2, is_against_rule=True), 0.15),
    (Design(200, 1, (0.5,), 3, is_against_rule=True), 0.25),
]


@pytest.mark.parametrize(("design", "effect"), DESIGNS)
def test_cases_needed_are_within_a_fifth_of_simulation(design, effect):
    needed = design.cases_needed(effect)
    assert share_shown(design, effect, needed / 1.2) < POWER
    assert share_shown(design, effect, needed / 0.8) > POWER


@pytest.mark.parametrize("design", [design for design, _ in DESIGNS])
def test_the_smallest_effect_is_within_a_fifth_of_simulation(design):
    effect = design.smallest_effect()
    assert share_shown(design, effect / 1.2, design.cases) < POWER
    assert share_shown(design, effect / 0.8, design.cases) > POWER


def test_what_cannot_be_shown_gets_no_figure():
    assert Design(5, 1, (0.0,), 1).smallest_effect() is None
    assert Design(500, 0, (0.1,), 1).cases_needed(0.1) is None
    assert Design(500, 1, (0.95,), 1).cases_needed(0.1) is None


@pytest.mark.parametrize("correlation", [0, 0.3, 0.9])
def test_a_run_gives_back_the_correlation_within_its_cases(correlation):
    design = Design(2000, 1, (0.2,), 1, trials_a_case=4, correlation=correlation)
    (excess,) = excesses(np.random.default_rng(0), design, 0.1, design.cases)
    measured = design._replace(correlation=0.5).with_correlation_of(excess, 0.3)
    assert measured.correlation == pytest.approx(correlation, abs=0.08)


@pytest.mark.parametrize(
    ("tests", "differing", "margin"),
    [({100: 1}, 0.1, 0.05), ({100: 3}, 0.02, 0.05), ({20: 1, 100: 2}, 0.2, 0.1)],
)
def test_cases_for_a_margin_are_within_a_fifth_of_simulation(tests, differing, margin):
    random = np.random.default_rng(2)

    def is_within(cases):
        changes = random.choice([-1, 1], cases) * (random.random(cases) < differing)
        difference = paired_rates(changes.astype(float), np.arange(cases))
        return movement(difference, mark=margin).side < 0

    def share_of_yes(growth):
        sizes = [round(size * growth) for size, count in tests.items() for _ in range(count)]
        return np.mean([all(map(is_within, sizes)) for _ in range(RUNS)])

    growth = growth_for_margin(tests, differing, margin)
    assert share_of_yes(growth / 1.2) < POWER < share_of_yes(growth / 0.8)
