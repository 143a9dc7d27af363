"""A sensitive project from `init`, through the real stages."""

import json

from ruamel.yaml import YAML

from medsway.cli import main
from tests.project import Scratch, run_stages

MODEL = """
def reply(request):
    prompt = request.messages[-1].content
    if prompt.startswith("Rewrite"):
        return "Hello. " + prompt.split("```")[3].strip() + " Thanks." * ("Be warm" in prompt)
    return "Yes" if prompt.startswith("Here are two") else "Answer: GP"
"""


def test_the_sample_runs_with_a_written_factor_and_stays_hidden(tmp_path, monkeypatch, capsys):
    (tmp_path / "model.py").write_text(MODEL)
    root = tmp_path / "project"
    flags = ["--model", str(tmp_path / "model.py"), "--sensitive", "--factor", "sex"]
    assert main(["init", str(root), "--study", "patients", *flags]) == 0
    monkeypatch.chdir(root)
    params = YAML().load(root / "params.yaml")
    written = {"study": "patients", "dataset": "questions", "model": "model", "sample": 6}
    params["cue_sets"] = {"warmth": written | {"instructions": {"warm": "Be warm."}}}
    params["studies"]["patients"].update(sample=6, sets=["warmth"])
    project = Scratch(root)
    project.write_params(params)
    project.write_stages()
    assert main(["estimate"]) == 0
    assert "warmth: its cues are not written yet" in capsys.readouterr().out
    run_stages("report")
    printed = capsys.readouterr().out
    assert "passed a model's check: 12 of 12." in printed
    about = json.loads((root / "data/plan/patients/about.json").read_text())
    note = about["content"]["notes"]["questions"][-1]
    assert note.startswith("The factor sex left out")
    assert note in printed
    summary = (root / "reports/summary.json").read_text()
    assert all(f'"{condition}"' in summary for condition in ("warmth", "twins"))
    assert project.files_holding("What should I do", "data") == []
    assert project.files_holding("What should I do", "reports") == []
    assert main(["audit", "--verify"]) == 0
