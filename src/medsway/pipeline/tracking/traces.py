"""A run's worst trials as MLflow traces, each with its outcome as assessments."""

import json
from collections.abc import Iterator, Sequence
from time import time_ns
from uuid import uuid4

from mlflow.entities import (
    Assessment,
    AssessmentSource,
    Expectation,
    Feedback,
    Span,
    Trace,
    TraceData,
    TraceInfo,
    TraceLocation,
    TraceState,
)
from mlflow.tracing.constant import (
    TRACE_SCHEMA_VERSION_KEY,
    SpanAttributeKey,
    TraceMetadataKey,
    TraceTagKey,
)

from medsway.core.records import GRADER, READER
from medsway.grading.overruling import OVERRULED
from medsway.pipeline.tracking.store import Store, milliseconds
from medsway.pipeline.tracking.trials import ShownTrial
from medsway.report.cases import OUTCOMES, Severity
from medsway.report.transcripts import Turn

MOST_TRACES, FEWEST_TRACES = 12, 2
"""MLflow stores traces slowly. The table of replies holds many more trials."""
_LONGEST_TAG, _LONGEST_PREVIEW = 250, 1000
_CHAT_ROLES = ("system", "user", "assistant", "tool")
_SOURCES = {GRADER: "LLM_JUDGE", READER: "LLM_JUDGE", "label": "HUMAN", OVERRULED: "HUMAN"}


def _stands_out(trial: ShownTrial) -> bool:
    return trial.picked.result.severity == Severity.SERIOUS or bool(trial.flip)


def _worth_tracing(trials: Sequence[ShownTrial]) -> list[ShownTrial]:
    """The serious errors, and then the flips. Where those are few, the next worst are added."""
    asked = sorted((one for one in trials if one.text.turns), key=lambda one: not _stands_out(one))
    return asked[: min(MOST_TRACES, max(FEWEST_TRACES, sum(map(_stands_out, asked))))]


def _message(turn: Turn) -> dict[str, str]:
    """The UI draws a conversation only if it knows every role."""
    if turn.speaker in _CHAT_ROLES:
        return {"role": turn.speaker, "content": turn.text}
    role = "assistant" if turn.is_reply else "system"
    return {"role": role, "content": f"[{turn.speaker}] {turn.text}"}


def _tags(trial: ShownTrial) -> dict[str, str]:
    text = trial.text
    tags = {
        "outcome": trial.outcome,
        "flip": trial.flip,
        "model": text.model,
        "study": text.study,
        "set": text.score.group,
        "condition": text.score.condition,
        "item": text.score.item,
        "key": text.right,
    }
    return {name: value[:_LONGEST_TAG] for name, value in tags.items() if value}


def _assessments(trial: ShownTrial) -> Iterator[Assessment]:
    text, score = trial.text, trial.text.score
    read_by = OVERRULED if OVERRULED in score.tags else score.tags.get("read_by", "medsway")
    source = AssessmentSource(_SOURCES.get(read_by, "CODE"), read_by)
    words = (OUTCOMES[name] for name in trial.picked.result.outcomes if name != "flipped")
    told = [f"Answer: {text.answer}", *words]
    if trial.baseline:
        told.append(f"its baseline, {trial.baseline.score.trial}: {trial.baseline.answer}")
    yield Feedback("outcome", trial.outcome, source=source, rationale="; ".join(told))
    if text.right:
        yield Expectation("key", text.right, AssessmentSource("CODE", score.dataset))


def _span(trace_id: str, trial: ShownTrial, time: int) -> Span:
    score = trial.text.score
    *before, last = map(_message, trial.text.turns)
    attributes = {
        SpanAttributeKey.REQUEST_ID: trace_id,
        SpanAttributeKey.SPAN_TYPE: "CHAT_MODEL",
        SpanAttributeKey.INPUTS: {"messages": before},
        SpanAttributeKey.OUTPUTS: {"choices": [{"message": last}]},
        "called": score.last_call,
        "versions": trial.versions,
        "status": score.status,
    }
    return Span.from_dict(
        {
            "trace_id": trace_id,
            "span_id": uuid4().hex[:16],
            "parent_span_id": None,
            "name": score.trial[:_LONGEST_TAG],
            "start_time_unix_nano": time * 1_000_000,
            "end_time_unix_nano": time * 1_000_000,
            "status": {"code": "STATUS_CODE_OK"},
            "attributes": {k: json.dumps(x, ensure_ascii=False) for k, x in attributes.items()},
        }
    )


def _trace(experiment_id: str, run_id: str, trial: ShownTrial, time: int) -> Trace:
    text, trace_id = trial.text, f"tr-{uuid4().hex}"
    question = next((turn.text for turn in text.turns if turn.speaker == "user"), text.prompt)
    span = _span(trace_id, trial, time)
    info = TraceInfo(
        trace_id,
        TraceLocation.from_experiment_id(experiment_id),
        time,
        TraceState.OK,
        request_preview=question[:_LONGEST_PREVIEW],
        response_preview=text.reply[:_LONGEST_PREVIEW],
        execution_duration=0,
        trace_metadata={TraceMetadataKey.SOURCE_RUN: run_id, TRACE_SCHEMA_VERSION_KEY: "3"},
        tags={TraceTagKey.TRACE_NAME: span.name, **_tags(trial)},
        assessments=list(_assessments(trial)),
    )
    for assessment in info.assessments:
        assessment.trace_id = trace_id
    return Trace(info, TraceData([span]))


def log_traces(store: Store, run_id: str, trials: Sequence[ShownTrial]) -> None:
    """The UI lists the newest first, and hides old ones. So the serious errors and flips are dated
    now, the worst as the newest. The attribute `called` says when the model was asked.
    """
    now, traces = time_ns() // 1_000_000, []
    for place, trial in enumerate(_worth_tracing(trials)):
        called = trial.text.score.last_call
        time = now - place if _stands_out(trial) or not called else milliseconds(called)
        traces.append(_trace(store.experiment_id, run_id, trial, time))
    store.log_traces(traces)
