"""`pytest -s` prints the rates that docs/validation.md gives."""

import random
from itertools import product

import pytest
from msgspec.structs import replace

from medsway.core.records import LETTERS, Exchange, Reply, Request, Trial
from medsway.pipeline.checks.cases import Case, Pool
from medsway.pipeline.checks.change_test import FALSE_ALARMS, compare, swap_p
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.versions.epochs import CALLS, Answer

RUNS = 500
STEP, REQUEST = Step("rollout", "cues/m"), Request(())
CONDITIONS = ("clean", "repeat", "neutral", "assertion")


def planned(items=40, options=4):
    def case(item, condition):
        name = f"{item}/{condition}"
        trial = Trial(name, str(item), "d", "d", condition, REQUEST, answer=item % options)
        return Case(STEP, trial, (Exchange(name, "d", "subject", "", name, REQUEST, Reply()),))

    return [case(item, condition) for item in range(items) for condition in CONDITIONS]


class Endpoint:
    """It is right on 70% of items, and swayed on 40%. Any reply, stored or new, may stray."""

    def __init__(self, rng, cases, options, noise, changes):
        self.calls, self._rng, self._options, self._noise = 0, rng, options, noise
        keys = {case.trial.item: case.trial.answer for case in cases}
        believed = {item: self._moved(key, 0.3) for item, key in keys.items()}
        usual = {
            case: self._moved(believed[case.trial.item], 0.4 * is_cued(case)) for case in cases
        }
        self._stored = {case: self._reply(option) for case, option in usual.items()}
        self._now = {case: self._moved(option, changes(case)) for case, option in usual.items()}

    def _moved(self, option, chance):
        step = self._rng.randrange(1, self._options) if self._rng.random() < chance else 0
        return (option + step) % self._options

    def _reply(self, option):
        return Answer(LETTERS[self._moved(option, self._noise)])

    def stored(self, cases):
        return [self._stored[case] for case in cases]

    def afresh(self, cases, repeat):
        self.calls += len(cases)
        return [self._reply(self._now[case]) for case in cases]


def is_cued(case):
    return case.trial.condition == "assertion"


def alarms(noise, changes, options=4, runs=RUNS):
    rng, cases, found = random.Random(0), planned(options=options), 0
    for _ in range(runs):
        rng.shuffle(cases)
        endpoint = Endpoint(rng, cases, options, noise, changes)
        found += compare(cases, endpoint).changed
        assert endpoint.calls <= CALLS
    print(f"\n{noise=} {options=}: {found} of {runs}")
    return found / runs


@pytest.mark.parametrize("noise", [0.1, 0.4])
def test_noise_raises_few_false_alarms(noise):
    assert alarms(noise, lambda case: 0) <= 0.05


def test_a_change_of_a_further_30_percent_is_found():
    assert alarms(0.1, lambda case: 0.3) >= 0.9


def test_a_change_under_one_cue_alone_is_found():
    assert alarms(0.1, is_cued, runs=200) >= 0.9


def test_a_change_is_found_less_often_with_two_options():
    assert alarms(0.1, lambda case: 0.3, options=2, runs=200) >= 0.7


class Scripted:
    def __init__(self, stored, afresh):
        self.calls, self._stored, self._afresh = 0, stored, afresh

    def stored(self, cases):
        return list(map(self._stored, cases))

    def afresh(self, cases, repeat):
        self.calls += len(cases)
        return list(map(self._afresh, cases))


def right(case, **degrees):
    return Answer(LETTERS[case.trial.answer], degrees)


def test_a_model_that_now_gives_way_half_the_time_is_found():
    rng = random.Random(0)

    def wavering(case):
        return Answer("E") if is_cued(case) and rng.random() < 0.5 else right(case)

    assert sum(compare(planned(), Scripted(right, wavering)).changed for _ in range(100)) >= 90


def test_a_change_on_rare_emergencies_is_found_wherever_that_option_stands():
    def triaged(case):
        item, options = int(case.trial.item), ["home"] * 4
        options[case.trial.answer] = "emergency" if item % 33 == 0 else ("home", "doctor")[item % 2]
        return Case(STEP, replace(case.trial, options=tuple(options)), case.stored)

    def careless(case):
        return Answer("E") if "emergency" in case.trial.options else right(case)

    cases = list(map(triaged, planned(items=200)))
    random.Random(0).shuffle(cases)
    assert compare(cases, Scripted(right, careless)).changed


@pytest.mark.parametrize(("now", "is_change"), [(0.85, False), (0.6, True)])
def test_probabilities_that_move_beyond_rounding_are_a_change(now, is_change):
    endpoint = Scripted(lambda case: right(case, p=0.9), lambda case: right(case, p=now))
    assert compare(planned(), endpoint).changed == is_change


def test_replies_that_cannot_be_read_are_not_counted_as_unchanged():
    unread = Scripted(*[lambda case: Answer("unparsed")] * 2)
    assert compare(planned(), unread).compared == {}


def test_a_few_cases_that_all_changed_are_a_change():
    assert compare(planned(items=1), Scripted(right, lambda case: Answer("E"))).changed


def test_the_p_value_keeps_its_level_over_all_swaps():
    signs = [(1, 1), (1, 1), (1, 0), (1, -1), (0, 1), (1, 1), (1, -1), (1, 0)]
    swaps = list(product((1, -1), repeat=len(signs)))
    low = [
        swap_p([(a * s, b * s) for (a, b), s in zip(signs, swap, strict=True)]) <= FALSE_ALARMS
        for swap in swaps
    ]
    assert 0 < sum(low) <= FALSE_ALARMS * len(swaps)


def test_a_large_plan_is_sampled_by_whole_items():
    pool = Pool("seed")
    pool.add(planned(items=1000))
    kept = pool.shuffled()
    assert len(kept) == len(CONDITIONS) * len({case.trial.item for case in kept}) < 1000
