from medsway.cli import main
from tests.endpoint import echo, error, serving
from tests.llama.server import free_port
from tests.project import SIMULATED, Scratch, small_params


def test_it_names_each_failure_and_every_place_that_text_goes(tmp_path, monkeypatch, capsys):
    url = f"http://127.0.0.1:{free_port()}/v1"
    down = {"engine": "openai", "name": "m", "base_url": url}
    cell = {"study": "cues", "table": "accuracy", "row": ["own", "clean"], "column": "accuracy"}
    params = small_params({"swayed": SIMULATED["swayed"], "down": down})
    params["gate"] = {"rules": [{"model": "swayed", **cell, "at_least": 0.5}]}
    project = Scratch.create(tmp_path / "p", params)
    with (project.root / ".dvc" / "config").open("a") as config:
        config.write("['remote \"team\"']\n    url = https://me:hunter2@example.org/dvc\n")
    project.run("git", "remote", "add", "origin", "https://me:hunter2@example.org/ward.git")
    monkeypatch.chdir(project.root)
    assert main(["doctor"]) == 2
    out = capsys.readouterr().out
    for expected in (
        "ok    data set own: 8 rows",
        "ok    model swayed",
        "FAIL  model down",
        "warn  gate rule 1 cannot be decided: its cell can rest on at most 8",
        f"model down at {url}: own",
        "DVC remote team at https://example.org/dvc",
        "git: own, whose file is in its history",
        "git remote origin at https://example.org/ward.git, on `git push`: own",
    ):
        assert expected in out
    assert project.calls() == 0


def test_it_says_what_it_did_not_try_and_calls_once_when_asked(tmp_path, monkeypatch, capsys):
    with serving() as server:
        model = {"engine": "openai", "name": "m", "base_url": server.url}
        monkeypatch.chdir(Scratch.create(tmp_path / "p", small_params({"m": model})).root)
        server.respond = lambda _: error(404, "no such route")
        assert (main(["doctor"]), server.bodies) == (0, [])
        out = capsys.readouterr().out
        assert "not called (`--call` makes one call); abilities, not tried: schema, tools" in out
        for response, code, expected in (
            (server.respond, 2, "HTTP 404: no such route"),
            (lambda _: error(500, "crashed"), 2, "HTTP 500: crashed"),
            (echo, 0, "answered 're: Reply with the word OK.' as version m-1"),
        ):
            server.respond, server.bodies = response, []
            assert (main(["doctor", "--call"]), len(server.bodies)) == (code, 1)
            assert expected in capsys.readouterr().out
