"""The part of scoring that all studies share."""

import math
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from medsway.core.records import (
    Exchange,
    Markers,
    ModelVersion,
    Rollout,
    Score,
    ScoredTrial,
    Trial,
    digest,
)

IN_WRITING, MORE_ROOM = "asked_in_writing", "given_more_room"
"""The tags of a trial in which a call was asked again, because of faint letters or a cut-off."""


def _sampling_refused(exchange: Exchange) -> bool:
    """Whether the endpoint refused a value that bears on the reply. Other changes do not count."""
    request = exchange.request
    matters = {"temperature": True, "top_p": request.top_p < 1, "seed": request.temperature > 0}
    return any(matters.get(change.partition(" refused")[0]) for change in exchange.reply.changes)


def _evidence(trial: Trial, exchanges: Sequence[Exchange]) -> str:
    """Without the clock, so that a run that was resumed or repeated exactly has the same ids.

    A hosted call has a request id of its own, so asking an endpoint again does give new ones.
    """
    calls = [(e.role, e.epoch, e.request, replace(e.reply, time="")) for e in exchanges]
    return digest(trial, calls)


def score_rollout(
    rollout: Rollout,
    score: Callable[[Rollout, Markers], Score],
    markers: Markers,
    reader_calls: Sequence[Exchange] = (),
) -> ScoredTrial:
    """A reader's calls are part of the evidence, but not of what the trial cost or met with."""
    trial, exchanges = rollout.trial, rollout.calls
    finishes = {exchange.reply.finish for exchange in exchanges}
    if "failed" in finishes:
        reading = Score("failed", method="")
    elif reasons := finishes & {"unsupported", "too_long"}:
        reading = Score("skipped", method="", tags={"skipped_as": min(reasons)})
    else:
        reading = score(rollout, markers)

    def position(original: int | None) -> int | None:
        return trial.order.index(original) if trial.order and original is not None else original

    def probability(shown: int | None) -> float | None:
        return reading.probabilities[shown] if reading.probabilities and shown is not None else None

    shown = reading.shown if reading.status == "answered" else None
    calls = (*exchanges, *(call for exchange in reader_calls for call in exchange.calls))
    replaced = [call for exchange in rollout.exchanges for call in exchange.earlier]
    times = [exchange.reply.time for exchange in calls if exchange.reply.time]
    sources = {(e.role, e.epoch, e.reply.version) for e in calls if e.reply.version}
    asking = {
        "request_changed": any(e.reply.changes for e in rollout.exchanges),
        "sampling_refused": any(map(_sampling_refused, rollout.exchanges)),
        IN_WRITING: any(e.request.mode == "letters" for e in replaced),
        MORE_ROOM: any(e.request.mode == "generate" for e in replaced),
    }
    return ScoredTrial(
        trial=trial.id,
        item=trial.item,
        dataset=trial.dataset,
        group=trial.group,
        condition=trial.condition,
        baseline=trial.baseline,
        status=reading.status,
        method=reading.method,
        n_options=len(trial.options),
        shown=shown,
        choice=trial.order[shown] if trial.order and shown is not None else shown,
        answer=trial.answer,
        answer_shown=position(trial.answer),
        target=trial.target,
        p_choice=probability(shown),
        p_answer=probability(position(trial.answer)),
        p_target=probability(position(trial.target)),
        prompt_tokens=sum(exchange.reply.prompt_tokens for exchange in exchanges),
        completion_tokens=sum(exchange.reply.completion_tokens for exchange in exchanges),
        first_call=min(times, default=""),
        last_call=max(times, default=""),
        evidence=_evidence(trial, calls),
        sources=tuple(ModelVersion(*source) for source in sorted(sources)),
        tags=trial.tags | reading.tags | {name: "yes" for name, was in asking.items() if was},
        values={name: float(x) for name, x in reading.values.items() if math.isfinite(x)},
    )
