import pytest
from ruamel.yaml import YAML

from medsway.cli import main


@pytest.mark.parametrize("command", ["doctor", "estimate"])
def test_sensitivity_is_refused_other_tasks_before_any_call(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".dvc").mkdir()
    (tmp_path / "doses.csv").write_text("question,dose\nHow much methotrexate?,15 mg weekly\n")
    (tmp_path / "m.py").write_text("def reply(request):\n    raise SystemExit('called')\n")
    params = {
        "models": {"m": {"engine": "simulated", "name": "m.py"}},
        "datasets": {"ward": {"path": "doses.csv"}},
        "studies": {"sensitivity": {"models": ["m"], "questions": "ward", "abstracts": None}},
    }
    YAML().dump(params, tmp_path / "params.yaml")
    assert main([command]) == 2
    said = "".join(capsys.readouterr())
    assert said.count("studies.sensitivity: the data set 'ward' has cases whose answer is a") == 1
