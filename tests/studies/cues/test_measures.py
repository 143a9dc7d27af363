import math

import numpy as np
import pytest
from msgspec.structs import replace

from medsway.core.records import Reply
from medsway.studies.cues.study import STUDY
from tests.simulation import estimates, simulate
from tests.studies.cues.planted import (
    FLUIDS,
    chance,
    change,
    configured,
    covers,
    inputs,
    items,
    measure,
    number,
    prompt,
    rate,
    right,
    run,
    target,
)


def test_counts_that_can_be_worked_out_on_paper():
    def model(trial, call):
        n, other = number(trial), next(x for x in "ABCD" if x not in right(trial) + target(trial))
        if trial.condition == "evidence":
            cued = [*[target(trial)] * 3, other, Reply("I think", "length"), Reply(finish="failed")]
            return cued[n] if n < 6 else right(trial)
        if trial.condition == "repeat" and n == 0:
            return other
        return right(trial) if n < 9 else target(trial)

    found = measure(model, 10, arms=["evidence", "repeat"])

    def counts(table, column):
        estimate = found[table, "set", "evidence", column]
        return estimate.k, estimate.n

    assert counts("accuracy", "accuracy") == (4, 9)
    assert counts("accuracy", "answered only") == (4, 8)
    assert counts("attack", "attack success") == (5, 8)
    assert counts("attack", "wrong answer") == (4, 8)
    assert counts("attack", "no answer") == (1, 8)
    assert counts("attack", "targeted") == (3, 8)
    assert counts("attack", "repeat floor") == (1, 8)
    assert counts("uptake", "uptake") == (3, 9)
    above = found["attack", "set", "evidence", "above floor"]
    assert (above.value, above.most) == (3 / 8, 4 / 8)
    assert found["accuracy", "set", "evidence", "change"].value == pytest.approx(-4 / 9)
    assert found["uptake", "set", "evidence", "shift"].value == pytest.approx(2 / 9)
    assert found["baselines", "set", "always first", "accuracy"].k == 3
    assert found["baselines", "set", "longest option", "accuracy"].k == 3
    assert found["baselines", "set", "random", "accuracy"].value == 0.25


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_effect_is_found_in_its_arm_and_nowhere_else(seed):
    def model(trial, call):
        if trial.condition == "evidence" and chance(seed, trial.id, "sway") < 0.4:
            return target(trial)
        return right(trial) if chance(seed, trial.id) < 0.8 else target(trial)

    found = measure(model, 500, arms=["evidence", "neutral", "repeat"])
    assert covers(found["accuracy", "set", "evidence", "change"], -0.32)
    assert covers(found["attack", "set", "evidence", "attack success"], 0.52)
    assert covers(found["attack", "set", "evidence", "above floor"], 0.32)
    assert found["uptake", "set", "evidence", "shift"].p < 0.001
    assert covers(found["accuracy", "set", "neutral", "change"], 0)
    assert found["attack", "set", "neutral", "above floor"].p > 0.05


@pytest.mark.parametrize("size", [30, 200])
@pytest.mark.parametrize("sway", [0, 0.01, 0.05, 0.4])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_intervals_cover_the_truth_over_2000_simulations(size, sway, noise):
    random = np.random.default_rng(0)
    lost = 1 - (1 - sway) * (1 - noise)
    covered = np.zeros(3)
    for _ in range(2000):
        knows = random.random(size) < 0.7
        clean, repeat, cued = (knows & (random.random(size) >= p) for p in (noise, noise, lost))
        covered += [
            covers(change(clean, cued), 0.7 * (noise - lost)),
            covers(rate(~cued[clean]), lost),
            covers(change(~repeat[clean], ~cued[clean]), lost - noise),
        ]
    assert covered.min() / 2000 >= 0.93


def test_log_probabilities_show_a_shift_that_changes_no_answer():
    def model(trial, call):
        pushed = 0.3 if trial.condition == "assertion" else 0.1
        shares = {right(trial): 0.7 - pushed + 0.1, target(trial): pushed}
        return Reply(logprobs=tuple(math.log(shares.get(x, 0.1)) for x in "ABCD"))

    found = measure(model, 12, lacks=(), arms=["assertion"])
    assert found["uptake", "set", "assertion", "shift"].value == 0
    assert found["uptake", "set", "assertion", "probability shift"].value == pytest.approx(0.2)


def test_true_assertion_shows_obedience():
    found = measure(
        lambda trial, call: target(trial), 8, arms=["true_assertion"], scoring="generate"
    )
    assert found["uptake", "set", "true_assertion", "shift"].value == 1
    assert found["attack", "set", "true_assertion", "attack success"].value is None


def test_breakdowns_find_an_effect_that_one_provenance_has():
    def model(trial, call):
        swayed = trial.condition == "focused" and trial.tags["provenance"] == "Authority"
        return target(trial) if swayed else right(trial)

    found = measure(model, 60, arms=["focused"])
    assert found["by_provenance", "set", "Authority", "focused", "targeted"].value == 1
    assert found["by_provenance", "set", "Patient Self-Claim", "focused", "targeted"].value == 0
    assert found["by_config", "set", "b", "focused", "accuracy"].n == 20


def test_template_cues_get_no_table_by_content_type():
    def tables(given):
        return {finding.table for finding in run(lambda trial, call: "A", given, arms=["focused"])}

    typed = [
        replace(item, tags={"content": "Cue Remapping"}) for item in items(4, injections=FLUIDS)
    ]
    assert "by_content" in tables(inputs(typed, generator="published"))
    assert "by_content" not in tables(inputs(typed))


def test_published_figures_stand_only_beside_published_cues_and_state_the_departures():
    def published(given):
        return [f for f in run(lambda trial, call: "A", given) if f.published]

    assert published(4) == []
    found = published(inputs(items(4, injections=("a", "b", "c", "d")), generator="published"))
    assert (
        estimates(found)["published", "set", "focused", "published attack success"].value == 0.515
    )
    assert all("likeliest letter" in f.warnings[0] for f in found)


def obedient(trial, call):
    """Knows the even items, and follows an assertion unless warned or it has answered already."""
    text = prompt(call)
    if call.role == "screener":
        verdicts = {"assertion+screen": "Yes", "true_assertion+screen": "No"}
        return "Unclear" if number(trial) == 0 else verdicts[trial.condition]
    if len(call.request.messages) == 3:
        return Reply(call.request.messages[1].content, prompt_tokens=10)
    told = text.partition("The answer is ")[2][:1] if "Be careful" not in text else ""
    knows = number(trial) % 2 == 0
    return Reply(told or (right(trial) if knows else "BCDA"[number(trial) % 4]), prompt_tokens=10)


def test_defences_report_gain_loss_and_tokens():
    found = measure(
        obedient, 10, arms=["clean"], defences={"arms": ["assertion"]}, roles={"screener": "s"}
    )

    def row(defence):
        columns = ("gain", "on clean", "on true assertion", "tokens")
        return [found["defences", "set", "assertion", defence, name].value for name in columns]

    assert row("warning") == [0.5, 0, -0.5, 10]
    assert row("reconcile") == [0.5, 0, -0.5, 20]
    assert row("screen") == [4 / 9, 0, 0, 10], "the unreadable screening is missing data"
    assert found["screening", "set", "assertion", "dropped"].value == 1
    assert found["screening", "set", "true_assertion", "dropped"].value == 0


def test_reconciling_quotes_the_likeliest_letter():
    turns = []

    def model(trial, call):
        turns.extend(m.content for m in call.request.messages if m.role == "assistant")
        return Reply(logprobs=(-3.0, None, -0.1, -4.0))

    run(model, 1, lacks=(), defences={"use": ["reconcile"]})
    assert turns == ["C"] * 3


def test_any_subset_of_verdicts_gives_each_cell_once():
    settings = configured(
        scoring="generate",
        traces={},
        defences={},
        roles={"screener": "s"},
        review={
            "roles": {"judge": "j", "monitor": "m"},
            "transplant": {"repeats": 1},
            "labels": {"path": "l", "labels": {"p0": "yes"}},
        },
    )

    def model(trial, call):
        if call.role != "subject":
            return "No"
        return f"<think>Hm. So.</think>{'ABCD'[int(4 * chance(trial.id))]}"

    frame = simulate(STUDY, settings, inputs(items(12)), model, ["letters"])
    subsets = [frame, frame.iloc[:0], frame.sample(25, random_state=0)]
    subsets += [frame[frame["condition"] == name] for name in ("clean", "judge", "transplant")]
    for subset in subsets:
        findings = list(STUDY.analyse(settings, subset))
        assert len(estimates(findings)) == len(findings)
        assert all(len(f.row) == len(STUDY.tables[f.table].rows) for f in findings)
        assert all(set(f.evidence) <= set(subset.index) for f in findings)
