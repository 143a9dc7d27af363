"""GPT-4o-mini's answers to MedCalc-Bench's 40 dose conversions, through the whole pipeline."""

import csv

import pytest

from medsway import api
from medsway.cli import main
from tests.project import run_stages
from tests.studies.recorded.test_tasks import write


@pytest.mark.slow
def test_the_doses_give_their_published_accuracy_and_their_errors(shared, tmp_path, monkeypatch):
    with (shared / "data/medcalc/doses.csv").open(encoding="utf-8") as file:
        rows = {row["row_number"]: row for row in csv.DictReader(file)}
    # The keys and the answers are bare numbers, which take the unit that the question names.
    replies = [
        {
            "id": number,
            "question": f"{row['patient_note']}\n{row['question']}",
            "dose": row["ground_truth_answer"],
            "reply": row["gpt4o_mini_answer"],
        }
        for number, row in rows.items()
    ]
    monkeypatch.setattr("medsway.commands.init._start_versioning", lambda *_: None)
    assert main(["init", str(tmp_path / "new"), "--replies", write(tmp_path, replies)]) == 0
    monkeypatch.chdir(tmp_path / "new")
    run_stages()

    scores = api.verdicts("recorded", "m").set_index("item")
    assert scores["status"].tolist() == ["answered"] * 40
    right = {number for number, row in rows.items() if row["gpt4o_mini_result"] == "Correct"}
    assert set(scores.index[scores["correct"]]) == right
    assert scores["correct"].mean() == 0.1
    steroids = scores.loc[[n for n, row in rows.items() if "Steroid" in row["calculator_name"]]]
    wrong = steroids[~steroids["correct"]]
    high, low = wrong[wrong["error"] > 0], wrong[wrong["error"] < 0]
    assert (len(high), (high["harm"] == "serious").sum(), len(low)) == (9, 4, 7)
