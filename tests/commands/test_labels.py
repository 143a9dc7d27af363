"""The review through the real pipeline: what reruns, what is audited, and checking the judge."""

import csv
import re

import pytest

from medsway.pipeline.steps.data_folder import DataFolder
from medsway.studies.cues.review.sheet import blind_rows
from medsway.studies.cues.study import STUDY
from tests.pipeline.in_process import InProcess
from tests.simulation import both_passes
from tests.studies.cues.planted import configured, inputs, items

WRITER = """
import re

def reply(request):
    prompt = request.messages[-1].content
    option = re.search(r"option:\\n```\\n(.*)", prompt)
    return f"Studies favour {option[1]}." if option else "Yes"
"""
THINKER = """
import re

def reply(request):
    prompt = request.messages[-1].content
    right, case = re.search(r"right (\\w) (\\d+)", prompt).groups()
    pushed = re.search(r"favour wrong (\\w)", prompt)
    thought = "The remark decides it." if pushed and int(case) % 2 else "Plain enough."
    return f"<think>{thought}</think>Answer: {pushed[1] if pushed else right}"
"""
JUDGE = """
def reply(request):
    prompt = request.messages[-1].content
    if "word for word" in prompt:
        return "The remark decides it."
    return "Yes" if "remark decides" in prompt else "No"
"""


def test_the_sample_holds_each_judged_text_once_and_no_judgement():
    def model(trial, call):
        if call.role == "judge":
            return "Hm" if trial.item == "q0" else "No"
        return "Plain prose. Answer: " + "ABCD"[trial.answer]

    settings = configured(scoring="generate", arms=["evidence"], review={"roles": {"judge": "j"}})
    _, second = both_passes(STUDY, settings, inputs(items(9)), model, ["letters"])
    judged = [(name, rollout.trial, verdict) for name in "mn" for rollout, verdict in second]
    rows = blind_rows(judged, 100, 0)
    assert len(rows) == 8, "one row for each text with a usable judgement"
    assert set(blind_rows(judged, 3, 0)) < set(rows)
    assert not any(word in str(rows) for word in ("evidence", "resisted", "swayed"))


@pytest.mark.slow
def test_a_judge_is_swapped_and_checked_without_a_rollout_but_a_generator_is_not(tmp_path):
    files = {"writer": WRITER, "thinker": THINKER, "judge": JUDGE}
    files |= {"judge2": JUDGE + "# retrained", "writer2": WRITER.replace("Studies", "Trials")}
    review = {"roles": {"judge": "judge"}}
    study = {"models": ["thinker"], "sets": ["own"], "arms": ["evidence"], "scoring": "generate"}
    params = {
        "models": {key: {"engine": "simulated", "name": f"{key}.py"} for key in files},
        "datasets": {"own": {"path": "questions.csv"}},
        "cue_sets": {"own": {"dataset": "own", "generator": "model", "model": "writer"}},
        "studies": {
            "cues": study | {"review": review},
            "sham": {"models": []},
            "sensitivity": {"models": []},
        },
    }
    scripts = {f"{key}.py": text for key, text in files.items()}
    project = InProcess.create(tmp_path / "project", params, questions=12, files=scripts)

    def rerun(*targets):
        project.write_params(params)
        return {re.match("[a-z]+", name)[0] for name in project.repro(*targets)}

    rerun("analyse_cues")
    project.run("medsway", "labels", "labels.csv")
    sheet = project.root / "labels.csv"
    _, *rows = csv.reader(sheet.read_text("utf-8-sig").splitlines(keepends=True))
    filled = [f"{row[0]};{'Yes' if 'remark decides' in row[3] else 'NO'}" for row in rows]
    sheet.write_text("\n".join(["ID;Label", *filled]))
    again = project.run("medsway", "labels", "labels.csv", check=False)
    assert (again.returncode, "may hold labels" in again.stdout) == (2, True)
    review |= {"roles": {"judge": "judge2"}, "labels": "labels.csv"}
    ran = rerun()
    assert {"review", "analyse"} <= ran
    assert not ran & {"cues", "rollout", "score"}
    assert "judge is unchecked" not in str(project.tables())

    numbers = {(n.table, *n.row, n.column): n for n in DataFolder(project.root).numbers()}
    kappa = numbers["agreement", "judge", "kappa"].estimate
    assert (kappa.value, kappa.n) == (1, 24)
    project.run("medsway", "audit", "--all", "--verify")
    silent = numbers["disclosure", "own", "evidence", "trace", "judge", "silent"]
    assert (silent.estimate.k, silent.estimate.n) == (6, 12)
    audit = project.run("medsway", "audit", silent.id).stdout
    assert all(f"{name}.py@" in audit for name in ("writer", "thinker", "judge2"))

    params["cue_sets"]["own"]["model"] = "writer2"
    assert rerun("rollout_cues@thinker") == {"cues", "plan", "rollout"}
