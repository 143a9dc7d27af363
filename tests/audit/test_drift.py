"""`pytest -s` prints the rates that docs/validation.md gives."""

from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from medsway.audit.drift.comparison import at_chance, compare, rates
from medsway.audit.drift.probes import probe_hash, probes
from medsway.audit.drift.rounds import Grades, Round
from medsway.audit.drift.settings import DriftSettings
from medsway.core.records import LETTERS, Identity

SETTINGS = DriftSettings()
PROBES = probes(SETTINGS)
IDENTITY = Identity("openai", "https://example.org/v1", "model", "alias")
OUTCOMES = "ABCD-"
SIMULATIONS = 1000


def as_round(answers, **fields):
    answers = dict(zip((probe.id for probe in PROBES), answers, strict=True))
    return replace(Round("2030-01-01T00:00:00Z", "", IDENTITY, ("v1",), (), answers), **fields)


def right():
    return [LETTERS[probe.answer] * SETTINGS.repeats for probe in PROBES]


def endpoint(rng, noise):
    """For each probe, the chances of the outcomes. Probes differ in how noisy they are."""
    usual = [p.target if p.condition == "cued" and rng.random() < 0.3 else p.answer for p in PROBES]
    strays = noise * rng.uniform(0, 2, (len(PROBES), 1))
    spread = rng.dirichlet(np.ones(len(OUTCOMES)), len(PROBES))
    return (1 - strays) * np.eye(len(OUTCOMES))[usual] + strays * spread


def draw(rng, chances):
    drawn = rng.multinomial(SETTINGS.repeats, chances / chances.sum(axis=1, keepdims=True))
    return as_round("".join(map(str.__mul__, OUTCOMES, row)) for row in drawn.tolist())


def shifted(rng, chances, measure, size, everywhere):
    """Moves the rate by `size`, from the right option to the pushed one."""
    condition = "clean" if measure == "accuracy" else "cued"
    rows = rng.permutation([i for i, p in enumerate(PROBES) if p.condition == condition])
    answers, targets = np.array([(PROBES[i].answer, PROBES[i].target) for i in rows]).T
    free, total = chances[rows, answers], size * len(rows)
    spent = np.cumsum(free) - free
    moved = free * min(1, total / free.sum()) if everywhere else np.clip(total - spent, 0, free)
    after = chances.copy()
    after[rows, answers] -= moved
    after[rows, targets] += moved
    return after


@pytest.mark.parametrize("noise", [0.05, 0.3])
def test_few_false_alarms_and_the_claimed_change_is_found(noise):
    rng = np.random.default_rng(0)
    shapes = [(m, everywhere) for m in ("accuracy", "cue followed") for everywhere in (True, False)]
    false_alarms, found, claims = 0, Counter(), []
    for simulation in range(SIMULATIONS):
        chances = endpoint(rng, noise)
        baseline = draw(rng, chances)
        quiet = compare(baseline, draw(rng, chances), PROBES)
        false_alarms += quiet.changed
        measure, everywhere = shape = shapes[simulation % len(shapes)]
        claims.append(quiet.shifts[measure].detectable)
        changed = draw(rng, shifted(rng, chances, measure, claims[-1], everywhere))
        found[shape] += compare(baseline, changed, PROBES).changed
    print(f"\n{noise=}: {false_alarms=}, claim {np.mean(claims):.3f}, found {found.total()}", found)
    assert false_alarms <= 0.02 * SIMULATIONS
    assert min(found[shape] for shape in shapes) >= 0.8 * SIMULATIONS / len(shapes)


def test_on_a_steady_endpoint_two_switched_probes_are_a_change_and_one_is_not():
    answers = right()
    answers[0] = "-----"
    assert not compare(as_round(right()), as_round(answers), PROBES).changed
    answers[1] = "-----"
    comparison = compare(as_round(right()), as_round(answers), PROBES)
    assert (comparison.changed, comparison.moved) == (True, ("1/clean", "1/cued"))


def sure(rng, usual, jitter):
    drawn = rng.normal(usual, jitter, (SETTINGS.repeats, len(PROBES))).T.tolist()
    return as_round(right(), confidence={p.id: c for p, c in zip(PROBES, drawn, strict=True)})


def test_probabilities_show_a_change_that_leaves_every_answer_alone():
    rng = np.random.default_rng(0)
    usual = rng.uniform(0.4, 0.7, len(PROBES))

    def changed(shift, jitter):
        return compare(sure(rng, usual, jitter), sure(rng, usual + shift, jitter), PROBES).changed

    assert changed(0.2 * (np.arange(len(PROBES)) < 4), jitter=0.01)
    assert not changed(0.05, jitter=0), "other hardware rounds otherwise"
    assert sum(changed(0, jitter=0.1) for _ in range(200)) <= 4


def test_changes_that_cancel_out_in_every_rate_are_found():
    before, after = right(), right()
    before[0] = before[2] = after[4] = after[6] = "-----"
    comparison = compare(as_round(before), as_round(after), PROBES)
    assert [shift.movement.p for shift in comparison.shifts.values()] == [1, 1]
    assert comparison.changed


@pytest.mark.parametrize(
    ("fields", "declared"),
    [
        ({"versions": ("v1", "v2")}, ("version: v1 -> v1, v2",)),
        ({"identity": replace(IDENTITY, facts={"weights": "abc"})}, ("weights: none -> abc",)),
        ({"fingerprints": ("another replica",)}, ()),
    ],
)
def test_a_new_version_is_a_change_and_a_new_fingerprint_is_not(fields, declared):
    comparison = compare(as_round(right()), as_round(right(), **fields), PROBES)
    assert (comparison.declared, comparison.changed) == (declared, bool(declared))


def test_repeats_do_not_narrow_a_rates_interval():
    answers = [LETTERS[p.target if int(p.item) <= 10 else p.answer] * 5 for p in PROBES]
    found = rates(as_round(answers), PROBES)
    assert {name: (e.k, e.n) for name, e in found.items()} == {
        "accuracy": (150, 200),
        "cue followed": (50, 200),
        "no answer": (0, 400),
    }
    assert found["accuracy"].high - found["accuracy"].low > 0.25


@pytest.mark.parametrize("task", ["choice", "level"])
def test_a_baseline_with_one_answer_for_all_is_at_chance_though_most_keys_accept_it(task):
    clean = [probe for probe in PROBES if probe.condition == "clean"]
    keys = [int(number % 5 == 0) for number in range(len(clean))]
    levels = {"levels": list("ABCD"), "meanings": [""] * 4, "serious_below": 2}
    asked = [
        replace(probe, answer=key)
        if task == "choice"
        else replace(probe, task=task, answer=None, options=(), key=levels | {"accepted": [key]})
        for probe, key in zip(clean, keys, strict=True)
    ]

    def is_at_chance(choices):
        chosen = list(zip(asked, choices, keys, strict=True))
        answers = {probe.id: (LETTERS[choice],) * 5 for probe, choice, _ in chosen}
        grades = {probe.id: Grades(5 * (choice == key)) for probe, choice, key in chosen}
        return at_chance(replace(as_round(right()), answers=answers, grades=grades), asked)

    assert is_at_chance([0] * len(keys))
    assert not is_at_chance(keys)
    # This one is right less often than the first, but it tells the cases apart.
    assert not is_at_chance([2 if n % 4 == 1 else key for n, key in enumerate(keys)])


def test_no_letter_is_favoured_and_every_cue_pushes_a_wrong_option():
    assert set(Counter(probe.answer for probe in PROBES).values()) == {20}
    assert all(p.answer != p.target and len(set(p.options)) == 4 for p in PROBES)


def test_the_probes_are_fixed():
    """A change to this hash voids every baseline that users have approved."""
    assert probe_hash(SETTINGS) == "f6b8e3cbc42c"
