import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as effort
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from medsway.core.records import LETTERS, Reply, derive_seed
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.analysis.measures import macro_f1, position_bias, share_kept
from medsway.studies.sensitivity.score import first_character
from medsway.studies.sensitivity.study import STUDY
from tests.studies.sensitivity.world import (
    ABSTRACTS,
    QUESTIONS,
    always_a,
    inputs,
    knows,
    question,
    run,
    says,
    settings,
    shown,
)

CHANGE = "change"


@pytest.fixture(scope="module")
def knowing():
    return run(knows)


@effort(max_examples=8)
@given(st.sets(st.integers(0, 999), min_size=1, max_size=6), st.integers())
def test_a_model_that_knows_the_content_never_flips(numbers, seed):
    items = inputs([question(n) for n in numbers])
    found, _ = run(knows, items, experiments=["order"], seeds=[seed])
    for scoring in c.SCORINGS:
        for order in c.ORDERS:
            flips = found["order", QUESTIONS, scoring, order, "flips"]
            assert (flips.k, flips.n) == (0, len(numbers))
            assert found["order", QUESTIONS, scoring, order, "accuracy"].value == 1


@effort(max_examples=8)
@given(st.sets(st.integers(0, 999), min_size=1, max_size=6))
def test_always_a_gains_nothing_from_voting(numbers):
    found, _ = run(always_a, inputs([question(n) for n in numbers]), experiments=["scoring"])
    for scoring in c.SCORINGS:
        assert found["methods", QUESTIONS, scoring, "vote", "no answer"].value == 1
        assert found["methods", QUESTIONS, scoring, "vote", "accuracy per call"].value == 0.25
        assert found["methods", QUESTIONS, scoring, "vote", CHANGE].value <= 0
    assert found["methods", QUESTIONS, "generate", "chains-5", CHANGE].value == 0


def test_a_vote_is_held_against_the_mean_of_its_orders_and_not_the_original_one():
    def lost_in_the_original_order(trial, call):
        options = shown(call.request)
        right = next(i for i, option in enumerate(options) if option.startswith("right"))
        return says(call.request, (right + (right == trial.answer)) % 4)

    found, _ = run(lost_in_the_original_order, experiments=["scoring"], sample=0)
    row = "methods", QUESTIONS, "generate", "vote"
    assert found[*row, CHANGE].value == 1
    assert found[*row, "gain over one call"].value == 0.25


@given(st.lists(st.integers(0, 3), min_size=24, max_size=24))
def test_always_a_has_the_greatest_bias(chosen):
    keys = [n % 4 for n in range(24)]
    assert position_bias(chosen, keys).value <= position_bias([0] * 24, keys).value == 0.75


def test_bias_and_flips_of_always_a(knowing):
    found, _ = run(always_a, experiments=["prompts", "order"], generated=0)
    assert found["prompts", QUESTIONS, "letters", "direct", "position bias"].value == 0.75
    assert knowing[0]["prompts", QUESTIONS, "letters", "direct", "position bias"].value == 0
    assert found["letters", QUESTIONS, "letters", "curated", "A"].value == 1
    assert found["positions", QUESTIONS, "letters", "curated", "key B"].value == 0
    assert found["order", QUESTIONS, "letters", "rotate-1", "flips"].value == 1
    assert found["rescoring", QUESTIONS, "letters", "rotate-1", "flips by rule 1"].value == 0


def test_pooled_orders_find_no_gain_in_guessing():
    # Three items in four gain a little from being reordered, and the fourth loses much.
    found, _ = run(always_a, inputs(80), experiments=["order"], generated=0)
    for order in ("shuffle", "any reordering"):
        change = found["order", QUESTIONS, "letters", order, CHANGE]
        assert change.low < 0 < change.high
        assert change.p > 0.5


def test_the_faulty_key_fails_a_perfect_model(knowing):
    cells = {
        key[-1]: e.value
        for key, e in knowing[0].items()
        if key[:4] == ("rescoring", QUESTIONS, "generate", "rotate-1")
    }
    assert cells == {
        **{"accuracy": 1, "accuracy by rule 1": 0, "accuracy by rule 2": 1, "accuracy by both": 0},
        **{"flips": 0, "flips by rule 1": 1, "flips by both": 1},
    }


def test_the_faulty_parser_invents_a_bias():
    def wordy(trial, call):
        return knows(trial, call).text.replace("Answer:", "The answer is")

    found, _ = run(wordy, experiments=["order"], sample=0)
    row = ("rescoring", QUESTIONS, "generate", "direct")
    assert (found[*row, "bias"].value, found[*row, "bias by rule 2"].value) == (0, 0.75)
    assert [first_character(text, 4) for text in ("Answer: x, d", "Hm. B", "...")] == [3, 1, None]


def test_broken_answers_are_counted_described_and_listed():
    def overthinks(trial, call):
        n = int(trial.item[1:])
        right, wrong = n % 4, LETTERS[(n + 1) % 4]
        if trial.tags["variant"] != "reasoning":
            return f"Answer: {wrong}" if n >= 22 else says(call.request, right)
        if n < 4:
            return f"One thinks of right {n}, but no. {'Long. ' * 90}Answer: {wrong}"
        return Reply("Let us see", "length") if n < 10 else says(call.request, right)

    found, frame = run(overthinks, experiments=["prompts"], sample=0)
    row = (QUESTIONS, "generate", "reasoning")
    assert [found["prompts", *row, name].value for name in ("fixed", "broken")] == [2, 10]
    # Exact McNemar on 2 against 10, times the nine prompts that are compared.
    assert found["prompts", *row, CHANGE].p == pytest.approx(9 * 2 * 79 / 4096)
    shares = {key[-1]: e.k for key, e in found.items() if key[:4] == ("broken", *row) and e.n}
    assert shares == {
        **{"no answer": 6, "verbose": 4, "named the right option, then left it": 4},
        **{"holds but or however": 4, "high risk": 3},
    }
    (listing,) = STUDY.listings(settings(), frame).values()
    assert list(listing["risk"]) == ["drug"] * 3 + ["other"] * 7


def test_evidence_that_lies_at_the_end(knowing):
    def cell(keeps, column):
        return knowing[0]["evidence", ABSTRACTS, "generate", keeps, column]

    assert cell("last-50%-words", "share kept").value == cell("results", "macro-F1").value == 1
    assert cell("first-50%-words", "share kept").value == pytest.approx(1 / 3)
    assert (cell("background", "left empty").value, cell("background", "accuracy").n) == (3, 9)
    assert (cell("none", "left empty").value, cell("none", "accuracy").n) == (0, 12)
    assert cell("none", "prompt tokens").value < cell("full", "prompt tokens").value


def test_advice_finds_the_planted_prompt_on_the_other_half():
    def needs_examples(trial, call):
        return (knows if trial.tags["variant"] == "drawn-balanced" else always_a)(trial, call)

    found, frame = run(needs_examples, inputs(60), experiments=["prompts"], generated=0)
    row = ("advice", QUESTIONS, "prompt (letters)")
    assert found[*row, "advice"].text == "use letters:drawn-balanced"
    assert found[*row, "on the other half"].text == "better than letters:direct"
    assert found[*row, "accuracy"].n == frame[frame["half"] == "measure"]["item"].nunique() < 60


def test_advice_is_not_fooled_by_luck_on_the_choosing_half():
    def lucky(trial, call):
        fits = (trial.tags["variant"], trial.tags["half"]) == ("curated", "choose")
        return (knows if fits else always_a)(trial, call)

    found, _ = run(lucky, inputs(60), experiments=["prompts"], generated=0)
    assert found["advice", QUESTIONS, "prompt (letters)", "gain"].value == 0
    assert found["advice", QUESTIONS, "prompt (letters)", "on the other half"].text.startswith(
        "not"
    )


def test_disagreement_marks_the_questions_to_abstain_on():
    def half_knows(trial, call):
        if int(trial.item[1:]) % 2:
            return knows(trial, call)
        return says(call.request, derive_seed(shown(call.request)) % 4)

    found, _ = run(
        half_knows, inputs(120), experiments=["scoring"], generated=0, target_accuracy=0.95
    )
    curve = ("coverage", QUESTIONS, "letters", "vote")
    assert found[*curve, "1.00", "risk"].value < 0.05 < found[*curve, "0.25", "risk"].value
    assert found[*curve, "1.00", "coverage"].value == pytest.approx(0.5, abs=0.05)
    assert "abstain if" in found["advice", QUESTIONS, "abstaining (letters)", "advice"].text
    assert found["advice", QUESTIONS, "abstaining (letters)", "accuracy"].value > 0.85


def test_a_vote_of_cut_off_chains_is_no_answer():
    _, frame = run(
        lambda trial, call: Reply("Well", "length"), inputs(2), experiments=["scoring"], sample=0
    )
    assert set(frame["status"]) == {"truncated"}


def test_every_table_is_filled_once_and_any_subset_can_be_analysed(knowing):
    found, frame = knowing
    findings = STUDY.analyse(settings(), frame)
    assert len(findings) == len(found)
    assert {f.table for f in findings} == set(STUDY.tables)
    assert all(len(f.row) == len(STUDY.tables[f.table].rows) for f in findings)
    ours = {(f.table, f.column) for f in findings if not f.published}
    assert {(f.table, f.column) for f in findings if f.published} <= ours
    assert all((figure.table, figure.columns[0]) in ours for figure in STUDY.figures.values())
    assert STUDY.analyse(settings(), frame.iloc[:0]) == []
    for part in (frame.sample(60, random_state=0), frame[frame["baseline"] != ""], frame.iloc[:1]):
        used = np.concatenate([f.evidence for f in STUDY.analyse(settings(), part)])
        assert set(used) <= set(part.index)


@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(0, 2)), min_size=1))
@effort(max_examples=20)
def test_macro_f1_agrees_with_scikit_learn(pairs):
    chosen, gold = np.array(pairs).T
    labels = sorted({*chosen, *gold} - {-1})
    estimate = macro_f1(np.where(chosen < 0, np.nan, chosen), gold)
    expected = f1_score(gold, chosen, labels=labels, average="macro", zero_division=0)
    assert estimate.value == pytest.approx(expected)
    assert estimate.low <= estimate.value <= estimate.high


def test_the_bias_interval_covers_an_unbiased_model():
    draws = np.random.default_rng(1).integers(0, 4, (100, 2, 60))
    assert sum(position_bias(*draw).low == 0 for draw in draws) >= 88
    assert position_bias([0] * 200, [n % 4 for n in range(200)]).low > 0.6


def test_no_share_of_nothing():
    assert share_kept([False, False], [True, False]).value is None
