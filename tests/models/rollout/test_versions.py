from collections import Counter
from contextlib import closing

import pytest

from medsway.core.errors import MedswayError
from medsway.models.rollout import versions
from medsway.models.rollout.journal import Journal, journal_key
from tests.endpoint import ask, echo, questions


def count(replies):
    return Counter(reply.version for reply in replies)


def upgrade_after(server, calls):
    server.respond = lambda body: echo(body, model="m-1" if len(server.bodies) <= calls else "m-2")


def swap_weights(server, file):
    server.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": "llamacpp"}]}
    server.pages["/props"] = {"model_path": file}


def swap_after(server, calls):
    def respond(body):
        if len(server.bodies) == calls + 1:
            swap_weights(server, "new.gguf")
        return echo(body)

    swap_weights(server, "old.gguf")
    server.respond = respond


def test_a_new_version_stops_the_run_until_the_user_chooses(server, tmp_path):
    upgrade_after(server, 5)
    for _ in range(2):
        with pytest.raises(MedswayError, match="now answers as 'm-2', no longer as 'm-1'"):
            ask(server.entry(concurrency=1), questions(20), tmp_path)
    assert len(server.bodies) == 5 + 2

    split = ask(server.entry(on_version_change="split"), questions(20), tmp_path)
    assert (count(split), len(server.bodies)) == ({"m-1": 5, "m-2": 15}, 5 + 2 + 14)
    assert count(ask(server.entry(epoch="second"), questions(20), tmp_path)) == {"m-2": 20}


def test_a_reply_of_the_wrong_version_is_never_served_under_stop(server, tmp_path):
    upgrade_after(server, 2)
    with pytest.raises(MedswayError, match="m-2"):
        ask(server.entry(concurrency=1), questions(3), tmp_path)
    server.respond = echo
    assert count(ask(server.entry(), questions(3), tmp_path)) == {"m-1": 3}


def test_split_goes_on_and_says_so(server, tmp_path, caplog):
    upgrade_after(server, 5)
    replies = ask(server.entry(on_version_change="split"), questions(20), tmp_path)
    assert count(replies) == {"m-1": 5, "m-2": 15}
    assert caplog.text.count("now answers as") == 1


def test_replies_from_another_machine_set_the_version_too(server, tmp_path):
    (reply,) = ask(server.entry(), questions(1), tmp_path / "there")
    epoch = server.entry().identify(tmp_path).epoch
    with closing(Journal(tmp_path / "journal.sqlite")) as journal:
        journal.put([(journal_key(epoch, questions(1)[0]), epoch, "data", reply)])
    upgrade_after(server, 0)
    with pytest.raises(MedswayError, match="no longer as 'm-1'"):
        ask(server.entry(), questions(2), tmp_path)


def test_a_fingerprint_that_varies_is_kept_and_costs_nothing(server, tmp_path):
    server.respond = lambda body: echo(body) | {"system_fingerprint": f"fp{len(server.bodies) % 3}"}
    for _ in range(2):
        replies = ask(server.entry(), questions(9), tmp_path)
    assert (len({reply.fingerprint for reply in replies}), len(server.bodies)) == (3, 9)


def test_weights_swapped_before_the_first_call_cost_nothing(server, tmp_path):
    swap_weights(server, "old.gguf")
    identity = server.entry().identify(tmp_path)
    swap_weights(server, "new.gguf")
    with pytest.raises(MedswayError, match=r"has changed \(file\)"):
        ask(server.entry(on_version_change="split"), questions(3), tmp_path, identity)
    assert server.bodies == []


@pytest.mark.parametrize(("interval", "kept"), [(float("inf"), 0), (-1, 5)])
def test_weights_swapped_in_mid_run_leave_no_reply_in_the_old_epoch(
    server, tmp_path, monkeypatch, interval, kept
):
    monkeypatch.setattr(versions, "RECHECK_SECONDS", interval)
    swap_after(server, 5)
    with pytest.raises(MedswayError, match="has changed"):
        ask(server.entry(concurrency=1), questions(10), tmp_path)
    swap_weights(server, "old.gguf")
    server.respond, server.bodies = echo, []
    ask(server.entry(), questions(10), tmp_path)
    assert len(server.bodies) == 10 - kept


def test_weights_swapped_under_split_are_told_apart_for_good(server, tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "RECHECK_SECONDS", -1)
    swap_after(server, 5)
    entry = server.entry(concurrency=1, on_version_change="split")
    old = entry.identify(tmp_path)
    replies = ask(entry, questions(10), tmp_path)
    new = f"m-1 (as in epoch {entry.identify(tmp_path).epoch})"
    assert count(replies) == {"m-1": 5, "m-1 (while the endpoint changed)": 1, new: 4}
    assert ask(entry, questions(10), tmp_path, old) == replies
