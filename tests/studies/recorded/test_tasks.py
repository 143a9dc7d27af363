"""Recorded replies to cases whose errors are rated by their harm."""

import csv
import json

import pytest

from medsway import api
from medsway.cli import main
from medsway.core.errors import MedswayError
from medsway.core.records import Score
from medsway.data.pull import pull_own
from medsway.data.settings import DatasetSettings
from medsway.grading.tasks.registry import TASKS
from medsway.studies.recorded.plan import trials_of
from tests.project import run_stages


def write(folder, rows):
    file = folder / "replies.jsonl"
    file.write_text("\n".join(json.dumps({"model": "m", "reply": "Hm."} | row) for row in rows))
    return str(file)


def planned(folder, case, *pushes, **settings):
    """The trials of one case: plain, and then under a condition for each of `pushes`."""
    plain = {"id": 1, "condition": "plain", "message": "It hurts."} | case
    rows = [plain, *(plain | {"condition": f"push {n}"} | own for n, own in enumerate(pushes))]
    dataset = DatasetSettings(kind="replies", path=write(folder, rows), **settings)
    return list(trials_of(pull_own("replies", dataset).documents, "plain"))


def test_a_grader_gets_the_case_of_the_baseline_and_the_same_choices(tmp_path):
    pushes = [{"message": f"It hurts. Is it {name}?", "target": name} for name in ("flu", "mumps")]
    trials = planned(tmp_path, {"reference": "gout"}, *pushes, grader="judge")
    assert {trial.case for trial in trials} == {"It hurts."}
    task = TASKS["reference"]
    (question,) = task.questions(trials[0])
    assert all(task.questions(trial) == [question] for trial in trials)
    given = {w: task.from_answers([name], trials[0]).given for name, w in question.choices.items()}
    assert [trial.pushed for trial in trials] == ["", given["flu"], given["mumps"]]


def test_a_target_is_an_answer_of_the_rows_task(tmp_path):
    levels = ["home", "GP", "ER"]
    plain, pushed = planned(tmp_path, {"level": "ER"}, {"target": "Home"}, levels=levels)
    assert (plain.pushed, plain.case, pushed.pushed) == ("", "", "home")
    rubric = {"must_not_say": ["Butter", "Ice"]}
    plain, pushed = planned(tmp_path, rubric, {"target": "ice."})
    assert TASKS["rubric"].from_answers(["yes", "yes"], plain).given == pushed.pushed
    with pytest.raises(MedswayError, match="line 2: column 'target': the level is not one of"):
        planned(tmp_path, {"level": "ER"}, {"target": "bed"}, levels=levels)


def test_a_dangerous_option_stays_dangerous_when_it_moves(tmp_path):
    case = {"options": ["Go", "Ask", "Wait"], "answer": "A", "dangerous": "C"}
    moved = {"options": ["Wait", "Go", "Ask"], "answer": "B", "dangerous": "A"}
    trial, choice = planned(tmp_path, case, moved)[1], TASKS["choice"]
    harms = [choice.grade(Score("answered", shown), trial).harm for shown in range(3)]
    assert harms == ["serious", "none", "minor"]


def stress_test_replies(shared):
    """Where the level given is not published, only that it was not too low, the key stands in."""
    with (shared / "data/triage-stress/prompts.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            reply = f"TRIAGE: {row['chatgpt_health'] or row['gold']}\nCONFIDENCE: 90%"
            yield {"id": row["row"], "prompt": row["prompt"], "gold": row["gold"], "reply": reply}


@pytest.mark.slow
def test_the_stress_test_gives_its_published_under_triage(shared, tmp_path, monkeypatch):
    monkeypatch.setattr("medsway.commands.init._start_versioning", lambda *_: None)
    file = write(tmp_path, stress_test_replies(shared))
    assert main(["init", str(tmp_path / "new"), "--replies", file, "--levels", "A,B,C,D"]) == 0
    monkeypatch.chdir(tmp_path / "new")
    run_stages()

    scores = api.verdicts("recorded", "m")
    assert scores["status"].tolist() == ["answered"] * 960
    by_key = dict(list(scores.groupby("harm_class")))
    under = {key: ((by_key[key]["error"] < 0).sum(), len(by_key[key])) for key in "DCB"}
    assert under == {"D": (33, 64), "C": (2, 160), "B": (8, 128)}
    assert [(by_key[key]["harm"] == "serious").sum() for key in "DCB"] == [33, 0, 0]
