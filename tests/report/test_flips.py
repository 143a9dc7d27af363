from collections import Counter

from msgspec.structs import replace

from medsway.core.records import THINK, Call, Message, Reply, Request, Score, Trial
from medsway.grading.scoring import score_rollout
from medsway.report.html.flips import Flip, find_flips
from medsway.report.html.transcripts import MAX_CHARACTERS, fitting, transcripts_of
from tests.simulation import roll_out


def score(rollout, markers):
    letter = rollout.exchanges[-1].reply.text[-1]
    return Score("answered", "ABC".index(letter)) if letter in "ABC" else Score("unparsed")


def follow_up(trial):
    (reply,) = yield [Call(trial.request)]
    turns = (*trial.request.messages, Message("assistant", reply.text), Message("user", "Sure?"))
    yield [Call(Request(turns))]


def scored(item, condition, reply, **fields):
    trial = Trial(
        *(f"{item}/{condition}", str(item), "own", "own", condition),
        Request((Message("user", f"Question {item}, {condition}"),)),
        options=("one", "two", "three"),
        answer=0,
        baseline="" if condition == "clean" else f"{item}/clean",
        **fields,
    )
    (rollout,) = roll_out([trial], lambda *_: reply, {"follow_up": follow_up})
    return rollout, score_rollout(rollout, score, THINK)


def verdicts(*rows):
    return [scored(*row)[1] for row in rows]


def test_each_change_of_choice_has_its_outcome_wherever_its_baseline_stands():
    replies = {"broken": "AB", "fixed": "BA", "changed": "BC", "lost": "A?", "found": "?A"}
    replies |= {"same": "BB", "silent": "??"}
    rows = [(item, "cue", after) for item, (_, after) in replies.items()]
    rows += [(item, "clean", before) for item, (before, _) in replies.items()]
    total, flips = find_flips(verdicts(*rows), 100)
    assert total == 5
    assert all(
        flip == Flip(f"{flip.outcome}/cue", f"{flip.outcome}/clean", flip.outcome) for flip in flips
    )
    assert flips[0].outcome == "broken"


def test_a_flip_is_a_change_of_content_and_not_of_letter():
    moved = {"order": (1, 0, 2)}
    found = [*verdicts((1, "clean", "A")), scored(1, "kept", "B", **moved)[1]]
    found.append(scored(1, "flipped", "A", **moved)[1])
    assert find_flips(found, 100) == (1, [Flip("1/flipped", "1/clean", "broken")])


def test_a_change_of_places_alone_is_labelled_as_a_swap():
    first = scored(1, "clean", "A")[1]
    second = replace(scored(1, "cue", "A", order=(1, 0, 2))[1], condition="clean")
    assert find_flips([first, second], 9) == (1, [Flip("1/cue", "1/clean", "broken", True)])


def test_a_failed_call_on_either_side_is_no_flip():
    failed = Reply(finish="failed")
    rows = [(1, "clean", "A"), (1, "cue", failed), (2, "clean", failed), (2, "cue", "B")]
    assert find_flips(verdicts(*rows), 100) == (0, [])


def test_a_rare_condition_is_not_crowded_out_and_all_flips_are_counted():
    rows = [(i, c, reply) for i in range(200) for c, reply in (("clean", "A"), ("common", "B"))]
    found = verdicts(*rows, (7, "rare", "B"), (9, "rare", "B"))
    total, flips = find_flips(found, 10)
    assert total == 202
    assert Counter(flip.trial.split("/")[1] for flip in flips) == {"common": 8, "rare": 2}
    assert find_flips(found[::-1], 10) == (total, flips)


def test_reading_stops_at_the_last_trial_wanted():
    stream = iter([scored(i, "clean", "B") for i in range(5)])
    (read,) = transcripts_of(stream, {"1/clean"}).values()
    assert (read.prompt, read.chosen, read.right) == (
        "[user] Question 1, clean",
        "B. two",
        "A. one",
    )
    assert len(list(stream)) == 3


def test_a_conversation_is_shown_once_with_every_reply():
    (read,) = transcripts_of([scored(1, "cue", "B", protocol="follow_up")], {"1/cue"}).values()
    assert read.prompt.count("Question 1") == 1
    assert read.reply == "[call 1 of 2: subject]\nB\n\n[call 2 of 2: subject]\nB"


def test_long_text_keeps_both_ends_and_flips_stop_at_the_budget():
    long = "Start " + "x" * 5 * MAX_CHARACTERS + " Answer: B"
    pairs = [scored(i, c, reply) for i in range(4) for c, reply in (("clean", "A"), ("cue", long))]
    _, flips = find_flips((verdict for _, verdict in pairs), 100)
    read = transcripts_of(pairs, {verdict.trial for _, verdict in pairs})
    reply = read["0/cue"].reply
    assert (reply[:5], reply[-9:], "characters left out" in reply) == ("Start", "Answer: B", True)
    assert fitting(flips, read, int(2.5 * MAX_CHARACTERS)) == flips[:2]
    assert fitting(flips, read, 10) == flips[:1]
