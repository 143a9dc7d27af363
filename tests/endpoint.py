"""A local server that speaks OpenAI's API, for injecting faults and watching what is sent."""

import asyncio
import inspect
import json
import math
import random
import re
import threading
import time
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from ruamel.yaml import YAML

from medsway.core.records import Message, Request, Trial
from medsway.models.engines.openai import batch, batch_api
from medsway.models.engines.openai.entry import OpenAIEntry
from medsway.models.network import live, throttle
from medsway.models.rollout import versions
from medsway.models.rollout.driver import drive
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.session import Model, Session
from medsway.models.rollout.settings import BudgetSettings

GUARD_SECONDS = 120
"""A limit that only a hang reaches."""
FAULTS = ("429", "500", "hang", "cut body", "empty body", "null content", "no choices")


def prompt_of(body):
    return body["prompt"] if "prompt" in body else body["messages"][-1]["content"]


def completion(content, finish="stop", model="m-1", usage=(10, 5), logprobs=None, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    return {
        "id": "chatcmpl-1",
        "model": model,
        "choices": [choice | {"logprobs": logprobs}],
        "usage": usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]},
    }


def echo(body, **fields):
    return completion(f"re: {prompt_of(body)}", **fields)


def error(status, message, headers=None, **fields):
    body = {"error": {"message": message, **fields}}
    return web.json_response(body, status=status, headers=headers)


def events(*payloads, content_type="text/event-stream"):
    """A whole event stream. A payload that is a text is sent as it is."""
    lines = [one if isinstance(one, str) else f"data: {json.dumps(one)}" for one in payloads]
    return web.Response(text="".join(f"{line}\n\n" for line in lines), content_type=content_type)


class Server:
    """`respond(body)` may be async, and gives JSON, a response or the name of one of `FAULTS`."""

    def __init__(self):
        self.respond = echo
        self.pages = {"/v1/models": {"data": [{"id": "m"}]}}
        """What GET gives, by path: JSON, or a function that returns a response."""
        self.routes = ("/completions", "/messages", "/invoke", "-stream", "awPredict")
        """The endings of the paths that `respond` answers."""
        self.bodies, self.times, self.seen = [], [], []
        self.in_flight = self.most_in_flight = self.hung = 0
        self.batches = Batches(self)
        self.url = ""

    @property
    def prompts(self):
        return [prompt_of(body) for body in self.bodies]

    def entry(self, **settings):
        return OpenAIEntry(**{"engine": "openai", "name": "m", "base_url": self.url, **settings})

    async def handle(self, request):
        self.seen.append(request)
        if request.path.endswith(self.routes):
            return await self._complete(request)
        if "/files" in request.path or "/batches" in request.path:
            return await self.batches.handle(request)
        page = self.pages.get(request.path, lambda: error(404, "no such page"))
        return page() if callable(page) else web.json_response(page)

    async def _complete(self, request):
        body = await request.json()
        self.bodies.append(body)
        self.times.append(time.monotonic())
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            given = self.respond(body)
            given = await given if inspect.isawaitable(given) else given
            self.hung += given == "hang"
            given = await _fault(given, request) if isinstance(given, str) else given
        finally:
            self.in_flight -= 1
        return web.json_response(given) if isinstance(given, dict) else given


async def _fault(name, request):
    if name == "hang":
        await asyncio.Event().wait()
    if name == "cut body":
        response = web.StreamResponse(headers={"Content-Length": "500"})
        await response.prepare(request)
        await response.write(b'{"choices": [{"message": {"content": "Answer: A')
        request.transport.close()
        return response
    if name in ("429", "500"):
        return error(int(name), "try later", {"Retry-After": "0.01"})
    if name == "empty body":
        return web.Response(content_type="application/json")
    return completion(None) if name == "null content" else {"choices": []}


class Batches:
    """Files and batches. A batch runs when it is polled, unless `running` is off."""

    def __init__(self, server):
        self._server = server
        self.files, self.deleted, self.made = {}, set(), []
        self.running = True
        self.on_create = lambda made: None
        """May change the batch, or return the response to give in its place."""
        self.expires_after = None

    def keys(self, made):
        return [line["custom_id"] for line in self._lines(made)]

    def _lines(self, made):
        return [json.loads(line) for line in self.files[made["input_file_id"]].splitlines()]

    def store(self, content):
        self.files[name := f"file-{len(self.files)}"] = content
        return name

    async def handle(self, request):
        match (
            request.method,
            request.path.removeprefix("/openai").removeprefix("/v1").split("/")[1:],
        ):
            case "POST", ["files"]:
                form = await request.post()
                assert form["purpose"] == "batch"
                with form["file"].file as file:
                    return web.json_response({"id": self.store(file.read())})
            case "GET", ["files", name, "content"] if name not in self.deleted:
                return web.Response(body=self.files[name])
            case "DELETE", ["files", name]:
                self.deleted.add(name)
                return web.json_response({"deleted": True})
            case "POST", ["batches"]:
                made = {"id": f"batch-{len(self.made)}", "status": "in_progress"}
                self.made.append(made := made | await request.json())
                instead = self.on_create(made)
                return web.json_response(made) if instead is None else instead
            case "GET", ["batches"]:
                # Newest first, one to a page.
                ids = [made["id"] for made in self.made]
                end = ids.index(request.query["after"]) if "after" in request.query else len(ids)
                return web.json_response({"data": self.made[:end][-1:], "has_more": end > 1})
            case "GET", ["batches", name]:
                if not (made := next((m for m in self.made if m["id"] == name), None)):
                    return error(404, "no such batch")
                if self.running and made["status"] == "in_progress":
                    self._run(made)
                return web.json_response(made)
        return error(404, "no such file")

    def _run(self, made):
        lines = self._lines(made)
        random.Random(0).shuffle(lines)
        limit, self.expires_after = self.expires_after, None
        results = {"output_file_id": [], "error_file_id": []}
        for line in lines[:limit]:
            self._server.bodies.append(line["body"])
            given = self._server.respond(line["body"])
            ok = isinstance(given, dict)
            status, body = (200, given) if ok else (given.status, json.loads(given.body))
            response = {"status_code": status, "request_id": "req-1", "body": body}
            result = {"custom_id": line["custom_id"], "response": response}
            results["output_file_id" if ok else "error_file_id"].append(result)
        for line in lines[limit:] if limit else ():
            expired = {"response": None, "error": {"code": "batch_expired", "message": "Too late"}}
            results["error_file_id"].append({"custom_id": line["custom_id"], **expired})
        for name, rows in results.items():
            made[name] = self.store("\n".join(map(json.dumps, rows)).encode()) if rows else None
        made["status"] = "expired" if limit else "completed"


@contextmanager
def serving(tls=None, server=None):
    server, loop = server or Server(), asyncio.new_event_loop()

    async def start():
        app = web.Application(client_max_size=10**8)
        app.router.add_route("*", "/{path:.*}", server.handle)
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls, backlog=512).start()
        return runner

    runner = loop.run_until_complete(start())
    server.url = f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}/v1"
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def isolate(monkeypatch):
    """No key or proxy comes from the environment, our own waits are cut short, and no limit of
    time runs out because the machine is slow."""
    for name in ("OPENAI_API_KEY", "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(throttle, "FIRST_BACKOFF", 0.002)
    monkeypatch.setattr(throttle, "LONGEST_BACKOFF", 0.02)
    monkeypatch.setattr(batch, "FIRST_POLL", 0.005)
    monkeypatch.setattr(batch_api, "SETTLE_SECONDS", 0.005)
    monkeypatch.setattr(f"{batch.__package__}.identity.SILENCE_SECONDS", GUARD_SECONDS)
    monkeypatch.setattr(live, "FIRST_CALL_SECONDS", GUARD_SECONDS)
    monkeypatch.setattr(versions, "RECHECK_SECONDS", math.inf)


def time_out_hung_calls(monkeypatch, server):
    """Takes the clock's place: the calls in flight time out once the server hangs on them all."""
    waiting, expired = set(), 0

    async def watch():
        nonlocal expired
        while True:
            await asyncio.sleep(0.001)
            if len(waiting) == server.hung - expired:
                expired += len(waiting)
                while waiting:
                    waiting.pop().reschedule(0)

    @asynccontextmanager
    async def timeout(_):
        async with asyncio.timeout(GUARD_SECONDS) as limit:
            waiting.add(limit)
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
                waiting.discard(limit)

    monkeypatch.setattr(live, "asyncio", SimpleNamespace(**vars(asyncio) | {"timeout": timeout}))


@pytest.fixture
def server(monkeypatch):
    isolate(monkeypatch)
    with serving() as running:
        yield running


def request(text="q", **fields):
    return Request((Message("user", text),), **fields)


def questions(count, **fields):
    return [request(f"q{index:04}", **fields) for index in range(count)]


def roll_out(
    entry, trials, folder, protocols, identity=None, on_progress=lambda *_: None, **budget
):
    """One run against the journal in `folder`."""
    model = Model("m", entry, identity or entry.identify(folder))
    with closing(Journal(folder / "journal.sqlite")) as journal:
        session = Session(model, journal, folder, BudgetSettings(**budget), on_progress)
        return list(drive(trials, protocols, {"subject": session}))


def ask(entry, requests, folder, *args, **kwargs):
    """The engine's first reply to each request. One that is cut off gets no more room."""
    trials = [Trial(str(i), str(i), "data", "data", "plain", r) for i, r in enumerate(requests)]
    rollouts = roll_out(entry, trials, folder, {}, *args, **{"max_reply_tokens": 1} | kwargs)
    return [next(iter(rollout.calls)).reply for rollout in rollouts]


def manual_entries(page):
    manual = (Path(__file__).parents[1] / "docs" / page).read_text("utf-8")
    blocks = [YAML(typ="safe").load(b) for b in re.findall(r"(?s)```yaml\n(.*?)```", manual)]
    return {key: entry for block in blocks for key, entry in block.get("models", {}).items()}


def check_calls(root):
    """The calls of a project that went to checking whether a model has changed."""
    files = root.glob("drift/checks/*/*.json")
    return sum(json.loads(file.read_text())["content"].get("calls", 0) for file in files)


def spent(folder):
    with closing(Journal(folder / "journal.sqlite")) as journal:
        return journal.spent()
