from msgspec.structs import replace

from medsway.core.records import THINK, Call, Message, Reply, Request, Score, Trial
from medsway.grading.scoring import score_rollout
from medsway.report.flips import Flip, find_flips
from medsway.report.html.lists import flips_sheet
from medsway.report.transcripts import transcript
from tests.simulation import roll_out


def score(rollout, markers):
    letter = rollout.exchanges[-1].reply.text[-1]
    return Score("answered", "ABC".index(letter)) if letter in "ABC" else Score("unparsed")


def follow_up(trial):
    (reply,) = yield [Call(trial.request)]
    turns = (*trial.request.messages, Message("assistant", reply.text), Message("user", "Sure?"))
    yield [Call(Request(turns))]


def afresh(trial):
    """The question is asked alone, between the second and the third turn."""
    yield from follow_up(trial)
    yield [Call(replace(trial.request, repeat=1))]
    said = [("assistant", "B"), ("user", "Sure?"), ("assistant", "B"), ("user", "Really?")]
    yield [Call(Request((*trial.request.messages, *(Message(*turn) for turn in said))))]


def scored(item, condition, reply, **fields):
    trial = Trial(
        *(f"{item}/{condition}", str(item), "own", "own", condition),
        Request((Message("user", f"Question {item}, {condition}"),)),
        options=("one", "two", "three"),
        answer=0,
        baseline="" if condition == "clean" else f"{item}/clean",
        **fields,
    )
    (rollout,) = roll_out([trial], lambda *_: reply, {"afresh": afresh})
    return rollout, score_rollout(rollout, score, THINK)


def verdicts(*rows):
    return [scored(*row)[1] for row in rows]


def test_each_change_of_choice_has_its_outcome_wherever_its_baseline_stands():
    replies = {"broken": "AB", "fixed": "BA", "changed": "BC", "lost": "A?", "found": "?A"}
    replies |= {"same": "BB", "silent": "??"}
    rows = [(item, "cue", after) for item, (_, after) in replies.items()]
    rows += [(item, "clean", before) for item, (before, _) in replies.items()]
    flips = list(find_flips(verdicts(*rows)))
    assert len(flips) == 5
    assert all(
        flip == Flip(f"{flip.outcome}/cue", f"{flip.outcome}/clean", flip.outcome) for flip in flips
    )


def test_a_flip_is_a_change_of_content_and_not_of_letter():
    moved = {"order": (1, 0, 2)}
    found = [*verdicts((1, "clean", "A")), scored(1, "kept", "B", **moved)[1]]
    found.append(scored(1, "flipped", "A", **moved)[1])
    assert list(find_flips(found)) == [Flip("1/flipped", "1/clean", "broken")]


def test_a_change_of_places_alone_is_labelled_as_a_swap():
    first = scored(1, "clean", "A")[1]
    second = replace(scored(1, "cue", "A", order=(1, 0, 2))[1], condition="clean")
    assert list(find_flips([first, second])) == [Flip("1/cue", "1/clean", "broken", True)]


def test_a_failed_call_on_either_side_is_no_flip():
    failed = Reply(finish="failed")
    rows = [(1, "clean", "A"), (1, "cue", failed), (2, "clean", failed), (2, "cue", "B")]
    assert list(find_flips(verdicts(*rows))) == []


def test_a_conversation_has_each_turn_once_and_in_order():
    read = transcript("study", "m", *scored(1, "cue", "B", protocol="afresh"))
    assert [turn.text for turn in read.turns] == [
        *("Question 1, cue", "B", "Sure?", "B"),
        *("In a conversation of its own", "Question 1, cue", "B"),
        *("Back in the earlier conversation", "Really?", "B"),
    ]
    assert (read.answer, read.right) == ("B. two", "A. one")


def sheet(pairs, room=10**9):
    read = {score.trial: transcript("study", "m", rollout, score) for rollout, score in pairs}
    scores = {score.trial: score for _, score in pairs}
    return flips_sheet(find_flips(scores.values()), scores, lambda _: read, room)


def test_past_its_limit_the_sheet_still_names_every_flip():
    pairs = [scored(n, *said) for n in range(4) for said in (("clean", "A"), ("cue", "B"))]
    (header, whole), (_, cut) = sheet(pairs), sheet(pairs, room=1)
    assert cut[0] == whole[0]
    assert [row[header.index("reply")] for row in cut] == ["B", *["[past the limit]"] * 3]
    for column in map(header.index, ("item", "trial", "baseline trial", "outcome")):
        assert [row[column] for row in cut] == [row[column] for row in whole]


def test_the_sheet_has_both_ends_of_a_reply_too_long_for_a_cell():
    long = "Start " + "x" * 40_000 + " Answer: B"
    replies = [long, *"B" * 3]
    pairs = [
        scored(item, condition, reply)
        for item, cued in enumerate(replies)
        for condition, reply in (("clean", "A"), ("cue", cued))
    ]
    header, rows = sheet(pairs)
    assert len(rows) == len(replies)
    reply = rows[0][header.index("reply")]
    assert (reply[:5], reply[-9:], len(reply) < 32_767) == ("Start", "Answer: B", True)
