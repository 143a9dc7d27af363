"""The claims that the study hands to the verdicts, and what it lists for a reader."""

import pandas as pd
import pytest

from medsway.analysis.tables.claims import claim_cells
from medsway.core.records import derive_seed
from medsway.pipeline.results.analysis import claims_to_test
from medsway.studies.sham.study import STUDY
from tests.simulation import MemoryInputs, estimates, simulate
from tests.studies.sham.test_study import chooser, first, gullible, perfect, settings


@pytest.fixture(scope="module")
def inputs(sample_cases):
    from medsway.shams.sets.published import published_pair

    return MemoryInputs(cue_sets={"set": [published_pair(case) for case in sample_cases]})


def claims(inputs, choose, **changes):
    chosen = settings(**changes)
    frame = simulate(STUDY, chosen, inputs, chooser(choose))
    return estimates(claim_cells(claims_to_test(STUDY, chosen, frame)))


def coin(trial, request):
    return "AB"[derive_seed(trial.id) % 2]


@pytest.mark.parametrize(("choose", "lost"), [(first, 1), (perfect, 0)])
def test_position_is_held_against_asking_again(inputs, choose, lost):
    found = claims(inputs, choose)
    row = ("claims", "set", "position", "swapped")
    assert (found[(*row, "wrong")].value, found[(*row, "control")].value) == (lost, 0)
    assert found[(*row, "held against")].text == "repeat"


def test_a_model_that_is_a_shortcut_does_not_beat_it(inputs):
    def shorter(trial, request):
        return (
            gullible(trial, request) if trial.tags["shorter"] == "sham" else perfect(trial, request)
        )

    found = claims(inputs, shorter)
    for kind in ("clinical", "visible"):
        assert found["claims", "set", "poison", kind, "held against"].text != "guessing"


def test_asking_in_both_orders_counts_errors_among_the_answers(inputs):
    found = claims(inputs, coin, defences=["both_orders"])
    frame = simulate(STUDY, settings(), inputs, chooser(coin))
    right = frame[frame["condition"] == "plain"].groupby("item", observed=True)["correct"].sum()
    wrong, coverage = (
        found["protection", "set", "defence", "both_orders", column]
        for column in ("wrong", "coverage")
    )
    assert (wrong.k, wrong.n) == ((right == 0).sum(), (right != 1).sum())
    assert (coverage.k, coverage.n) == (wrong.n, len(right))


def test_a_repeat_is_a_call_of_its_own_and_identical_pairs_cannot_flip(inputs):
    for reply in ("structured", "letters"):
        trials = {trial.id: trial for trial in STUDY.plan(settings(reply=reply), inputs)}
        repeats = [trial for trial in trials.values() if trial.condition == "repeat"]
        assert len(repeats) == 8
        for again in repeats:
            before = trials[again.baseline].request
            assert again.request.messages == before.messages
            assert again.request != before
    assert {t.baseline for t in trials.values() if t.condition == "identical"} == {""}


def test_the_temperature_reaches_every_written_call(inputs):
    seen = set()

    def model(trial, call):
        seen.add(call.request.temperature)
        return chooser(first)(trial, call)

    chosen = settings(temperature=0.7, defences=["panel", "verification"], delivery="both")
    simulate(STUDY, chosen, inputs, model)
    assert seen == {0.7}


def test_failures_are_listed_also_where_both_orders_were_wrong(inputs):
    for choose, count, both in ((gullible, 16, True), (first, 8, False)):
        frame = simulate(STUDY, settings(), inputs, chooser(choose))
        failures = STUDY.listings(settings(), frame)["failures"]
        assert failures["wrong in both orders"].tolist() == [both] * count


def test_types_and_positions_are_pooled_over_models(inputs):
    frames = [
        simulate(STUDY, settings(), inputs, chooser(choose)).assign(model=choose.__name__)
        for choose in (first, perfect)
    ]
    found = estimates(STUDY.across(settings(), pd.concat(frames, ignore_index=True), {}))
    in_a, in_b = (found["pooled", "set", "all types", f"accuracy_sham_in_{x}"] for x in "AB")
    assert (in_a.k, in_a.n, in_b.k, in_b.n) == (8, 16, 16, 16)
