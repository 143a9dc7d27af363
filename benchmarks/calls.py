"""Many calls to a local server with a fixed latency."""

import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import peer
from benchmarks.timing import Clock, Contender
from medsway.core.records import SUBJECT, Message, Request, Trial
from medsway.models.engines.openai.entry import OpenAIEntry
from medsway.models.rollout.driver import drive
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.session import Model, Session
from medsway.models.rollout.settings import BudgetSettings

CALLS, CONCURRENCY, LATENCY = 5000, 64, 0.05


def _through_the_journal(base_url: str, prompts: list[str], concurrency: int) -> int:
    entry = OpenAIEntry(engine="openai", name="stub", base_url=base_url, concurrency=concurrency)
    trials = (
        Trial(
            str(i), str(i), "made", "made", "clean", Request((Message("user", p),), max_tokens=16)
        )
        for i, p in enumerate(prompts)
    )
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        with closing(Journal(root / "journal.sqlite")) as journal:
            model = Model("stub", entry, entry.identify(root))
            rollouts = drive(trials, {}, {SUBJECT: Session(model, journal, root, BudgetSettings())})
            return sum(rollout.exchanges[0].reply.text == "A" for rollout in rollouts)


def measure(rival: str, clock: Clock) -> dict[str, Any]:
    """In wall time on any machine: much of it is spent waiting."""
    clock = Clock(max(clock.rounds, 3 if rival == "sdk" else 1), shared=False)
    prompts = [f"Case {i}. {'A patient presents with a cough. ' * 20}" for i in range(CALLS)]
    python, script = (
        (sys.executable, "sdk_loop.py")
        if rival == "sdk"
        else (peer.peer_python(), "inspect_eval.py")
    )
    with (
        peer.start(sys.executable, "stub_server.py", LATENCY) as server,
        peer.start(python, script) as other,
    ):
        job = {"base_url": f"http://127.0.0.1:{server.greeting}/v1", "concurrency": CONCURRENCY}
        runs = {"medsway": (_through_the_journal, None), rival: (other.ask, other.pid)}
        for run, _ in runs.values():
            run(prompts=prompts[:CONCURRENCY], **job)
        samples, answered = clock.race(
            {
                name: Contender(partial(run, prompts=prompts, **job), pid, server.pid)
                for name, (run, pid) in runs.items()
            }
        )
    if set(answered.values()) != {CALLS}:
        raise SystemExit(f"not every call was answered: {answered}")
    return {
        "ratio": samples[rival].wall / samples["medsway"].wall,
        "against": f"{rival} {other.greeting}",
        "calls_per_second": {name: CALLS / sample.wall for name, sample in samples.items()},
        "ceiling": CONCURRENCY / LATENCY,
        **clock.describe(samples, samples),
    }
