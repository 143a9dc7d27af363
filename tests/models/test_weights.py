import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import metadata

import pytest
from huggingface_hub import constants

from medsway.core.errors import MedswayError, UnreachableError
from medsway.models.engines.embedded.entry import EmbeddedEntry

COMMIT = "a1" * 20
FILES = {
    "config.json": "{}",
    "generation_config.json": '{"top_k": 5}',
    "tokenizer.json": "{}",
    "chat_template.jinja": "No tools here: {{ messages }}",
    "model.safetensors": "weights",
}


def write(folder):
    folder.mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


def describe(root, name="model", **settings):
    return EmbeddedEntry(engine="embedded", name=name, **settings).describe(root)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    repo = tmp_path / "cache/models--owner--small"
    write(repo / "snapshots" / COMMIT)
    (repo / "refs").mkdir()
    (repo / "refs/main").write_text(COMMIT)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(repo.parent))
    return repo.parent


@pytest.fixture
def hub(cache, monkeypatch):
    """A Hub on loopback that gives every request the status and error code that a test sets."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(server.status)
            self.send_header("X-Error-Code", server.code)
            self.end_headers()

        do_HEAD = do_GET  # noqa: N815

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    yield server
    server.shutdown()
    server.server_close()


def test_a_cached_model_is_described_with_no_network_and_no_torch(cache):
    code = (
        "import sys, pathlib; from medsway.models.engines.embedded.entry import EmbeddedEntry;"
        "found = EmbeddedEntry(engine='embedded', name='owner/small').describe(pathlib.Path());"
        "print(found.grade, found.facts['revision'], {'torch', 'transformers'} & set(sys.modules))"
    )
    env = {**os.environ, "HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
    output = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert output.split() == ["exact", COMMIT, "set()"]


@pytest.mark.parametrize("name", FILES)
def test_a_change_to_any_file_opens_a_new_epoch(tmp_path, name):
    folder = write(tmp_path / "model")
    before = describe(tmp_path)
    assert describe(tmp_path) == before
    (folder / name).write_text('{"other": 1}')
    assert describe(tmp_path).epoch != before.epoch


def test_precision_counts_and_the_place_does_not(tmp_path):
    folder = write(tmp_path / "a/model")
    shutil.copytree(folder, tmp_path / "b/model")
    first = describe(tmp_path / "a")
    assert first == describe(tmp_path / "b", device="cpu") == describe(tmp_path, str(folder))
    assert first != describe(tmp_path / "a", dtype="bfloat16")
    assert json.loads(first.facts["generation_defaults"]) == {"top_k": 5}


def test_tools_are_offered_only_where_the_template_renders_them(tmp_path):
    folder = write(tmp_path / "model")
    assert describe(tmp_path).abilities == ("letters", "continuations", "prefill", "raw")
    (folder / "chat_template.jinja").write_text("{%- if tools %}{{ tools | tojson }}{% endif %}")
    assert "tools" in describe(tmp_path).abilities


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("config.json", "no config"),
        ("tokenizer.json", "no token"),
        ("model.safetensors", "no weig"),
    ],
)
def test_an_incomplete_folder_is_named(tmp_path, name, message):
    (write(tmp_path / "model") / name).unlink()
    with pytest.raises(MedswayError, match=message):
        describe(tmp_path)


def test_other_faults_of_a_folder(tmp_path):
    (write(tmp_path / "model") / "config.json").write_text("{")
    with pytest.raises(MedswayError, match=r"model/config\.json is not valid JSON"):
        describe(tmp_path)
    with pytest.raises(MedswayError, match="has no revision"):
        describe(tmp_path, revision="main")
    with pytest.raises(MedswayError, match=r"no model folder '\./models/gone'"):
        describe(tmp_path, "./models/gone")


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (404, "RepoNotFound", "no model 'owner/smal'.*did you mean 'owner/small'"),
        (404, "RevisionNotFound", "no revision 'main'"),
        (404, "EntryNotFound", "no transformers model"),
        (403, "GatedRepo", "gated"),
    ],
)
def test_the_hubs_refusals_are_explained(hub, tmp_path, status, code, message):
    hub.status, hub.code = status, code
    with pytest.raises(MedswayError, match=message) as caught:
        describe(tmp_path, "owner/smal")
    assert not isinstance(caught.value, UnreachableError)


def test_offline_a_model_that_is_not_cached_is_unreachable(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UnreachableError, match="neither a folder nor cached"):
        describe(tmp_path, "owner/large")
    assert describe(tmp_path, "owner/small", revision=COMMIT) == describe(tmp_path, "owner/small")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", absent)
    advice = "needs the `embedded` extra: pip install 'torch"
    with pytest.raises(MedswayError, match=advice):
        describe(tmp_path)
