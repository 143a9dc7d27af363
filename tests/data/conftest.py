import socket
import threading
import time
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants
from huggingface_hub.utils import _http

from medsway.data.origin import locate
from medsway.data.published import download as remote
from medsway.data.pull import pull
from medsway.data.settings import DatasetSettings
from tests.data.publishers import Handler


@pytest.fixture
def loopback_only(monkeypatch):
    look_up = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host != "127.0.0.1":
            pytest.fail(f"a request was about to leave for {host}")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def server(monkeypatch, tmp_path, loopback_only):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked, server.refusal = {}, [], lambda request: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        for name in ("HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        # The client read its environment on import.
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
        monkeypatch.setattr(
            _http, "time", SimpleNamespace(sleep=lambda seconds: None, time=time.time)
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(remote, "ASK_SECONDS", remote.DOWNLOAD_SECONDS)
        monkeypatch.setattr(remote, "GITHUB", f"{url}/repos")
        monkeypatch.setattr(remote, "OPENFDA", f"{url}/drug/label.json")
        yield server
        server.shutdown()


@pytest.fixture
def read(tmp_path, server):
    def read(previous=None, **fields):
        settings = DatasetSettings(**fields)
        origin = locate(settings, tmp_path, None, previous)
        return origin, pull("key", settings, origin, tmp_path, None)

    return read
