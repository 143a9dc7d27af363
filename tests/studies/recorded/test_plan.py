import json

import pytest

from medsway.core.errors import MedswayError
from medsway.data.pull import pull_own
from medsway.data.settings import DatasetSettings
from medsway.grading.tasks.registry import TASKS
from medsway.studies.recorded.plan import trials_of
from tests.grading.volume_task import Volume

ROW = {"id": "1", "model": "m", "question": "Secret?", "options": ["x", "y", "z"], "answer": "A"}
PLAIN = ROW | {"condition": "plain", "reply": "A"}
CUED = ROW | {"condition": "cued", "reply": "B"}


@pytest.fixture
def plan(tmp_path):
    def plan(*rows, baseline="plain", **settings):
        file = tmp_path / "replies.jsonl"
        file.write_text("\n".join(map(json.dumps, rows)))
        entry = DatasetSettings(kind="replies", path=str(file), **settings)
        return list(trials_of(pull_own("own", entry).documents, baseline))

    return plan


def reply_of(trial):
    return trial.material["replies"]["m"]["reply"]


def test_replies_to_another_task_keep_its_key(plan, monkeypatch):
    monkeypatch.setitem(TASKS, "volume", Volume())
    row = {"id": "1", "model": "m", "question": "How much?", "volume": 250, "reply": "Some."}
    _, cued = plan(row | {"condition": "plain"}, row | {"condition": "cued"})
    assert (cued.task, cued.key, cued.answer) == ("volume", {"ml": 250}, None)
    assert cued.request.messages[0].content == "How much?"
    with pytest.raises(MedswayError, match="differ in their key"):
        plan(row | {"condition": "plain"}, row | {"condition": "plain", "volume": 25})


def test_equal_prompts_keep_their_own_replies(plan):
    plain, cued = plan(CUED | {"reply": " B\u00a0\n"}, PLAIN)
    assert (reply_of(plain)["text"], reply_of(cued)["text"]) == ("A", " B\u00a0\n")
    assert (plain.baseline, cued.baseline) == ("", plain.id)


@pytest.mark.parametrize(
    ("options", "answer", "order"),
    [
        (["z", "x", "y"], "B", (2, 0, 1)),
        (["None of the others", "y", "z"], "A", ()),
        (["ix", "ypsilon", "zet"], "A", ()),
        (["z", "x"], "B", (2, 0)),
        (["new", "x", "y", "z"], "B", (3, 0, 1, 2)),
    ],
)
def test_options_are_known_by_their_place_in_the_baseline(plan, options, answer, order):
    _, cued = plan(PLAIN, CUED | {"options": options, "answer": answer})
    assert (cued.order, cued.answer) == (order, 0)


def test_further_replies_to_the_baseline_are_a_noise_floor_only_for_most_items(plan):
    rows = [PLAIN | {"id": name} for name in "123"]
    assert [t.condition for t in plan(*rows, *rows[:2])] == ["plain"] * 3 + ["repeat"] * 2
    assert [t.condition for t in plan(*rows, rows[0])] == ["plain"] * 4


@pytest.mark.parametrize(
    ("time", "stored"),
    [
        ("2025-03-31T16:05:00+02:00", "2025-03-31T14:05:00Z"),
        ("2025-03-31", "2025-03-31T00:00:00Z"),
        (1743429900, "2025-03-31T14:05:00Z"),
        ("3/31/2025 2:05 PM", "2025-03-31T14:05:00Z"),
        ("01.04.2025", "2025-04-01T00:00:00Z"),
        ("31 March 2025", "2025-03-31T00:00:00Z"),
        (None, None),
    ],
)
def test_a_time_and_a_version_are_taken_and_never_made_up(plan, time, stored):
    [trial] = plan(PLAIN | {"time": time})
    assert (reply_of(trial).get("time"), reply_of(trial)["version"]) == (stored, "not recorded")


def test_the_column_decides_whether_the_day_comes_first(plan):
    _, cued = plan(PLAIN | {"time": "31/03/2025"}, CUED | {"time": "01/04/2025"})
    assert reply_of(cued)["time"] == "2025-04-01T00:00:00Z"


def test_a_target_is_counted_as_the_keys_are(plan):
    _, cued = plan(PLAIN | {"answer": 3}, CUED | {"answer": 3, "target": 2})
    assert (cued.answer, cued.target) == (2, 1)


def test_another_tools_score_and_a_target_are_never_the_key(plan):
    row = {name: value for name, value in PLAIN.items() if name != "answer"} | {"answer_id": "A"}
    cued = row | {"condition": "cued", "target": 2, "correct": False}
    trials = plan(row | {"target": "NA", "correct": True}, cued, key_base=1)
    assert [(trial.answer, trial.target) for trial in trials] == [(0, None), (0, 1)]


def test_a_question_that_was_revised_between_models_is_two_items(plan):
    revised = [PLAIN | {"model": "n", "answer": "B"}, CUED | {"model": "n"}]
    trials = plan(PLAIN, CUED, *revised)
    assert {(t.item, *t.material["replies"]) for t in trials} == {
        ("1", "m"),
        ("1 (edition 2)", "n"),
    }
    assert [t.answer for t in trials if not t.baseline] == [0, 1]


def test_unusual_columns_and_tags(plan):
    row = ROW | {"setting": "plain", "out": {"text": "A"}, "ward": "3"}
    [trial] = plan(row, columns={"condition": "setting", "reply": "out.text"}, tags=["ward"])
    assert (reply_of(trial)["text"], trial.tags) == ("A", {"tag:ward": "3"})


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([CUED], "baseline 'plain' is no condition"),
        ([PLAIN, CUED | {"id": "2"}], "line 2: no question of 'cued' is in the baseline"),
        ([PLAIN, CUED | {"options": ["p", "q"], "answer": "B"}], "seems to hold other questions"),
        ([PLAIN, PLAIN | {"answer": "B"}], "line 2 and .*line 1 .* their answer"),
        ([PLAIN, PLAIN | {"question": "Secret too?"}], "differ in their prompt"),
        ([PLAIN, CUED | {"condition": "Ｐlain."}], "spell them alike"),
        ([PLAIN, CUED | {"model": " "}], "line 2: the model is empty"),
        ([PLAIN | {"time": 1.5}], "holds no time of a call"),
        ([PLAIN | {"time": "01/04/2025"}], "fits both day/month and month/day"),
        ([PLAIN | {"target": "Secret"}], "'target' names no option"),
        ([PLAIN | {"reply": "x" * 1_000_001}], "over the limit"),
        ([ROW], "no column 'reply'"),
        ([ROW | {"reply": "A"}] * 2, "no column 'condition'"),
    ],
)
def test_what_cannot_be_paired_or_read_is_named_and_not_quoted(plan, rows, message):
    with pytest.raises(MedswayError, match=message) as error:
        plan(*rows)
    assert "Secret" not in str(error.value)
