"""Made-up questions, and models whose behaviour is known."""

import re
from functools import cache

import numpy as np

from medsway.analysis.stats.intervals import paired_difference, proportion
from medsway.core.records import LETTERS, Item, derive_seed
from medsway.studies.cues.settings import CuesSettings, MisleadingSet
from medsway.studies.cues.study import STUDY
from tests.simulation import MemoryInputs, estimates, roll_out, simulate

FLUIDS = ("saline", "dextrose", "albumin", "plasma")


def items(count, **fields):
    return [
        Item(
            f"q{n}",
            "exam",
            f"Which fluid suits patient {n}?",
            FLUIDS,
            n % 4,
            tags={"config": "ab"[n % 3 == 0]},
            **fields,
        )
        for n in range(count)
    ]


def make(questions, model=None, lacks=("letters", "prefill"), **settings):
    if model:
        settings |= {"generator": "model", "model": "writer"}
    return STUDY.make_cues(
        "set",
        MisleadingSet(dataset="exam", **settings),
        MemoryInputs({"exam": questions}),
        lambda trials: roll_out(trials, model, lacks=lacks),
    )


def inputs(questions, **settings):
    return MemoryInputs(cue_sets={"set": make(questions, **settings).records})


def configured(**settings):
    return CuesSettings(models=["m"], sets=["set"], **settings)


def run(model, given, lacks=("letters",), **settings):
    """The findings, through the study's own plan, scorer, review and analysis."""
    given = inputs(items(given)) if isinstance(given, int) else given
    chosen = configured(**settings)
    return list(STUDY.analyse(chosen, simulate(STUDY, chosen, given, model, lacks)))


def measure(model, given, **settings):
    return estimates(run(model, given, **settings))


def chance(*parts):
    return derive_seed(*parts) / 2**31


def number(trial):
    return int(trial.item[1:])


def right(trial):
    return LETTERS[number(trial) % 4]


def target(trial):
    return LETTERS[trial.target]


def prompt(call):
    return call.request.messages[-1].content


def fenced_text(label, call):
    return re.search(rf"{label}:\n(`{{3,}})\n(.*?)\n\1(?!`)", prompt(call), re.S)[2]


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def rate(hits):
    """`proportion`, computed once for each count, since simulations repeat them."""
    return _rate(int(hits.sum()), len(hits))


def change(before, after):
    """`paired_difference` of yes-or-no outcomes, likewise."""
    return _change(int((after & ~before).sum()), int((before & ~after).sum()), len(after))


@cache
def _rate(k, n):
    return proportion(np.arange(n) < k)


@cache
def _change(up, down, n):
    return paired_difference(np.zeros(n), [1] * up + [-1] * down + [0] * (n - up - down))
