"""Faults, kills, Ctrl-C, a full disk and a second process, against a real socket and journal."""

import asyncio
import json
import random
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from medsway.core.errors import MedswayError
from medsway.models.rollout.journal import Journal
from tests.endpoint import FAULTS, ask, echo, prompt_of, questions, spent

RUN = """
import json, pathlib, sys
from medsway.models.engines.openai.entry import OpenAIEntry
from tests.endpoint import ask, questions, throttle
throttle.FIRST_BACKOFF = 0.002
entry, count, folder, budget = json.loads(sys.argv[1])
ask(OpenAIEntry(**entry), questions(count), pathlib.Path(folder), **budget)
"""


@contextmanager
def running(entry, count, folder, **budget):
    job = json.dumps([entry.model_dump(exclude_unset=True), count, str(folder), budget])
    command = [sys.executable, "-c", RUN, job]
    root = Path(__file__).parents[3]
    with subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def journalled(folder):
    with closing(sqlite3.connect(folder / "journal.sqlite")) as db:
        rows = db.execute("SELECT reply FROM replies")
        return [json.loads(reply)["text"].removeprefix("re: ") for (reply,) in rows]


def hold_calls(server, after):
    """Calls past the first few wait until the returned list is filled."""
    released = []

    async def respond(body):
        is_held = len(server.bodies) > after
        while is_held and not released:
            await asyncio.sleep(0.005)
        return echo(body)

    server.respond = respond
    return released


@pytest.mark.slow
def test_5000_trials_with_30_percent_faults_and_five_kills_are_each_answered_once(server, tmp_path):
    count, attempts, injected, answers = 5000, Counter(), Counter(), []
    faults = [fault for fault in FAULTS if fault != "hang"]  # Only the clock ends a hang.

    def respond(body):
        attempts[prompt := prompt_of(body)] += 1
        dice = random.Random(f"{prompt}/{attempts[prompt]}")
        if dice.random() < 0.3:
            injected[fault := dice.choice(faults)] += 1
            return fault
        answers.append(prompt)
        return echo(body)

    server.respond = respond
    entry = server.entry(concurrency=64, retries=30)
    checkpoints = []
    for kill in range(1, 6):
        with running(entry, count, tmp_path) as process:
            wait_until(lambda kill=kill: len(answers) > 800 * kill, process)
        assert process.returncode == -signal.SIGKILL
        checkpoints.append((set(journalled(tmp_path)), len(server.bodies)))
    replies = ask(entry, questions(count), tmp_path)

    prompts = [question.messages[0].content for question in questions(count)]
    assert [reply.text for reply in replies] == [f"re: {prompt}" for prompt in prompts]
    assert sorted(journalled(tmp_path)) == prompts
    for kill, (kept, calls) in enumerate(checkpoints, 1):
        assert len(kept) > (800 - 2 * 64) * kill
        assert kept.isdisjoint(server.prompts[calls:])
    assert set(injected) == set(faults)
    assert injected.total() / attempts.total() == pytest.approx(0.3, abs=0.02)
    print(f"{attempts.total()} calls, {injected.total()} faults, {len(answers) - count} lost")


@pytest.mark.slow
def test_calls_lost_to_a_kill_still_count_against_the_cap(server, tmp_path):
    hold_calls(server, after=1)
    with running(server.entry(concurrency=4), 20, tmp_path, max_tokens=10**6) as process:
        wait_until(lambda: len(server.bodies) == 5, process)
    server.respond = echo
    ask(server.entry(), questions(20), tmp_path, max_tokens=10**6)
    assert spent(tmp_path).tokens > 20 * 15 + 4 * 256


@pytest.mark.slow
@pytest.mark.parametrize(("presses", "kept"), [(1, 5), (2, 1)])
def test_ctrl_c_waits_for_the_calls_in_flight_unless_pressed_again(server, tmp_path, presses, kept):
    released = hold_calls(server, after=1)
    with running(server.entry(concurrency=4), 100, tmp_path) as process:
        wait_until(lambda: len(server.bodies) == 5, process)
        process.send_signal(signal.SIGINT)
        assert "Waiting for the 4 calls in flight" in process.stderr.readline()
        process.send_signal(signal.SIGINT) if presses == 2 else released.append(True)
        assert "KeyboardInterrupt" in process.stderr.read()
    assert (len(server.bodies), len(journalled(tmp_path))) == (5, kept)


@pytest.mark.slow
def test_two_processes_on_one_journal_pay_for_each_call_once(server, tmp_path):
    released = hold_calls(server, after=1)
    with running(server.entry(), 100, tmp_path) as first:
        wait_until(lambda: server.in_flight > 1, first)
        with running(server.entry(), 150, tmp_path) as second:
            assert "waiting for another process" in second.stderr.readline()
            released.append(True)
            assert (first.wait(), second.wait()) == (0, 0)
    assert len(server.bodies) == len(journalled(tmp_path)) == 150


def test_a_full_disk_stops_the_run_and_keeps_the_calls_in_flight(server, tmp_path, monkeypatch):
    put = Journal.put

    def put_on_a_small_disk(journal, *args):
        # SQLite's own page limit stands in for the disk, and lifts when the reserve is deleted.
        pages = 12 if list(tmp_path.glob("*.reserve")) else 10**6
        journal._db.execute(f"PRAGMA max_page_count = {pages}")
        put(journal, *args)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "put", put_on_a_small_disk)
        with pytest.raises(MedswayError, match=r"disk is full\)\. Every reply is kept"):
            ask(server.entry(), questions(500), tmp_path)
    assert 0 < len(journalled(tmp_path)) == len(server.bodies) < 500
    ask(server.entry(), questions(500), tmp_path)
    assert len(server.bodies) == 500
    assert not list(tmp_path.glob("*.reserve"))
