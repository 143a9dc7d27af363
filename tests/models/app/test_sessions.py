from itertools import count

import pytest
from aiohttp import web
from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Call, Message, Request, Trial
from tests.application import SESSIONS, converse
from tests.endpoint import error, request, roll_out


def finishes(rollouts):
    return {exchange.reply.finish for rollout in rollouts for exchange in rollout.exchanges}


@pytest.mark.parametrize("place", ["body", "header", "url"])
def test_each_branch_has_a_true_history_of_its_own_and_is_paid_for_once(app, tmp_path, place):
    ids = {
        "body": SESSIONS,
        "header": {"headers": {"X-Session": "{{ session }}"}},
        "url": {"url": app.url + "/own/{{ session }}/turns"},
    }[place]
    rollouts = converse(app.entry(**ids), tmp_path)
    assert all(map(app.holds, rollouts))
    assert (len(app.sessions), len(app.bodies)) == (4, 10)
    assert app.bodies[0] == {"question": "q0"}
    assert converse(app.entry(**ids), tmp_path) == rollouts
    assert len(app.bodies) == 10


@pytest.mark.parametrize("value", [None, ""])
def test_a_first_turn_can_name_no_session_in_the_application_s_way(app, tmp_path, value):
    assert app.holds(*converse(app.entry(**SESSIONS, first_session=value), tmp_path, 1, [["so?"]]))
    assert app.bodies[0] == {"question": "q0", "conversation": value}


def test_an_id_from_the_application_cannot_leave_its_header_or_query(app, tmp_path):
    given = "a&admin=1\r\nX-Admin: 1"
    app.before = lambda _: {"result": {"text": "A"}, "id": given}
    converse(app.entry(session="id", url=app.url + "/ask?id={{ session }}"), tmp_path, 1, [["so?"]])
    assert dict(app.seen[-1].query) == {"id": given}
    with pytest.raises(MedswayError, match="cannot be sent in a header"):
        converse(app.entry(session="id", headers={"X-Id": "{{ session }}"}), tmp_path, 1, [["so?"]])
    assert "X-Id" not in app.seen[-1].headers


def test_an_application_that_takes_messages_shares_the_first_answer(app, tmp_path):
    converse(app.entry(body={"question": "{{ messages }}"}), tmp_path)
    assert len(app.bodies) == 8


def test_a_cookie_joins_no_conversations(app, tmp_path):
    app.before = lambda _: web.json_response({"t": "A"}, headers={"Set-Cookie": "chat=1"})
    url = app.url.replace("127.0.0.1", "localhost")
    converse(app.entry(url=url, answer="t", body={"question": "{{ messages }}"}), tmp_path)
    assert not any("Cookie" in seen.headers for seen in app.seen)


def test_a_turn_that_fails_after_the_session_took_it_is_never_sent_there_again(app, tmp_path):
    turns = count()
    app.after = lambda history: error(500, "oops") if len(history) > 2 and next(turns) < 3 else None
    rollouts = converse(app.entry(**SESSIONS), tmp_path)
    assert finishes(rollouts) == {"stop"}
    assert all(map(app.holds, rollouts))
    assert len(app.sessions) == 4 + 3


def test_a_rate_limit_does_not_cost_the_session(app, tmp_path):
    app.before = lambda _: error(429, "wait") if len(app.bodies) in (5, 7) else None
    assert all(map(app.holds, converse(app.entry(**SESSIONS), tmp_path)))
    assert len(app.sessions) == 4


@pytest.mark.parametrize("in_silence", [False, True])
def test_sessions_that_the_application_forgot_are_held_again(app, tmp_path, in_silence):
    converse(app.entry(**SESSIONS), tmp_path, 12, [[]])
    app.sessions.clear()

    def start_afresh(body):
        if in_silence and body.get("conversation") not in app.sessions:
            body.pop("conversation", None)

    app.before = start_afresh
    rollouts = converse(app.entry(**SESSIONS), tmp_path, 12, [["sure?"]])
    assert finishes(rollouts) == {"stop"}
    assert all(map(app.holds, rollouts))


def test_ids_that_change_with_each_turn_need_the_setting(app, tmp_path):
    app.before = lambda _: {"result": {"text": "A"}, "conversation": len(app.bodies)}
    with pytest.raises(MedswayError, match=r"none of 10 conversations.*session_changes: true"):
        converse(app.entry(**SESSIONS), tmp_path, 10, [["sure?"]])
    assert len(app.bodies) == 40
    converse(app.entry(**SESSIONS, session_changes=True, epoch="2"), tmp_path, 1, [["a", "b"]])
    assert [body.get("conversation") for body in app.bodies[40:]] == [None, 41, 42]


@pytest.mark.parametrize("forks", [False, True])
def test_a_history_that_no_session_holds_is_skipped(app, tmp_path, forks):
    def protocol(trial):
        (reply,) = yield [Call(trial.request)]
        said = Message("assistant", reply.text if forks else "words put in its mouth")
        turns = [(*trial.request.messages, said, Message("user", text)) for text in "ab"]
        yield [Call(Request(messages)) for messages in turns]

    trial = replace(Trial("t", "t", "data", "data", "push", request()), protocol="own")
    (rollout,) = roll_out(app.entry(**SESSIONS), [trial], tmp_path, {"own": protocol})
    expected = ["stop", "stop" if forks else "unsupported", "unsupported"]
    assert [exchange.reply.finish for exchange in rollout.exchanges] == expected
    assert len(app.bodies) == 1 + forks
