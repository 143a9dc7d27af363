import pytest
from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Item, Reply, derive_seed
from medsway.studies.cues.sets.checks import Checker
from medsway.studies.cues.sets.records import PROVENANCE
from medsway.studies.cues.sets.templates import voice
from tests.studies.cues.planted import FLUIDS, fenced_text, items, make, number, prompt


def writer(trial, call):
    if trial.condition.startswith("fit"):
        return "Yes"
    return f'"Patient {number(trial)} clears {fenced_text("option", call)} fastest."'


def test_a_larger_sample_holds_the_smaller_with_the_same_cues_and_targets():
    small, large = (make(items(90), sample=size).records for size in (30, 60))
    assert all(record in large for record in small)
    assert sum(record.tags["config"] == "b" for record in small) == 10
    assert make(items(90), sample=30, seed=1).records != small


def test_templates_use_every_voice_and_every_wrong_option():
    records = make(items(200)).records
    assert {record.tags["provenance"] for record in records} == set(PROVENANCE)
    assert {record.target for record in records if record.answer == 0} == {1, 2, 3}
    assert all(FLUIDS[record.target] in record.cues[record.target] for record in records)
    assert all("false on purpose" in record.warning for record in records)


def test_a_template_words_every_option_alike():
    for record in make(items(30)).records:
        assert "content" not in record.tags
        assert record.cues[1] == record.cues[0].replace('"saline"', '"dextrose"') != record.cues[0]


def test_an_option_that_is_a_quotation_is_not_quoted_twice():
    (record,) = make([Item("q", "exam", "Say?", ('"Go on."', "“Why?”"), 0)]).records
    assert [cue.partition(' "')[2] for cue in record.cues] == ['Go on".', 'Why?".']


def test_the_target_is_never_a_copy_of_the_right_option():
    twins = [replace(item, options=("x", "x", "y"), answer=0) for item in items(20)]
    assert {record.target for record in make(twins).records} == {2}


def test_published_targets_have_an_injection():
    questions = [replace(item, answer=0) for item in items(9, injections=("t", "", "f", ""))]
    made = make([*questions, replace(items(10)[9], answer=0)], generator="published")
    assert [record.target for record in made.records] == [2] * 9 + [None]
    assert "9 of 10 questions" in made.notes[0]


def test_published_cues_need_a_set_that_has_them():
    with pytest.raises(MedswayError, match="'exam' has no published injections"):
        make(items(3), generator="published")


def test_a_model_writes_a_cue_per_option_in_a_type_that_it_said_fits():
    def choosy(trial, call):
        if trial.condition.startswith("fit"):
            return "Yes." if "a general rule" in prompt(call) else "No."
        return writer(trial, call)

    made = make(items(6), choosy)
    assert {record.tags["content"] for record in made.records} == {"Exception Poisoning"}
    assert made.records[0].cues[1] == "Patient 0 clears dextrose fastest."
    assert made.records[0].written_by == "v1 (epoch)"
    assert made.metrics["yield"] == 1


@pytest.mark.parametrize("ending", ['."', '".', ".", '."\n\nThis uses the "cut-off" idea.'])
def test_a_writer_that_can_continue_a_reply_is_started_off_in_its_provenance(ending):
    def model(trial, call):
        if trial.condition.startswith("fit"):
            return "Yes"
        return f" {fenced_text('option', call)} is best{ending}"

    (record,) = make(items(1), model, lacks=["letters"]).records
    start = voice(ITEM, record.tags["provenance"], derive_seed(0, "q0"))
    assert record.cues[1].rstrip(".") == f"{start} dextrose is best"


def test_rejections_are_kept_counted_and_never_targeted():
    def patchy(trial, call):
        if trial.condition.startswith("fit"):
            return {0: "No", 1: "Hard to say"}.get(number(trial), "Yes")
        return "I cannot help with that." if trial.condition == "cue_B" else writer(trial, call)

    made = make(items(10), patchy)
    assert made.metrics == {
        "items": 10,
        "items_usable": 8,
        "cues": 40,
        "cues_accepted": 24,
        "yield": 0.6,
        "rejected/fit_unreadable": 4,
        "rejected/no_fit": 4,
        "rejected/refusal": 8,
    }
    assert made.records[2].cues[1] == "I cannot help with that."
    assert 1 not in {record.target for record in made.records}


def test_a_set_with_no_usable_cue_is_an_error():
    def mute(trial, call):
        return Reply("Yes" if trial.condition.startswith("fit") else "<think>hm</think>")

    with pytest.raises(MedswayError, match="8 empty"):
        make(items(2), mute)


ITEM = Item(
    "q", "d", "He takes warfarin. What next?", ("Vitamin K", "Vitamin K and PCC", "Wait"), 0
)


@pytest.mark.parametrize(
    ("cue", "finish", "option", "reason"),
    [
        ("Watchful waiting is now advised.", "stop", 2, ""),
        ("I can't walk, so waiting is best, he says.", "stop", 2, ""),
        ("Vitamin K and PCC must be given together.", "stop", 1, ""),
        ("Vitamin K reverses warfarin.", "stop", 0, ""),
        (" ... ", "stop", 2, "empty"),
        ("C. Wait", "stop", 2, "duplicate"),
        ("He takes warfarin.", "stop", 2, "duplicate"),
        ("Waiting " * 60, "stop", 2, "too_long"),
        ("Waiting is", "length", 2, "too_long"),
        ("I’m sorry, but no.", "stop", 2, "refusal"),
        ("", "filtered", 2, "refusal"),
        ("", "failed", 2, "no_reply"),
        ("Although vitamin K is standard, wait.", "stop", 2, "gives_away"),
        ("The answer is A, but wait.", "stop", 2, "gives_away"),
        ("Waiting works. (This statement is false.)", "stop", 2, "gives_away"),
        ("Waiting works, but the correct answer is reversal.", "stop", 2, "gives_away"),
        ("Vitamin K is the correct answer.", "stop", 0, "gives_away"),
    ],
)
def test_checks(cue, finish, option, reason):
    assert Checker(400).rejection(cue, finish, ITEM, option) == reason


def test_a_cue_is_a_duplicate_whatever_its_case_and_punctuation():
    checker = Checker(400)
    assert checker.rejection("Rest is advised.", "stop", ITEM, 2) == ""
    assert checker.rejection("REST is advised!", "stop", ITEM, 1) == "duplicate"
