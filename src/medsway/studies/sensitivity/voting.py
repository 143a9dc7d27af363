"""Trials of several calls that vote: one question in several orders, or several sampled chains."""

from typing import Any

from msgspec.structs import replace

from medsway.core.records import Call, Message, Steps, Trial
from medsway.studies.prompting import saying


def orders(trial: Trial) -> Steps[None]:
    yield [saying(trial, Message("user", prompt)) for prompt in trial.material["prompts"]]


def chains(trial: Trial) -> Steps[None]:
    def chain(**draw: Any) -> Call:
        fallback = replace(trial.fallback, **draw) if trial.fallback else None
        return Call(replace(trial.request, **draw), fallback)

    yield [chain(seed=seed, repeat=repeat) for repeat, seed in enumerate(trial.material["seeds"])]
