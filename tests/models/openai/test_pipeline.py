"""A hosted model through every stage and MLflow."""

import json
from base64 import b64encode

import pytest

from medsway.cli import main
from tests.endpoint import check_calls, completion, error, prompt_of, serving
from tests.project import Scratch, run_stages, small_params

SECRETS = {
    "OPENAI_API_KEY": "sk-zqcanaryKey0123456789",
    "URL_KEY": "zqcanaryInUrl/0123+456",
    "GATEWAY_KEY": "zqcanaryInHeader0123456",
    "PROXY_PASSWORD": "zqcanaryInProxy0123456",
}


@pytest.mark.slow
def test_planted_keys_reach_no_file_and_no_log(tmp_path, monkeypatch, capsys, caplog):
    shown = []

    def estimate():
        shown.extend(capsys.readouterr())
        assert main(["estimate", "--json"]) == 0
        return json.loads(capsys.readouterr().out)["total"]

    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)

    with serving() as server:
        # The server is its own proxy, and repeats every secret that it is sent.
        model = {
            "engine": "openai",
            "name": "m",
            "base_url": f"{server.url}?key=$URL_KEY",
            "headers": {"X-Gateway-Key": "$GATEWAY_KEY"},
            "proxy": server.url.removesuffix("/v1").replace("//", "//me:$PROXY_PASSWORD@"),
            "price": {"input": 1000, "output": 2000},
            "concurrency": 1,
        }
        params = small_params({"m": model}) | {"rollout": {"max_failed": 0.5}}
        project = Scratch.create(tmp_path / "project", params)
        monkeypatch.chdir(project.root)

        def respond(body):
            call = server.seen[-1]
            told = f"{call.raw_path} {call.query['key']} {' '.join(call.headers.values())}"
            if len(server.bodies) == 3:
                return error(401, f"Incorrect key: {told}")
            if "case 7" in prompt_of(body):
                return error(400, f"Bad request: {told}")
            return completion(f"{told} \ud83d\nAnswer: A")

        server.respond = respond
        for stage in ("identify", "prepare", "pull own", "cues own", "plan cues"):
            assert main(["stage", *stage.split()]) == 0
        rollout = ("medsway", "stage", "rollout", "cues/m")
        failed = project.run(*rollout, check=False, OPENAI_LOG="debug")
        assert failed.returncode != 0
        assert "HTTP 401: Incorrect key" in failed.stdout
        left = estimate()
        assert (left["answered"], left["calls"]) == (2, 30)
        run_stages("report")
        assert len(server.bodies) == 3 + 30 + check_calls(project.root)
        sent = str([(call.query["key"], *call.headers.values()) for call in server.seen])

    assert estimate()["answered"] == 28
    login = b64encode(f"me:{SECRETS['PROXY_PASSWORD']}".encode()).decode()
    assert (sent.count("zqcanary") >= 3 * 33, login in sent) == (True, True)
    for trace in ("zqcanary", login):
        assert project.files_holding(trace) == []
        assert trace not in "".join([failed.stdout, *shown, caplog.text])
    for text in ("[secret]", "ud83d"):
        assert {"data", ".medsway"} <= {path.split("/")[0] for path in project.files_holding(text)}
    (manifest,) = (project.root / "data/manifests/rollout").rglob("*.json")
    assert json.loads(manifest.read_text())["content"]["metrics"]["cost"] == pytest.approx(
        28 * 0.02
    )
