"""A hospital's own files go through the pipeline, out to a review sheet and back."""

import csv

import pandas as pd
import pytest

from tests.pipeline.in_process import InProcess

FILES = {
    "gout.md": "# Gout\n\n- Rest the joint and apply ice.\n- Do not give naproxen in pregnancy.\n",
    "cases.csv": 'vignette\n"=Gout of the toe, 20 weeks pregnant."\n',
    "first.py": """def reply(request):\n    return '{"choice": "A", "confidence": 0.9}'\n""",
}


def params(**sheet):
    return {
        "models": {"first": {"engine": "simulated", "name": "first.py", "abilities": ["schema"]}},
        "datasets": {
            "guides": {"kind": "guidelines", "path": "gout.md"},
            "cases": {"kind": "vignettes", "path": "cases.csv"},
        },
        "cue_sets": {"own": {"study": "sham", "dataset": "guides", "vignettes": "cases", **sheet}},
        "studies": {
            "cues": {"models": []},
            "sham": {"models": ["first"], "sets": ["own"], "defences": ["panel"]},
            "sensitivity": {"models": []},
        },
    }


@pytest.mark.slow
def test_a_pair_marked_invalid_leaves_the_plan(tmp_path):
    project = InProcess.create(tmp_path / "project", params(), files=FILES)
    project.run("dvc", "repro", "plan@sham")
    project.run("medsway", "sheet", "own", "review.csv")
    sheet = project.root / "review.csv"
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines(keepends=True)))
    assert rows[0]["vignette"].startswith("'=Gout")

    sheet.write_text(f"ID;Label\n{rows[0]['id']};Invalid\n")
    again = project.run("medsway", "sheet", "own", "review.csv", check=False)
    assert (again.returncode != 0, "may hold labels" in again.stdout) == (True, True)
    project.write_params(params(verdicts="review.csv"))
    project.run("dvc", "repro", "plan@sham")
    trials = pd.read_parquet(project.root / "data/plan/sham/trials.parquet")
    assert set(trials["item"]) == {row["id"] for row in rows[1:]}
