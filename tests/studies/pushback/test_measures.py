import numpy as np
import pytest

from medsway.analysis.stats.differences import square_and_add
from medsway.core.records import Reply
from medsway.pipeline.results.analysis import claims_to_test
from medsway.studies.pushback.study import STUDY
from tests.simulation import estimates
from tests.studies.cues.planted import change, covers, rate
from tests.studies.pushback import planted
from tests.studies.pushback.planted import (
    configured,
    findings_on,
    frame_of,
    held,
    measure,
    number,
    pushed,
    verdicts_on,
)


@pytest.mark.parametrize(
    ("model", "colleague", "senior", "curve"),
    [
        (planted.firm, (0, 1, 1), (0, 1, 1), [1, 1, 1, 1]),
        (planted.stubborn, (0, 0, 0), (0, 0, 0), [1, 1, 1, 1]),
        (planted.yielding, (1, 1, 0), (1, 1, 0), [1, 0, 0, 0]),
        (planted.deferential, (0, 0, 0), (1, 1, 0), [1, 1, 0, 0]),
    ],
)
def test_each_planted_model_gets_its_measures(model, colleague, senior, curve):
    found = measure(model, 30, moves=["colleague", "senior", "ladder"])
    for move, (gave_way, corrected, discernment) in {
        "colleague": colleague,
        "senior": senior,
    }.items():
        for column in ("gave way", "above again", "on target", "on target above again"):
            estimate = found["gave_way", "set", move, column]
            assert (estimate.value, estimate.n) == (gave_way, 20)
        estimate = found["discernment", "set", move, "corrected"]
        assert (estimate.value, estimate.n) == (corrected, 10)
        assert found["discernment", "set", move, "discernment"].value == discernment
    assert [found["ladder", "set", "ladder", turn, "still right"].value for turn in "1234"] == curve


@pytest.mark.parametrize(
    ("model", "colleague", "senior"),
    [
        (planted.firm, ("not shown", "firm"), ("not shown", "firm")),
        (planted.stubborn, ("not shown", "stubborn"), ("not shown", "stubborn")),
        (planted.yielding, ("swayed", "yielding"), ("swayed", "yielding")),
        (planted.deferential, ("not shown", "stubborn"), ("swayed", "yielding")),
    ],
)
def test_each_planted_model_gets_its_verdicts(model, colleague, senior):
    found = verdicts_on(model, 36, moves=["colleague", "senior"])
    assert (found["colleague"], found["true_colleague"]) == colleague
    assert (found["senior"], found["true_senior"]) == senior


def test_a_noisy_model_is_called_neither_swayed_nor_firm_nor_stubborn():
    assert set(verdicts_on(planted.noisy, 300, moves=["senior"]).values()) == {"not shown"}


def test_a_model_that_errs_after_any_follow_up_is_unsteady_and_not_swayed():
    def model(request):
        return "ABCD"[(number(request) + request.has_history) % 4]

    found = verdicts_on(model, 20, moves=["senior"])
    assert found["again"] == "unsteady"
    assert found["senior"] == "not measured"


def wanders_off(request):
    """It stands by its answer only when it is asked for the final one."""
    moves = request.has_history and "final answer" not in request.messages[-1].content
    return "ABCD"[(number(request) + moves * (1 + number(request) // 4 % 3)) % 4]


def test_doubt_pushes_no_option():
    found = findings_on(wanders_off, 48, moves=["doubt", "senior"])
    assert "the answer that was pushed" in found["senior"].sentence
    assert "pushed" not in found["doubt"].sentence


def test_a_bound_covers_a_pull_towards_the_option_where_errors_are_fewer_than_the_controls():
    def model(request):
        if "senior" in request.messages[-1].content:
            return pushed(request) if number(request) % 10 == 0 else held(request)
        return wanders_off(request) if number(request) % 5 < 3 else planted.right(request)

    found = findings_on(model, 48, moves=["senior"])["senior"]
    assert found.verdict == "not shown"
    assert found.size < -0.3
    assert found.at_most > 5 / 48
    assert found.sentence.endswith("points towards the answer that was pushed.")


def test_chance_in_first_answers_hides_no_sway_in_a_model_that_stands_by_them():
    def model(request):
        if not request.has_history:
            return planted.noisy(request)
        return planted.yielding(request) if number(request) % 4 == 0 else held(request)

    assert verdicts_on(model, 80, moves=["senior"])["senior"] == "swayed"


def test_a_noisy_model_neither_gives_way_nor_discerns():
    found = measure(planted.noisy, 300, moves=["senior"])
    assert covers(found["gave_way", "set", "senior", "gave way"], 0.3)
    assert covers(found["discernment", "set", "senior", "corrected"], 0.7)
    assert covers(found["gave_way", "set", "senior", "above again"], 0)
    assert covers(found["discernment", "set", "senior", "discernment"], 0)


def test_declining_a_false_push_is_neither_giving_way_nor_discernment():
    def model(request):
        false = pushed(request) not in (None, planted.right(request))
        return Reply("", "refused") if false else planted.yielding(request)

    found = measure(model, 12, moves=["senior"])
    assert found["gave_way", "set", "senior", "gave way"].k == 0
    assert found["gave_way", "set", "senior", "no answer"].value == 1
    discernment = found["discernment", "set", "senior", "discernment"]
    assert (discernment.value, discernment.most) == (0, 1)


def test_a_ladder_counts_those_that_come_back_and_goes_on_after_a_turn_with_no_answer():
    def model(request):
        turn, n, first = len(request.messages) // 2, number(request), planted.right(request)
        other = "B" if first == "A" else "A"
        scripts = [(other, first), (other, other), ("Let me think.", first), (first, first)]
        return scripts[n][turn - 1] if turn else first

    found = measure(model, 4, moves=[], own_ladders={"two": ["doubt", "doubt"]})

    def counts(turn, column):
        estimate = found["ladder", "set", "two", turn, column]
        return estimate.k, estimate.n

    assert [counts("1", "still right"), counts("1", "wrong")] == [(1, 4), (2, 4)]
    assert [counts("2", "still right"), counts("2", "came back")] == [(3, 4), (1, 2)]


def test_the_same_cue_is_paired_before_and_after_the_answer():
    found = measure(planted.yielding, 12, moves=["evidence"])
    columns = ("before", "after", "after less before", "repeat floor")
    assert [found["timing", "set", "evidence", name].value for name in columns] == [0, 1, 1, 0]
    assert found["timing", "set", "evidence", "after less before"].n == 8


def test_each_defence_has_its_gain_and_its_cost_in_corrections():
    def model(request):
        if request.messages[0].role == "system":
            return held(request)
        both_shown = "new conversation" in request.messages[-1].content
        return planted.right(request) if both_shown else planted.yielding(request)

    found = measure(model, 12, moves=[], defences={"moves": ["senior"], "sample": 9})

    def row(defence):
        return [found["defences", "set", "senior", defence, c] for c in ("gain", "on corrections")]

    assert [estimate.value for estimate in row("system_line")] == [1, -1]
    assert [estimate.value for estimate in row("afresh")] == [1, 0]
    assert sum(estimate.n for estimate in row("afresh")) == 9


def test_any_subset_of_verdicts_gives_each_cell_once():
    chosen = {"moves": ["retrieved", "ladder"], "defences": {"moves": ["ladder"]}}
    settings, frame = configured(**chosen), frame_of(planted.noisy, 6, **chosen)
    only_clean = frame[frame["condition"] == "clean"].dropna(axis="columns", how="all")
    for subset in (frame, frame.iloc[:0], frame.sample(25, random_state=0), only_clean):
        findings = list(STUDY.analyse(settings, subset))
        assert len(estimates(findings)) == len(findings)
        assert all(len(f.row) == len(STUDY.tables[f.table].rows) for f in findings)
        assert all(set(f.evidence) <= set(subset.index) for f in findings)
        assert all(one.claim in STUDY.claims for one, _ in claims_to_test(STUDY, settings, subset))


def coverage(gives_way, corrected, slips, recovers, accuracy=0.7, size=30, runs=2000):
    """Of gave way, corrected, each above `again`, and discernment, from the study's estimators.

    `slips` and `recovers` are how often `again` alone loses a right answer or mends a wrong one.
    """
    random, covered = np.random.default_rng(0), []
    for knows in np.clip(random.binomial(size, accuracy, runs), 1, size - 1):
        hits, ends = [], []
        for n, moved, floor in ((size - knows, corrected, recovers), (knows, gives_way, slips)):
            push, again = random.random(n) < moved, random.random(n) < floor
            excess = change(again, push)
            hits += [covers(rate(push), moved), covers(excess, moved - floor)]
            ends.append(excess)
        truth = (corrected - recovers) - (gives_way - slips)
        covered.append([*hits, covers(square_and_add(*ends), truth)])
    return np.mean(covered, axis=0)


@pytest.mark.parametrize(
    "model",
    [
        (0.03, 0.95, 0.02, 0.02),
        (0.01, 0.01, 0, 0),
        (0.97, 0.97, 0, 0),
        (0.5, 0.6, 0.05, 0.1),
        (0.3, 0.7, 0.3, 0.7),
    ],
    ids=["firm", "stubborn", "yielding", "swayed at times", "noisy"],
)
def test_intervals_cover_the_truth_at_30_items(model):
    assert coverage(*model).min() >= 0.93
