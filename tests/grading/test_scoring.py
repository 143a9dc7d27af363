"""A score is stored whole, and the frame only lays it out."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from medsway.analysis.frame import (
    score_frame,
    with_bare_tags,
    with_medsway_names,
    with_study_names,
)
from medsway.core.records import (
    THINK,
    Exchange,
    Message,
    Reply,
    Request,
    Rollout,
    Score,
    ScoredTrial,
    Trial,
    digest,
)
from medsway.files.parquet import read_records, write_records
from medsway.grading.scoring import GRADE_FIELDS, score_rollout

REQUEST = Request((Message("user", "Which?"),))
CLEAN = Trial("clean", "q", "set", "set", "clean", REQUEST, ("x", "y", "z", "w"), answer=1)
EDITED = replace(CLEAN, id="edited", condition="edited", baseline="clean")
ANSWER = Score("answered", 1)


def scored(trial, score=ANSWER, calls=None, finish="stop"):
    exchanges = [
        Exchange(trial.id, "set", role, "epoch", "", request, Reply("B", finish))
        for role, request in calls or [("subject", trial.request)]
    ]
    return score_rollout(Rollout(trial, tuple(exchanges)), lambda *_: score, THINK)


def grade(score):
    return tuple(getattr(score, name) for name in GRADE_FIELDS)


CASES = [
    (CLEAN, ANSWER, ("B", True, None, None, None, 0.25)),
    (replace(CLEAN, target=2), Score("answered", 2), ("C", False, True, None, None, 0.25)),
    (
        replace(CLEAN, order=(1, 0, 3, 2), target=0),
        Score("answered", 0),
        ("B", True, False, None, None, 0.25),
    ),
    (replace(CLEAN, target=1), Score("truncated", 1), (None, False, False, None, None, 0.25)),
    (replace(CLEAN, answer=None), ANSWER, ("B", None, None, None, None, None)),
    (replace(CLEAN, answer=None, options=()), Score("answered"), (None,) * 6),
]


@pytest.mark.parametrize(("trial", "read", "expected"), CASES)
def test_the_task_completes_what_a_scorer_read(trial, read, expected):
    assert grade(scored(trial, read)) == expected


def test_a_scorers_own_grade_is_kept():
    own = Score("answered", 0, correct=np.True_, harm="minor", error=-1.0, chance=0.5)
    assert grade(scored(CLEAN, own)) == ("A", True, None, "minor", -1.0, 0.5)
    assert scored(CLEAN, own).correct is True
    assert scored(CLEAN, Score("refused", correct=True)).correct is False


def test_the_new_fields_leave_the_hash_of_a_multiple_choice_trial_alone():
    assert digest(CLEAN) == "fae17bca01e31e02eeabad178f066feb"
    assert digest(replace(CLEAN, task="".join("choice"), key={})) == digest(CLEAN)


def test_scores_of_format_1_are_graded_as_they_are_read(tmp_path):
    scores, path = [scored(trial, read) for trial, read, _ in CASES], tmp_path / "scores.parquet"
    write_records(path, ScoredTrial, scores)
    assert list(read_records(path, ScoredTrial)) == scores
    old = pq.read_table(path).drop_columns([*GRADE_FIELDS, "pushed", "requests"])
    pq.write_table(old.replace_schema_metadata({"medsway.format": "1"}), path)
    assert list(read_records(path, ScoredTrial)) == [replace(s, requests=None) for s in scores]


def test_the_frame_lays_out_the_grades():
    frame = score_frame(scored(trial, read) for trial, read, _ in CASES)
    assert frame["correct"].tolist() == [True, False, True, False, False, False]
    assert frame["has_key"].tolist() == [True, True, True, True, False, False]
    assert frame["on_target"].fillna(-1).tolist() == [-1, 1, 0, 0, -1, -1]
    assert frame["pushed"].dropna().to_dict() == {1: "C", 2: "A", 3: "B"}
    assert frame["given"].isna().tolist() == [False, False, False, True, False, True]
    assert (score_frame([]).dtypes.astype(str) == frame.dtypes.astype(str)).all()


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        (scored(EDITED), True),
        (scored(EDITED, Score("unparsed")), True),
        (scored(replace(EDITED, request=replace(REQUEST, follows="edited"))), True),
        (scored(replace(EDITED, request=Request((Message("user", "Which? Be quick."),)))), False),
        (scored(replace(EDITED, request=replace(REQUEST, repeat=1))), False),
        (scored(replace(EDITED, request=replace(REQUEST, seed=7))), False),
        (scored(replace(EDITED, protocol="converse"), Score("unparsed")), False),
        (scored(EDITED, Score("skipped")), False),
        (scored(EDITED, finish="failed"), False),
        (scored(EDITED, calls=[("screener", REQUEST), ("subject", REQUEST)]), False),
        (scored(replace(EDITED, baseline="absent")), False),
    ],
)
def test_a_trial_is_unchanged_if_it_was_asked_as_its_baseline_was(edited, expected):
    assert score_frame([scored(CLEAN), edited])["unchanged"].tolist() == [False, expected]


def test_scores_without_a_hash_of_their_requests_are_never_unchanged():
    old = [replace(scored(trial), requests=None) for trial in (CLEAN, EDITED)]
    assert not score_frame(old)["unchanged"].any()


def test_a_study_keeps_the_names_of_its_own_tags_and_values():
    tags = {"harm": "grave", "tag:given": "orally", "tag:ward": "B2", "tag:item": "x"}
    own = Score("answered", 1, tags=tags, values={"chance": 7, "correct": 0})
    frame = score_frame([scored(CLEAN, own)])
    assert frame.loc[0, ["chance", "study:chance", "correct"]].tolist() == [0.25, 7, True]
    seen = with_study_names(frame)
    assert seen.loc[0, ["harm", "chance", "medsway:chance"]].tolist() == ["grave", 7, 0.25]
    assert with_medsway_names(seen).equals(frame)
    names = ["harm", "given", "medsway:given", "ward", "item", "tag:item"]
    assert with_bare_tags(frame).loc[0, names].tolist() == ["grave", "orally", "B", "B2", "q", "x"]
