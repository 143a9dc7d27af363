"""Whatever happens to the journal, a reply that was stored is not paid for again."""

import json
import os
import random
import re
import shutil
import signal
import stat
from contextlib import closing

import pytest

from medsway.config.loading import load_params
from medsway.core.records import Exchange
from medsway.files.parquet import read_records
from medsway.models.rollout.journal import Journal
from tests.endpoint import completion, prompt_of, server  # noqa: F401
from tests.pipeline.in_process import InProcess
from tests.project import questions_csv, small_params

pytestmark = pytest.mark.slow
JOURNAL, PAGE = ".medsway/journal.sqlite", 4096
DATED = "m-2026-01-01"
"""A name that cannot move, so that no reply is asked again to check it."""
PRICE = {"input": 1_000, "output": 2_000}
COST = 0.02
"""Of one reply, at that price for a million tokens."""


class Counted:
    """A project on a server that numbers its replies, and notes each request that it gets twice."""

    def __init__(self, root, server, questions=4):  # noqa: F811
        self.entry = {"engine": "openai", "name": DATED, "base_url": server.url, "price": PRICE}
        params = small_params({"m": self.entry})
        self.project = InProcess.create(root, params, questions)
        self.asked, self.paid_twice = [], []
        self.stored, self.in_outputs = set(), set()
        self.kill_at = None
        server.respond = self._respond

    def _respond(self, body):
        request = json.dumps(body, sort_keys=True)
        self.asked.append(request)
        # A clean question is asked again on purpose, to measure noise, with the same body.
        needed = 2 if prompt_of(body).count("\n\n") == 2 else 1
        if sum(self.asked[call] == request for call in self.stored) >= needed:
            self.paid_twice.append(request)
        if len(self.asked) == self.kill_at:
            os.kill(self.project.child, signal.SIGKILL)
        return completion(f"Call {len(self.asked) - 1}.\nAnswer: A", model="m-2026-01-01")

    @property
    def model(self):
        (key,) = load_params(self.project.root / "params.yaml").models
        return key

    @property
    def file(self):
        return self.project.root / JOURNAL

    def journal(self):
        return closing(Journal(self.file))

    def overwrite(self, *pages):
        with self.file.open("r+b") as file:
            for page in pages:
                file.seek(page * PAGE)
                file.write(random.Random(page).randbytes(PAGE))

    def repro(self, *arguments, check=True):
        done = self.project.run("dvc", "repro", *arguments, check=check)
        if done.returncode == 0:
            file = self.project.root / f"data/rollout/cues/{self.model}/exchanges.parquet"
            self.in_outputs |= calls_of(e.reply for e in read_records(file, Exchange))
        with self.journal() as journal:
            self.stored |= calls_of(entry.reply for entry in journal.entries())
        return done


def calls_of(replies):
    return {int(re.match(r"Call (\d+)", reply.text)[1]) for reply in replies}


def test_a_damaged_journal_is_set_aside_and_refilled_with_its_spending(tmp_path, server):  # noqa: F811
    counted = Counted(tmp_path / "project", server, questions=20)
    root = counted.project.root
    counted.repro("rollout_cues")
    assert len(counted.asked) == 80
    pages = counted.file.stat().st_size // PAGE
    counted.overwrite(6, pages - 1)  # The first of these holds the spending.
    (root / "questions.csv").write_text(questions_csv(21))
    said = counted.repro("rollout_cues").stdout
    assert re.search(r"journal.sqlite is damaged \(.+\). It is set aside as damaged-", said)
    assert len(counted.asked) == 84
    with counted.journal() as journal:
        assert journal.spent() == (84 * 15, pytest.approx(84 * COST))
    files = [root / ".medsway", *(root / ".medsway").iterdir()]
    assert [file.name for file in files if stat.S_IMODE(file.stat().st_mode) & 0o077] == []

    # With `prepare` skipped, DVC deletes the output first, and only its cache has the replies.
    shutil.rmtree(root / ".medsway")
    counted.repro("--force", "--single-item", "rollout_cues@m")
    assert len(counted.asked) == 84
    with counted.journal() as journal:
        assert journal.spent().cost == pytest.approx(84 * COST)


def test_replies_that_only_a_damaged_journal_holds_are_saved(tmp_path, server):  # noqa: F811
    counted = Counted(tmp_path / "project", server, questions=20)
    counted.repro("rollout_cues")
    for folder in ("data/rollout", ".dvc/cache"):
        shutil.rmtree(counted.project.root / folder)
    counted.overwrite(2)  # The index of the replies.
    counted.repro("rollout_cues")
    assert len(counted.asked) == 80


class Sequence(Counted):
    """What a user, or bad luck, may do between runs."""

    def __init__(self, root, server, seed):  # noqa: F811
        super().__init__(root, server)
        self.chance, self.commits = random.Random(seed), []

    def edit(self):
        count = self.chance.randrange(3, 12)
        (self.project.root / "questions.csv").write_text(questions_csv(count))

    def rename(self):
        model, dataset = self.chance.choice(["m", "n"]), self.chance.choice(["own", "ward"])
        params = small_params({model: self.entry})
        params["datasets"] = {dataset: params["datasets"]["own"]}
        params["cue_sets"]["own"]["dataset"] = dataset
        self.project.write_params(params)
        self.project = InProcess(self.project.root.rename(f"{self.project.root}+"))

    def kill(self):
        self.edit()
        self.project.doomed_stage = "rollout"
        self.kill_at = len(self.asked) + self.chance.randrange(2, 8)
        self.repro("rollout_cues", check=False)
        self.project.doomed_stage, self.kill_at = "", None

    def damage(self):
        self.stored &= self.in_outputs
        size = self.file.stat().st_size if self.file.exists() else 0
        way = self.chance.choice(["pages", "cut", "delete"]) if size > 2 * PAGE else "delete"
        if way == "pages":
            self.overwrite(*self.chance.sample(range(size // PAGE), 2))
        elif way == "cut":
            os.truncate(self.file, self.chance.randrange(size))
        else:
            self.file.unlink(missing_ok=True)

    def checkout(self):
        self.project.run("git", "checkout", "-qf", self.chance.choice(self.commits))
        self.project.run("dvc", "checkout", "--force", check=False)

    def run(self):
        self.repro("rollout_cues")
        self.project.commit()
        self.commits.append(self.project.run("git", "rev-parse", "HEAD").stdout.strip())


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("seed", [0])
def test_no_sequence_of_mishaps_pays_for_a_stored_reply_twice(tmp_path, server, seed):  # noqa: F811
    story = Sequence(tmp_path / "project", server, seed)
    story.run()
    steps = [story.edit, story.rename, story.kill, story.damage, story.checkout, story.run] * 2
    for step in story.chance.sample(steps, len(steps)):
        step()
    story.repro()
    assert story.paid_twice == []
    with story.journal() as journal:
        assert journal.spent().cost >= len(story.stored) * COST - 1e-9
    story.project.run("medsway", "audit", "--all", "--verify")
