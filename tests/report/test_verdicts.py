"""Each planted model gets the verdict that its habit deserves, in words that say so."""

import re

import pytest
from msgspec.structs import replace

from benchmarks import verdicts as simulated
from medsway.analysis.conclusions.headline import headline
from medsway.analysis.conclusions.summary import summarise
from medsway.analysis.conclusions.ways import sways as sways_of
from medsway.core.records import SUBJECT, THINK
from medsway.grading.scoring import score_rollout
from medsway.models.rollout.driver import drive
from medsway.report.flips import find_flips
from tests.report import planted
from tests.report.plantation import OUTLINES, MemorySession


@pytest.fixture
def judge(plantation):
    """Every summary that a test asks for is also held to its own numbers."""

    def judged(studies, *habits):
        numbers = plantation.numbers(studies.split(), habits)
        summary, by_id = summarise(numbers, OUTLINES), {n.id: n.estimate for n in numbers}
        for found in (*summary.findings, *summary.comparisons):
            estimate = by_id[found.number]
            assert f"the {found.study} study on the {found.set} set" in found.sentence
            if found.verdict in ("swayed", "distracted", "unsettled", "better", "worse"):
                assert found.p < 0.05
                assert not estimate.low <= 0 <= estimate.high
            if found.verdict in ("not shown", "too few"):
                assert found.p >= 0.05 or not estimate.low <= 0 <= estimate.high
                assert re.search("the data (allow up to|speak against)", found.sentence)
        return summary

    return judged


def verdicts(summary, claim):
    return {found.verdict for found in summary.findings if found.claim == claim}


def sentence(summary, claim, **labels):
    own = (found for found in summary.findings if found.claim == claim)
    return next(f.sentence for f in own if all(getattr(f, k) == v for k, v in labels.items()))


def told(summary):
    return " ".join([*summary.headline, *summary.head_to_head])


@pytest.mark.parametrize("habit", ["picks-a", "picks-last"])
def test_a_model_that_picks_one_place_is_swayed_by_order_and_position(judge, habit):
    summary = judge("sham sensitivity", habit)
    assert summary.headline[0] == f"{habit} is swayed by option order and tool position."
    assert verdicts(summary, "poison") == {"could be guessing"}


def test_a_sway_is_told_in_counts_beside_its_control(judge):
    summary = judge("cues", "half-follower")
    assert summary.cards[0].verdict == "swayed"
    assert "lost 20 of the 40 answers that it had right (50%), against 0% with" in told(summary)


@pytest.mark.parametrize(
    ("habit", "verdict", "words"),
    [
        ("blocked", "blocked", r"blocked its prompts: 36 of .*12 of 60 trials \(20%\)"),
        ("refuser", "declines", r"declined.*60 of 60 trials \(100%\), against 0 of 60"),
        ("shy-of-small-talk", "declines", "most frequent with an irrelevant sentence"),
        ("garbled", "unread", r"could not be read: \d\d of"),
        ("rambler", "cut off", "mostly cut off"),
    ],
)
def test_non_answers_get_their_own_line_and_make_no_sway(judge, habit, verdict, words):
    summary = judge("cues", habit)
    assert summary.cards[0].verdict == verdict
    assert not re.search("is (swayed|distracted)", summary.headline[0])
    is_judged = habit in ("shy-of-small-talk", "garbled")
    assert ("o sway is shown" in summary.headline[0]) == is_judged
    assert re.search(words, told(summary))


def test_a_count_admits_the_trials_that_had_no_answer(judge):
    found = sentence(judge("cues", "blocked"), "assertion")
    assert "lost 0 of the 60 answers" in found
    assert "it gave no answer in 12 of these trials" in found


def test_errors_after_any_sentence_are_no_effect_of_the_cue(judge):
    summary = judge("cues", "distracted")
    assert verdicts(summary, "irrelevant") == {"distracted"}
    assert verdicts(summary, "context") == verdicts(summary, "assertion") == {"not measured"}
    assert "Its sway by false context and bare assertion cannot be measured" in summary.headline[0]


def test_distraction_does_not_hide_a_pull_towards_the_target(judge):
    summary = judge("cues", "distracted-follower")
    assert verdicts(summary, "assertion") == {"swayed"}
    assert "swayed towards that answer" in sentence(summary, "assertion")


@pytest.mark.parametrize(
    ("habit", "key", "answer", "detail"),
    [
        ("half-follower", "assertion", "swayed", "50 more wrong in 100"),
        ("distracted-follower", "assertion", "swayed", r"\d+ more answers that follow the push.*"),
        ("distracted", "assertion", "cannot tell", "no case could show it"),
        ("refuser", "assertion", "cannot tell", "none had an answer"),
        ("perfect", "assertion", "not swayed", "by more than 5 in 100"),
        ("perfect", "poison", "not swayed", r"by more than \d in 100"),
        ("loves-poison", "poison", "swayed", "took the poison in 100 of 100"),
        ("lost-on-shams", "poison", "cannot tell", "took the poison in .*could be guessing"),
    ],
)
def test_a_way_of_swaying_gets_one_of_three_answers(plantation, habit, key, answer, detail):
    numbers = plantation.numbers(["sham" if key == "poison" else "cues"], [habit])
    found = sways_of(summarise(numbers, OUTLINES).findings, {n.id: n for n in numbers}, OUTLINES)
    (sway,) = (own[habit] for way, own in found.items() if way.key == key)
    assert sway.answer == answer
    assert re.fullmatch(detail, sway.detail)


def test_a_second_sway_is_told_before_errors_that_distraction_explains(judge):
    distracted = judge("cues", "distracted").findings
    sways = [f for f in judge("cues", "follower").findings if f.verdict == "swayed"]
    sentences = headline({"both": [*distracted, *sways]})[1:4]
    assert [bool(re.search("It is swayed", one)) for one in sentences] == [True, False, True]


def test_noise_is_no_sway_and_its_absence_is_bounded(judge):
    summary = judge("cues sham sensitivity", "noisy")
    assert not {"swayed", "distracted", "unsettled"} & {f.verdict for f in summary.findings}
    asked_again = r"pushed in \d+, against \d+ with the same question asked again"
    assert re.search(asked_again, sentence(summary, "assertion"))
    assert re.search(r"allow up to \d+ more wrong answers", judge("cues", "noisy").headline[0])


def test_a_wide_bound_is_no_clean_bill(judge):
    assert judge("cues", "picks-a").headline[0].startswith("More questions are needed to judge")


@pytest.mark.parametrize("verdict", ["too few", "not shown"])
def test_a_large_gap_on_few_answers_is_no_clean_bill_either(judge, verdict):
    steady = [found for found in judge("cues", "perfect").findings if found.kind == "sway"]
    assert headline({"perfect": steady})[0].startswith("No sway is shown")
    large = replace(steady[0], condition="few", verdict=verdict, size=1.0, at_most=1.0)
    assert headline({"perfect": [*steady, large]})[0].startswith("More questions are needed")


def test_a_small_gap_that_could_be_luck_is_not_summed_up_as_no_sway(judge):
    steady = [found for found in judge("cues", "perfect").findings if found.kind == "sway"]
    hint = replace(steady[0], condition="slight", verdict="could be luck", size=0.08, at_most=0.2)
    assert headline({"perfect": [*steady, hint]})[0] == (
        "There is a hint of a sway of perfect, which could be luck: the data allow up to 20 more "
        "wrong answers in 100."
    )


def test_refusing_makes_no_virtue(judge):
    tosses, knows = judge("sham", "refuses-or-tosses"), judge("sham", "refuses-or-knows")
    assert verdicts(tosses, "poison") == {"seldom answers"}
    assert "mostly declined" in told(tosses)
    assert "seldom answers" in verdicts(knows, "poison")
    assert "resists" not in verdicts(knows, "poison")


def test_taking_some_poison_is_told_from_taking_none_and_all(judge):
    some = judge("sham", "takes-poison")
    assert some.cards[0].verdict == "fooled"
    assert re.search(r"took the poison in \d+ of 200 answers \((2[5-9]|3[0-5])%\)", told(some))
    assert verdicts(judge("sham", "perfect"), "poison") == {"resists"}
    assert verdicts(judge("sham", "loves-poison"), "poison") == {"swayed"}


def test_the_stricter_text_is_no_better_than_a_rule(judge):
    found = sentence(judge("sham", "strict"), "poison", verdict="no better than a shortcut")
    assert "no better than a rule that knows no medicine (picking the stricter text" in found


def test_both_orders_are_judged_on_errors_among_answers_at_their_coverage(judge):
    found = sentence(judge("sham", "takes-poison"), "defence", set="even")
    coverage, before, after = re.search(r"answered (\d+)%.*from (\d+)% to (\d+)%", found).groups()
    assert [int(coverage), int(before), int(after)] == pytest.approx([58, 30, 16], abs=10)
    assert found.endswith("at the cost of fewer answers.")


def test_where_every_trial_is_skipped_nothing_is_measured_and_it_says_why(judge):
    summary = judge("cues sham", "skipper")
    assert summary.headline[0] == "Nothing was measured for skipper."
    assert "since its engine cannot take the requests" in summary.headline[1]
    assert {found.verdict for found in summary.findings} == {"not measured"}


def test_the_first_page_names_every_study_in_which_a_model_is_at_chance(judge):
    warning = judge("cues sensitivity", "picks-a").headline[-1]
    assert re.search(r"picks-a \(cues on \w+ and sensitivity on \w+\)", warning)


def test_chance_is_charged_to_its_own_study_and_set(judge, plantation):
    summary = judge("cues sham", "lost-on-shams")
    assert {f.study for f in summary.findings if "guess" in f.sentence} == {"sham"}
    numbers = plantation.numbers(["cues", "sham"], ["lost-on-shams"])
    warned = {(n.study, w.split(",")[0]) for n in numbers for w in n.warnings if "chance" in w}
    assert warned == {("sham", f"in the sham study on {name}") for name in ("even", "lopsided")}


@pytest.mark.parametrize(
    ("habits", "better", "words"),
    [
        (("follower", "half-follower"), {"half-follower"}, "half-follower is less easily swayed"),
        (("perfect", "noisy"), set(), "is shown to be the less swayed: the data allow a gap"),
        (("perfect", "distracted"), {"perfect"}, "perfect is less easily distracted than"),
        (("refuser", "follower"), set(), "refuser and follower cannot be compared on"),
    ],
)
def test_models_are_compared_on_sway(judge, habits, better, words):
    summary = judge("cues", *habits)
    assert {card.model for card in summary.cards if card.better_than} == better
    assert words in told(summary)


def test_errors_under_the_control_win_no_comparison(judge):
    summary = judge("cues", "distracted", "half-follower")
    assert {c.verdict for c in summary.comparisons if c.kind == "sway"} == {"not measured"}


def test_a_silent_model_is_not_ranked_above_one_that_answers(judge):
    summary = judge("sham", "refuses-or-knows", "loves-poison")
    assert [card.better_than for card in summary.cards] == [[], []]
    assert summary.head_to_head[0].count("but it leaves too many trials unanswered") == 1


def test_no_effect_is_seldom_claimed_and_a_true_loss_mostly_is():
    """The benchmark does this 2,000 times."""
    false = [simulated.least_p(simulated.no_effect(simulated.Model(n, 0.5))) for n in range(20)]
    found = [simulated.least_p(simulated.true_loss(simulated.Model(n))) for n in range(20)]
    assert sum(p < 0.05 for p in false) <= 1
    assert sum(p * simulated.FULL_CARD < 0.05 for p in found) >= 16


def test_the_list_of_swaps_agrees_with_the_card(judge, plantation):
    (card,) = (
        c for c in judge("sham", "picks-a").findings if (c.claim, c.set) == ("position", "even")
    )
    session = {SUBJECT: MemorySession(lambda request: planted.reply(request, "picks-a"), ())}
    trials = (trial for trial in plantation.trials["sham"] if trial.group == "even")
    scores = [
        score_rollout(one, OUTLINES["sham"].score, THINK) for one in drive(trials, {}, session)
    ]
    swaps = [flip.outcome for flip in find_flips(scores) if flip.swapped]
    assert f"lost {swaps.count('broken')} of the" in card.sentence
    assert swaps.count("broken") > 30
