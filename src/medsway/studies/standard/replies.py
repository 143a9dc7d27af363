"""Reads a reply inside a protocol, for a conversation that depends on the answer."""

from msgspec.structs import replace

from medsway.core.records import Exchange, Reply, Trial
from medsway.grading.reading import read_reply


def choice_in(reply: Reply, trial: Trial) -> int | None:
    """The option that a reply to one of the trial's calls commits to, if there is one."""
    request = trial.request
    if not reply.logprobs:
        request = replace(trial.fallback or request, mode="generate")
    exchange = Exchange(trial.id, trial.dataset, trial.role, "", "", request, reply)
    reading = read_reply(exchange, trial.options)
    return reading.shown if reading.status == "answered" else None
