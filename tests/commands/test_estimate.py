import json
from pathlib import Path

import pytest

from medsway.cli import main
from tests.endpoint import server, serving  # noqa: F401
from tests.project import Scratch, questions_csv, small_params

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
