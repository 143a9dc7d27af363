"""A server on loopback that lays files out as the publishers do."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from huggingface_hub import constants

from medsway.data.catalogue import CATALOGUE


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        path = unquote(url.path)
        self.server.asked.append(path)
        page = self.server.pages.get(path)
        if status := self.server.refusal(self):
            self.send_response(status)
            self.send_header("Content-Length", "0")
            return self.end_headers()
        if callable(page):
            page = page({name: values[0] for name, values in parse_qs(url.query).items()})
        body = page if isinstance(page, bytes) else json.dumps(page).encode()
        self.send_response(200 if page is not None else 422 if "/commits/" in path else 404)
        if page is None and "/revision/" in path and self.server.pages:
            self.send_header("X-Error-Code", "RevisionNotFound")
        if "/resolve/" in path:
            self.send_header("X-Repo-Commit", path.split("/")[5])
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
        return None

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *args):
        pass


def publish(server, kind, commit, files):
    """Make `commit` the head of a Hub data set that holds these frames and texts."""
    name = CATALOGUE[kind].name if kind in CATALOGUE else kind
    tree = server.pages[f"/api/datasets/{name}/tree/{commit}"] = []
    for path, content in files.items():
        if isinstance(content, str | bytes):
            body = content.encode() if isinstance(content, str) else content
        elif path.endswith(".parquet"):
            body = content.to_parquet()
        else:
            body = content.to_json(orient="records", lines=True).encode()
        server.pages[f"/datasets/{name}/resolve/{commit}/{path}"] = body
        oid = hashlib.sha1(body).hexdigest()
        tree.append({"type": "file", "path": path, "size": len(body), "oid": oid})
    for revision in ("main", commit):
        server.pages[f"/api/datasets/{name}/revision/{revision}"] = {"id": name, "sha": commit}


def busy_at_first(server):
    """Each request gets a 429 the first time."""
    seen = set()

    def refusal(request):
        is_new = (request.command, request.path) not in seen
        seen.add((request.command, request.path))
        return 429 if is_new else None

    server.refusal = refusal


def private(server):
    """Asks for a token, which is stored as `hf auth login` stores it."""
    Path(constants.HF_TOKEN_PATH).write_text("hf_stored")
    server.refusal = lambda r: None if r.headers["Authorization"] == "Bearer hf_stored" else 401
