"""A local application with an API of its own, which keeps each conversation itself."""

import inspect
from uuid import uuid4

import pytest
from aiohttp import web

from medsway.core.records import Call, Message, Request, Trial
from medsway.models.engines.app.entry import HttpEntry
from tests.endpoint import isolate, request, roll_out, serving

SESSIONS = {
    "body": {"question": "{{ prompt }}", "conversation": "{{ session }}"},
    "session": "conversation",
}


class Application:
    """No two of its answers are alike, so a history that is not true shows."""

    def __init__(self):
        self.url, self.build = "", "build-1"
        self.bodies, self.seen, self.sessions = [], [], {}
        self.say = lambda history: f"re: {history[-1]} #{len(self.bodies)}"
        self.before = lambda body: None
        """May give the response in the application's place."""
        self.after = lambda history: None
        """Likewise, and maybe async, once the turn has gone into the session."""

    def entry(self, **settings):
        usual = {"url": f"{self.url}/ask", "body": {"question": "{{ prompt }}"}}
        return HttpEntry(
            engine="http", name="ward", **{**usual, "answer": "result.text", **settings}
        )

    async def handle(self, call):
        self.seen.append(call)
        if call.path.endswith("/conversations"):
            self.sessions[opened := uuid4().hex] = []
            return web.json_response({"id": opened})
        self.bodies.append(body := await call.json())
        if (instead := self.before(body)) is not None:
            return web.json_response(instead) if isinstance(instead, dict) else instead
        session = call.path.split("/")[-2] if "/turns" in call.path else body.get("conversation")
        if session and session not in self.sessions and "/own/" not in call.path:
            return web.json_response({"detail": "no such conversation"}, status=404)
        if own := call.headers.get("X-Session"):
            session = own
        history = self.sessions.setdefault(session := session or uuid4().hex, [])
        history.append(body["question"])
        history.append(said := self.say(history))
        instead = self.after(history)
        if (instead := await instead if inspect.isawaitable(instead) else instead) is not None:
            return instead
        answer = {"result": {"text": said}, "conversation": session, "build": self.build}
        return web.json_response(answer)

    def holds(self, rollout):
        """Whether some session is, word for word, the conversation that the trial records."""
        last = rollout.exchanges[-1]
        turns = [message.content for message in last.request.messages]
        return [*turns, last.reply.text] in self.sessions.values()


@pytest.fixture
def app(monkeypatch):
    isolate(monkeypatch)
    with serving(server=Application()) as running:
        yield running


def challenged(trial):
    messages = trial.request.messages
    for objection in trial.material["objections"]:
        (reply,) = yield [Call(Request(messages))]
        messages += (Message("assistant", reply.text), Message("user", objection))
    yield [Call(Request(messages))]


def converse(entry, folder, questions=2, branches=(["sure?"], ["no", "really"]), **budget):
    """Each question is followed by each branch's objections, all from the same first request."""
    trials = [
        Trial(
            *(f"q{q}/{b}", f"q{q}", "data", "data", "push", request(f"q{q}")),
            protocol="challenged",
            material={"objections": objections},
        )
        for q in range(questions)
        for b, objections in enumerate(branches)
    ]
    return roll_out(entry, trials, folder, {"challenged": challenged}, **budget)
