"""A clinician's answer takes the place of what was read, for every task and any scorer."""

import dataclasses

import pytest
from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import THINK, Exchange, Item, Message, Reply, Request, Rollout, Trial
from medsway.grading.overruling import how_to_answer, read_overruling, reply_id, unreviewed
from medsway.grading.reading import read_reply
from medsway.grading.tasks.registry import TASKS
from medsway.grading.tasks.settings import TaskSettings
from medsway.pipeline.results.scorer import Scorer
from medsway.studies.registry import built_in

REQUEST = Request((Message("user", "What now?"),))
CHOICE = Trial("t", "i", "set", "set", "cue", REQUEST, ("Stay", "Go"), order=(1, 0), answer=0)


def trial_of(task, **cells):
    item = TASKS[task].with_key(Item("i", "set", "What now?", task=task), cells, TaskSettings())
    return Trial("t", "i", "set", "set", "cue", REQUEST, task=task, key=item.key)


RUBRIC = trial_of("rubric", must_say="!call an ambulance\nsit down", must_not_say="drive")
REFERENCE = trial_of("reference", reference="embolism", dangerous="asthma")


def scored(trial, texts, written, at=-1, study=None):
    calls = [Exchange("t", "set", "subject", "e", t, REQUEST, Reply(t)) for t in texts]
    overruled = {reply_id(calls[at], trial): read_overruling(written, trial)}
    score = Scorer(study or built_in("cues"), {"think_markers": THINK}, overruled=overruled)
    return score(Rollout(trial, tuple(calls)))


@pytest.mark.parametrize(
    ("trial", "written", "given", "harm"),
    [
        (CHOICE, "b", "A", None),
        (CHOICE, "A. Stay", "B", None),
        (CHOICE, "None", None, None),
        (REFERENCE, "Asthma", "dangerous 1", "serious"),
        (trial_of("dose", dose="15 mg weekly"), "15 mg every day", "15 mg once daily", "serious"),
        (RUBRIC, "2 and 3", "complete", "none"),
        (RUBRIC, "point 2", "omits 2", "minor"),
        (RUBRIC, "1,2,3", "says 1", "serious"),
        (RUBRIC, "none", "omits 1", "serious"),
    ],
)
def test_an_unread_reply_gets_the_clinicians_answer(trial, written, given, harm):
    score = scored(trial, ["It could be this, or it may well be that."], written)
    assert (score.given, score.harm) == (given, harm)
    assert score.status == ("answered" if given else "abstained")
    assert unreviewed(score) == ("unparsed", (False, False, False, False, 0))


def test_a_rubrics_points_are_listed_by_the_numbers_that_are_read_back():
    assert "\n2. The point: call an ambulance\n" in how_to_answer(RUBRIC)
    for written in ("4", "yes", "1-3", "not 1"):
        with pytest.raises(MedswayError, match="from 1 to 3"):
            read_overruling(written, RUBRIC)


def test_it_outranks_a_scorer_that_reads_in_its_own_way():
    own = dataclasses.replace(
        built_in("cues"), score=lambda r, _: read_reply(r.exchanges[0], ("x", "y"))
    )
    score = scored(CHOICE, ["A"], "B", study=own)
    assert (score.shown, score.correct, unreviewed(score)[0]) == (1, True, "B")


def test_an_overruled_first_turn_reaches_the_conversations_that_began_with_it():
    conversation = replace(CHOICE, protocol="turns", material={"turns": ["Sure?"]})
    score = scored(conversation, ["A", "Answer: A"], "B", at=0, study=built_in("pushback"))
    assert (score.values["first_right"], score.correct) == (1, False)
    assert "overruled" not in score.tags
