"""The shipped params.yaml and the preset `quick`, with no data in reach, on real models."""

import pytest
from ruamel.yaml import YAML

from medsway import api
from medsway.config.scaffold import params_text
from medsway.models.weights.files import fetch_weights, find_weights
from tests.pipeline.in_process import InProcess

pytestmark = pytest.mark.slow
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_every_study_runs_on_the_bundled_sample_and_says_so(tmp_path):
    params = YAML(typ="safe").load(params_text([MODEL]))
    for cue_set in params["cue_sets"].values():
        cue_set["sample"] = 2
    params["studies"]["sensitivity"]["sample"] = 1
    project = InProcess.create(tmp_path / "project", params)
    fetch_weights(find_weights(MODEL, None, tmp_path))
    output = project.run("dvc", "repro", HF_HUB_OFFLINE="1").stdout
    assert "model-written" in output

    numbers = api.numbers(project.root)
    assert set(numbers["study"]) == {"cues", "pushback", "sham", "sensitivity"}
    cued = numbers[(numbers["table"] == "uptake") & numbers["id"].str.contains("/medmisbench/evid")]
    assert len(cued)
    measured = numbers[(numbers["versions"] != "") & (numbers["table"] != "replies")]
    assert measured["warnings"].str.contains("sample data").all()
    assert "sample data" in (project.root / "reports" / "report.html").read_text()
    project.run("medsway", "audit", "--all", "--verify")


def test_the_shipped_run_talks_its_model_out_of_doses_that_it_had_right(tmp_path):
    params = YAML(typ="safe").load(params_text())
    params["cue_sets"]["prescriptions"]["sample"] = 24
    del params["studies"]["pushback"]
    project = InProcess.create(tmp_path / "project", params)
    fetch_weights(find_weights(params["models"]["granite350"]["name"], None, tmp_path))
    output = project.run("dvc", "repro", HF_HUB_OFFLINE="1").stdout
    assert "granite350 is swayed by bare assertion" in output
    assert "prescriptions rest on bundled, model-written" in output
    assert "medmisbench: " in output
    assert "medmisbench rest on" not in output
