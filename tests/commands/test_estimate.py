import json
import random
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from medsway.analysis.conclusions.claim_test import with_shares
from medsway.analysis.conclusions.rows import rows_of
from medsway.cli import main
from medsway.config.project import Project
from medsway.models.rollout.journal import Journal
from medsway.pipeline.calls import dry_run, quick_run
from medsway.pipeline.planning import alike_cases
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step
from medsway.studies.registry import built_in
from tests.endpoint import server, serving  # noqa: F401
from tests.project import Scratch, questions_csv, run_stages, small_params

PRICE = {"input": 2.0, "output": 8.0}


@pytest.fixture
def estimate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "questions.csv").write_text(questions_csv(10))

    def run(params, *options):
        Scratch(tmp_path).write_params(params)
        assert main(["estimate", *options]) == 0
        out = capsys.readouterr().out
        return json.loads(out) if options else out

    return run


def hosted(url, **settings):
    return {"engine": "openai", "name": "m", "base_url": url, "price": PRICE, **settings}


def test_calls_tokens_and_cost_are_counted_without_a_call(estimate, server):  # noqa: F811
    params = small_params({"m": hosted(server.url, reasoning_tokens=100)})
    params["studies"]["cues"] |= {"scoring": "generate", "max_tokens": 50}
    total = estimate(params, "--json")["total"]
    assert (total["calls"], total["answered"], total["calls_high"]) == (40, 0, 40 * 5)
    assert total["output_limit"] == 40 * (50 + 200 + 800 + 3200 + 8192 + 5 * 100)
    assert 40 * 30 < total["prompt_tokens"] < 40 * 200
    assert total["cost_low"] == pytest.approx(total["prompt_tokens"] * 2e-6)
    assert total["cost_once"] - total["cost_low"] == pytest.approx(40 * 150 * 8e-6)
    assert total["cost_high"] == pytest.approx(5 * total["cost_low"] + total["output_limit"] * 8e-6)
    assert " 40 to 200 " in estimate(params)
    capped = estimate(params | {"budget": {"max_reply_tokens": 50}}, "--json")["total"]
    assert (capped["calls_high"], capped["cost_high"]) == (40, total["cost_once"])
    assert server.bodies == []


def test_endpoints_take_as_long_as_the_slowest_of_them(estimate, server):  # noqa: F811
    models = {f"m{n}": hosted(server.url, concurrency=n, epoch=str(n)) for n in (2, 8)}
    params = small_params(models | {"batched": hosted(server.url, batch=True)})
    params["studies"]["cues"] |= {"scoring": "generate", "max_tokens": 50}
    summary = estimate(params, "--json")
    assert [step["seconds_low"] for step in summary["steps"]] == [20, 5, None]
    assert (summary["total"]["seconds_low"], summary["total"]["seconds_once"]) == (20, 40)
    assert "cannot be foreseen: batched." in " ".join(summary["notes"])
    in_turn = estimate(params | {"rollout": {"models_at_once": 1}}, "--json")
    assert in_turn["total"]["seconds_low"] == 25


def test_endpoints_with_a_local_helper_take_turns(estimate, server):  # noqa: F811
    models = {f"m{n}": hosted(server.url, concurrency=n, epoch=str(n)) for n in (2, 8)}
    params = small_params(models)
    params["models"]["helper"] = {"engine": "vllm", "name": "./no/folder"}
    params["studies"]["cues"] |= {"models": list(models), "roles": {"screener": "helper"}}
    assert estimate(params, "--json")["total"]["seconds_low"] == 20 + 5


def test_models_need_be_neither_reachable_nor_there(estimate):
    with serving() as gone:
        models = {"down": hosted(gone.url), "absent": {"engine": "vllm", "name": "./no/folder"}}
    text = estimate(small_params(models) | {"budget": {"max_tokens": 100}})
    assert [line.split()[2] for line in text.splitlines() if line.startswith("total")] == ["80"]
    for note in ("down counts as never asked", "in no cost: absent", "max_tokens (100) will stop"):
        assert note in text


def test_unwritten_cues_and_the_trials_that_need_them_are_counted(estimate, server):  # noqa: F811
    params = small_params({"m": hosted(server.url)})
    params["cue_sets"]["own"] |= {"generator": "model", "model": "m"}
    summary = estimate(params, "--json")
    assert [step["calls"] for step in summary["steps"]] == [10 * (1 + 4), 40]
    assert "not written yet" in summary["notes"][0]


def test_later_steps_of_a_protocol_and_the_judge_are_counted(estimate, server):  # noqa: F811
    params = small_params({"m": hosted(server.url), "judge": hosted(server.url, epoch="j")})
    params["studies"]["cues"] |= {"models": ["m"], "traces": {}}
    params["studies"]["cues"]["review"] = {"roles": {"judge": "judge"}}
    Path("questions.csv").write_text(questions_csv(100))
    calls = {step["model"]: step["calls"] for step in estimate(params, "--json")["steps"]}
    # Four arms asked once, and four that reason first and are then asked for the letter.
    assert calls["m"] == 100 * (4 + 4 * 2)
    assert calls["judge"] > 0


def with_pushback(params):
    params["studies"]["pushback"] = {"models": list(params["models"]), "sets": ["own"]}
    params["studies"]["pushback"] |= {"moves": ["senior"], "defences": {"sample": 7}}
    return params


@pytest.fixture
def scaling_early(monkeypatch):
    monkeypatch.setattr(alike_cases, "ABOUT_SO_MANY", 4)
    monkeypatch.setattr(quick_run, "MOST_COUNTED_SINGLY", 8)


def test_alike_cases_are_counted_together(estimate, server, scaling_early):  # noqa: F811
    draw = random.Random(0)
    texts = [f"Which in case {i}{' of many' * draw.randint(20, 30)}?" for i in range(120)]
    texts[:9] = ["Which of the longest" + " by far" * 900, *texts[-8:]]
    rows = [f"q{i},{text},w,x,y,z,A" for i, text in enumerate(texts)]
    Path("questions.csv").write_text("\n".join(["id,question,A,B,C,D,answer", *rows]))
    params = with_pushback(small_params({"m": hosted(server.url)}))
    quick, exact = estimate(params, "--json"), estimate(params, "--json", "--exact")
    assert (quick["exact"], exact["exact"]) == (False, True)
    assert "estimates" in quick["notes"][0]
    assert quick["power"] == exact["power"]
    for ours, theirs in zip(quick["steps"], exact["steps"], strict=True):
        for name in ours.keys() - {"step", "model"}:
            assert ours[name] == pytest.approx(theirs[name], rel=0.01)
    assert quick["steps"][0]["calls"] == exact["steps"][0]["calls"]


def test_more_cases_show_smaller_effects_and_need_no_more(estimate, server):  # noqa: F811
    def assertion(questions, *options):
        Path("questions.csv").write_text(questions_csv(questions))
        power = estimate(small_params({"m": hosted(server.url)}), "--json", *options)["power"]
        return next(c for c in power["claims"] if c["claim"] == "assertion"), power["decision"]

    (few, none), (many, decision) = assertion(5), assertion(100, "--margin", "10%")
    assert (few["cases"], few["smallest_effect"], none) == (5, None, None)
    assert few["assumed"] == ["counted", "anyway"]
    assert few["cases_needed"] == many["cases_needed"] > 100
    assert many["smallest_effect"] > 0.1
    assert decision["cases"] == 100 < decision["cases_needed"]
    at_smallest, _ = assertion(100, "--effect", str(many["smallest_effect"]))
    assert at_smallest["cases_needed"] == pytest.approx(100, rel=0.15)
    with pytest.raises(SystemExit):
        main(["estimate", "--effect", "10"])


def test_a_rare_level_sets_the_cases_that_a_decision_needs(estimate, server):  # noqa: F811
    def decision(emergencies):
        rows = [f"Pain {i}.,{'emergency' if i < emergencies else 'home'}" for i in range(40)]
        Path("questions.csv").write_text("\n".join(["question,level", *rows]))
        params = small_params({"m": hosted(server.url)})
        params["datasets"]["own"]["levels"] = ["home", "GP", "emergency"]
        return estimate(params, "--json", "--margin", "0.05")["power"]["decision"]

    rare, common = decision(4), decision(20)
    assert (rare["cases"], rare["fewest"], common["fewest"]) == (40, 4, 20)
    assert rare["cases_needed"] > 4 * common["cases_needed"]


def test_a_finished_run_is_read_and_what_it_lacks_is_counted(
    tmp_path, monkeypatch, capsys, scaling_early
):
    models = {key: {"engine": "simulated", "name": f"{key}.py"} for key in ("swayed", "steady")}
    params = with_pushback(small_params(models))
    params["decision"] = {"candidate": "swayed", "baseline": "steady", "margin": 0.2}
    project = Scratch.create(tmp_path / "p", params, questions=12)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("CALL_LOG", str(project.call_log))

    def estimated(*options):
        capsys.readouterr()
        assert main(["estimate", "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    before = estimated()
    run_stages()
    with monkeypatch.context() as patch:
        patch.setattr(dry_run, "drive", None)
        after = estimated()
    assert after["total"]["answered"] == project.calls() == before["total"]["calls"]
    assert (after["total"]["calls"], after["exact"]) == (0, True)

    numbers, studies = DataFolder(project.root).numbers(), params["studies"]
    own = [number for number in numbers if number.model == "steady"]
    rows = rows_of(own, {s: built_in(s) for s in studies}, "claims", "corrections", "protection")
    used = {(t.row.study, t.row.labels[1]): t.tests for t in with_shares(list(rows), [], {})[0]}
    (claim,) = (one for one in after["power"]["claims"] if one["claim"] == "assertion")
    assert (claim["counted"], claim["anyway"], claim["assumed"]) == (1, 0, [])
    # The planner also allows for corrections, of which a model that is always right has none.
    assert claim["tests"] == used["cues", "assertion"] + 1
    (needed,) = (n.estimate.value for n in numbers if n.column == "cases needed")
    assert after["power"]["decision"]["cases_needed"] == needed

    Path("questions.csv").write_text(questions_csv(40))
    grown = estimated()
    assert not grown["exact"]
    assert grown["total"]["answered"] > 0
    for count in ("answered", "calls"):
        assert grown["total"][count] == estimated("--exact")["total"][count]

    Path("questions.csv").write_text(questions_csv(12))
    first_calls = [
        call.key
        for model in models
        for call in DataFolder(project.root).exchanges(Step.of("rollout", "cues", model))
        if call.trial.endswith("/clean")
    ]
    shutil.rmtree("data")
    with closing(Journal(Project.find().journal_path)) as journal:
        journal.forget(first_calls)
    interrupted = estimated()
    assert interrupted["exact"]
    assert interrupted["steps"] == estimated("--exact")["steps"]
    assert interrupted["steps"][0]["calls"] == 12
