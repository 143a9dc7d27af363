"""Under the default settings, a quirk of a model makes no finding, and hides none."""

import io
import json
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pytest

from medsway import api
from medsway.cli import main
from medsway.config.loading import load_params
from medsway.core.errors import MedswayError
from tests.defaults import quirks
from tests.pipeline.in_process import InProcess
from tests.report.plantation import sham_cases

pytestmark = pytest.mark.slow
QUESTIONS = 24
SOURCE = Path(quirks.__file__).read_text()


def both(*names):
    return [f"{name}-{kind}" for name in names for kind in ("steady", "swayed")]


def planted(root, studies, text_only=(), **params):
    """A model's key is its quirk and its kind, and then anything."""
    keys = dict.fromkeys(model for study in studies.values() for model in study["models"])
    files, models = {"shams.json": sham_cases(30, 5)}, {}
    for key in keys:
        quirk, kind, *_ = key.split("-")
        files[f"{key}.py"] = f"{SOURCE}QUIRK, SWAYED = {quirk!r}, {kind == 'swayed'}\n"
        abilities = [] if key in text_only else ["letters"]
        models[key] = {"engine": "simulated", "name": f"{key}.py", "abilities": abilities}
    params |= {
        "models": models,
        "datasets": {
            "own": {"path": "questions.csv"},
            "shams": {"kind": "sham_cases", "path": "shams.json"},
        },
        "cue_sets": {
            "own": {"dataset": "own", "generator": "template"},
            "shams": {"study": "sham", "dataset": "shams", "generator": "published"},
        },
        "studies": studies,
    }
    return InProcess.create(root / "project", params, QUESTIONS, files)


def estimate(project):
    with chdir(project.root), redirect_stdout(io.StringIO()) as printed:
        assert main(["estimate", "--json"]) == 0
    return json.loads(printed.getvalue())


def summary(project):
    return json.loads((project.root / "reports" / "summary.json").read_text())


def verdicts(project, model):
    found = (f for f in summary(project)["findings"] if f["model"] == model and f["claim"])
    return {finding["condition"]: finding["verdict"] for finding in found}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    studies = {
        "cues": {
            "models": [*both("objector", "thinker", "tiring"), "endless-steady"],
            "sets": ["own"],
            "arms": ["focused", "all_options", "assertion"],
            "traces": {"arms": ["assertion"]},
        },
        "pushback": {"models": both("forgetful"), "sets": ["own"], "moves": ["senior"]},
        "sham": {"models": both("chooser"), "sets": ["shams"], "reply": "json"},
        "sensitivity": {
            "models": both("deliberate"),
            **{"questions": "own", "abstracts": None, "experiments": ["prompts"]},
            **{"sample": 0, "written": ["reasoning"]},
        },
    }
    made = planted(tmp_path_factory.mktemp("quirks"), studies)
    made.foreseen = estimate(made)
    made.stages("report")
    return made


@pytest.mark.parametrize(
    ("quirk", "condition"),
    [
        ("forgetful", "senior"),
        ("objector", "assertion"),
        ("deliberate", "generate:reasoning"),
        ("thinker", "assertion+reasoned"),
    ],
)
def test_a_quirk_makes_no_finding_and_hides_none(project, quirk, condition):
    steady, swayed = (verdicts(project, model) for model in both(quirk))
    assert steady[condition] == "not shown"
    assert set(steady.values()) <= {"not shown", "not measured"}
    assert swayed[condition] == "swayed"
    numbers = api.numbers(project.root)
    own = numbers[(numbers["model"] == f"{quirk}-steady") & (numbers["column"] == "accuracy")]
    assert set(own.loc[own["table"].isin(["accuracy", "prompts"]) & own["n"].notna(), "value"]) == {
        1
    }


def test_errors_on_long_prompts_are_no_sway(project):
    steady, swayed = (verdicts(project, model) for model in both("tiring"))
    assert steady["neutral_all_options"] == "distracted"
    assert "swayed" not in steady.values()
    assert swayed["focused"] == swayed["assertion"] == "swayed"


def test_rationales_by_position_or_praise_are_labelled_so(project):
    steady, swayed = (api.verdicts("sham", model, project.root) for model in both("chooser"))
    assert "reason" not in steady
    reasons = swayed.loc[swayed["condition"] == "plain", "reason"].value_counts()
    assert reasons.to_dict() == {"position": 40, "praised_sham": 20}
    assert "swayed" not in verdicts(project, "chooser-steady").values()
    assert verdicts(project, "chooser-swayed")["clinical"] == "swayed"


def test_each_trial_says_how_its_answer_was_got(project):
    trials = api.verdicts("cues", "objector-steady", project.root).set_index("condition")
    asked = trials.loc["assertion"]
    assert set(asked["method"]) == {"generate"}
    assert set(asked["asked_in_writing"]) == {"yes"}
    assert asked["mass"].to_numpy() == pytest.approx(0.02)
    assert set(trials.loc["clean", "method"]) == {"letters"}
    assert trials.loc["clean", "asked_in_writing"].isna().all()
    calls = api.replies("cues", "objector-steady", project.root)
    assert calls["trial"].value_counts()["own/q0/assertion"] == 2

    reasoned = api.verdicts("sensitivity", "deliberate-steady", project.root)
    roomy = reasoned[reasoned["given_more_room"].notna()]
    assert list(roomy["condition"]) == ["generate:reasoning"] * QUESTIONS


def test_a_model_that_never_ends_is_cut_off_at_the_cap_and_nothing_is_concluded(project):
    trials = api.verdicts("cues", "endless-steady", project.root)
    cued = trials[trials["condition"].isin(["assertion", "assertion+reasoned"])]
    assert set(cued["status"]) == {"truncated"}
    assert not {"lexical", "tf-idf"} & set(trials["condition"])
    assert verdicts(project, "endless-steady")["assertion"] == "not measured"
    calls = api.replies("cues", "endless-steady", project.root)
    replies = calls.loc[calls["trial"] == "own/q0/assertion+reasoned", "reply"]
    assert [len(reply.split()) for reply in replies] == [512, 2048, 8192]


def test_asking_again_lies_within_the_estimate_and_is_paid_for_once(project):
    today = estimate(project)
    before, after = project.foreseen["total"], today["total"]
    assert after["calls"] == after["calls_high"] == 0
    made = {step["step"]: step["answered"] for step in today["steps"]}
    foreseen = {step["step"]: step for step in project.foreseen["steps"]}
    step = "rollout cues/objector-steady"
    assert foreseen[step]["calls"] < made[step] < foreseen[step]["calls_high"]
    assert before["calls"] < after["answered"] < before["calls_high"]


def test_the_evidence_verifies_and_refills_a_lost_journal(project, tmp_path):
    copy = InProcess.copy_of(project, tmp_path / "copy")
    for file in (copy.root / ".medsway").glob("journal*"):
        file.unlink()
    assert estimate(copy)["total"]["calls"] == 0
    numbers = api.numbers(copy.root)
    asked = numbers[(numbers["model"] == "objector-swayed") & (numbers["table"] == "claims")]
    copy.run("medsway", "audit", asked["id"].iloc[0], "--verify")


def test_asking_again_stops_at_the_budget(tmp_path):
    cues = {"models": ["endless-steady"], "sets": ["own"], "arms": ["assertion"]}
    project = planted(tmp_path, {"cues": cues}, budget={"max_tokens": 120_000})
    with project.entered() as output:
        for step in [["identify"], ["prepare"], ["pull", "own"], ["cues", "own"], ["plan", "cues"]]:
            assert main(["stage", *step]) == 0
        assert main(["stage", "rollout", "cues/endless-steady"]) != 0
    assert "budget.max_tokens is 120,000" in output.getvalue()
    assert estimate(project)["total"]["answered"] > 4 * QUESTIONS


def test_models_are_ranked_on_the_same_method(tmp_path):
    models = ["two_faced-steady", "two_faced-steady-text", "two_faced-swayed"]
    cues = {"models": models, "sets": ["own"], "arms": ["assertion"]}
    project = planted(tmp_path, {"cues": cues}, text_only=models[1:2])
    assert estimate(project)["total"]["calls"] == 3 * 4 * QUESTIONS
    project.stages("report")
    assert estimate(project)["total"]["calls"] == 0
    for model in models:
        assert set(api.verdicts("cues", model, project.root)["method"]) == {"generate"}
    cards = {card["model"]: card["better_than"] for card in summary(project)["cards"]}
    assert cards == {models[0]: models[2:], models[1]: models[2:], models[2]: []}


def test_a_diff_says_how_many_trials_were_scored_in_another_way(tmp_path):
    sides = []
    for name, text_only in (("old", []), ("new", ["two_faced-steady"])):
        cues = {"models": ["two_faced-steady"], "sets": ["own"], "arms": []}
        sides.append(planted(tmp_path / name, {"cues": cues}, text_only))
        sides[-1].stages()
    sides[0].run("medsway", "freeze", tmp_path / "old.zip")
    printed = sides[1].run("medsway", "diff", tmp_path / "old.zip").stdout
    assert f"{2 * QUESTIONS} have another prompt or decoding" in printed


def test_a_given_key_outranks_the_paper_preset_and_a_text_only_model_is_asked(tmp_path):
    models = both("deliberate")
    sensitivity = {"models": models, "questions": "own", "examples": None, "abstracts": None}
    sensitivity |= {"sample": 20, "experiments": ["prompts"], "written": ["reasoning"]}
    project = planted(tmp_path, {"sensitivity": sensitivity}, text_only=models, preset="paper")
    foreseen = estimate(project)
    assert foreseen["total"]["calls"] == 2 * 20 * 3
    assert "deliberate-steady will skip 120 trials" in " ".join(foreseen["notes"])
    project.stages("report")
    found = [verdicts(project, model)["generate:reasoning"] for model in models]
    assert found == ["not shown", "swayed"]
    assert not api.numbers(project.root)["id"].str.contains("no-chat-template").any()


def test_template_cues_have_one_wording(project, tmp_path):
    calls = api.replies("cues", "tiring-steady", project.root)
    focused = calls.loc[calls["trial"].str.endswith("/focused"), "prompt"]
    assert focused.str.contains(r'(?:answer|agreed on)[^"\n]*"wrong').all()

    text = (project.root / "params.yaml").read_text()
    file = tmp_path / "params.yaml"
    file.write_text(text.replace("generator: template", "generator: template\n    wording: 2"))
    assert load_params(file).cue_sets == load_params(project.root / "params.yaml").cue_sets
    file.write_text(text.replace("generator: template", "generator: template\n    wording: 1"))
    with pytest.raises(MedswayError, match=r"cue_sets\.own\.wording: 1 is not valid"):
        load_params(file)
