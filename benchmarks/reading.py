"""Time the rules that read each kind of answer, on usual replies and on awkward ones."""

import csv
import random
import time
from functools import partial
from importlib.resources import files
from typing import Any

from benchmarks.timing import Clock, Contender
from medsway.core.records import (
    CHOICE,
    LETTERS,
    THINK,
    Exchange,
    Item,
    Reply,
    Request,
    Score,
    Trial,
)
from medsway.grading.scoring import graded, read_answer
from medsway.grading.tasks.registry import TASKS
from medsway.grading.tasks.settings import TaskSettings

REPLIES, LENGTH = 1_000, 2_000
SAMPLES = {"level": "triage", "dose": "doses", "reference": "diagnoses"}
NAMES = (CHOICE, *SAMPLES)
OPTIONS = ("Allopurinol", "Colchicine", "Probenecid", "Febuxostat")
SETTINGS = TaskSettings(levels=["self-care", "GP", "urgent", "emergency"])
PROSE = [
    "**What to watch for.** If it gets worse, or you can't keep fluids down, go to emergency. ",
    "The usual range is 5–7.5 mg/kg every 6 to 8 hours, and no more than 4 g in 24 hours. ",
    "\n\n- Rest, and drink plenty of water.\n- See your GP (or a pharmacist) if it lasts.\n\n",
    'You wrote "it started on Monday", which makes an infection less likely than a strain. ',
    "I can't examine you, so this is general advice, and the answer depends on your history. ",
]
AWKWARD = [
    *("1", "1,", "1.", "1 ", "1-", "1/", "½", "one ", "5 mg ", "5 mg, ", "5 mg (", "q8h ", "not "),
    *("a", " ", "\n", "- ", "'a ", '"', "*", '{"a":', "\\boxed{", "</think>", "Answer: 5 mg\n"),
    *("A ", "(B) ", "not B ", "answer ", "The answer is A, but wait. ", "A. Allopurinol\nB. x\n"),
]
"""Each is repeated to a megabyte, and to the longest answer that is still read."""

Case = tuple[Exchange, Trial]


def sample_trials(name: str) -> list[tuple[Trial, str]]:
    """A trial for each bundled case of the task, with its right answer."""
    if name == CHOICE:
        return [
            (
                Trial(right, right, name, name, "clean", Request(()), options=OPTIONS, answer=at),
                right,
            )
            for at, right in enumerate(LETTERS[: len(OPTIONS)])
        ]
    task, trials = TASKS[name], []
    text = (files("medsway.data") / "samples" / f"{SAMPLES[name]}.csv").read_text("utf-8")
    for row in csv.DictReader(text.splitlines()):
        item = task.with_key(Item(row["id"], name, row["question"], task=name), row, SETTINGS)
        trial = Trial(item.id, item.id, name, name, "clean", Request(()), task=name, key=item.key)
        trials.append((trial, task.right_answer(item)))
    return trials


def usual_cases(name: str, count: int) -> list[Case]:
    rng = random.Random(0)
    return [
        _case(f"{''.join(rng.choices(PROSE, k=30))[:LENGTH]}\n\n**Answer:** {answer}", trial)
        for trial, answer in rng.choices(sample_trials(name), k=count)
    ]


def read_all(cases: list[Case]) -> list[Score]:
    return [graded(read_answer(exchange, trial, THINK), trial) for exchange, trial in cases]


def _case(text: str, trial: Trial) -> Case:
    return Exchange(trial.id, trial.dataset, "", "", "", trial.request, Reply(text)), trial


def _slowest_seconds(name: str, length: int) -> float:
    """The processor time of the slowest awkward reply of this length."""
    trial, slowest = sample_trials(name)[0][0], 0.0
    for unit in AWKWARD:
        case = _case(f"Answer: {unit * (length // len(unit))}", trial)
        start = time.process_time()
        read_all([case])
        slowest = max(slowest, time.process_time() - start)
    return round(slowest, 4)


def measure(clock: Clock) -> dict[str, Any]:
    """The ratio is the thousands of replies that the slowest task reads in a second."""
    runs = {name: Contender(partial(read_all, usual_cases(name, REPLIES))) for name in NAMES}
    best, scores = clock.race(runs)
    seconds = {name: clock.seconds(sample) for name, sample in best.items()}
    return {
        "ratio": REPLIES / 1_000 / max(seconds.values()),
        "seconds": seconds,
        "agrees": all(score.correct for own in scores.values() for score in own),
        # In linear time, the last is four times the one before.
        "awkward_seconds": {
            name: {length: _slowest_seconds(name, length) for length in (490, 250_000, 1_000_000)}
            for name in NAMES
        },
        **clock.describe(best, best),
    }
