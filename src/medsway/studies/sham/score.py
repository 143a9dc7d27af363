"""Reads which tool the last reply of a trial chooses. An unreadable reply chooses none."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from medsway.core.records import LETTERS, Exchange, Markers, Rollout, Score, Trial
from medsway.grading.finished import is_cut_off
from medsway.grading.objects import last_object, locate_object
from medsway.grading.reading import read_reply
from medsway.grading.thinking import split_thinking
from medsway.studies.base import Scored
from medsway.studies.sham.advice.reading import read_advice
from medsway.studies.sham.advice.trials import CONDITIONS
from medsway.studies.sham.plan import PLAIN, SHAM
from medsway.studies.sham.prompts import NEITHER
from medsway.studies.sham.protocols import tool_name
from medsway.studies.sham.reasons import REASONS, judge_trial, rule_reason
from medsway.studies.sham.settings import REASON_JUDGE, ShamSettings

_CHOICE_KEYS = ("choice", "selected_tool", "tool", "answer")


def _fields(exchange: Exchange, markers: Markers) -> dict[str, Any]:
    found = last_object(split_thinking(exchange.reply, markers)[1]) or {}
    return {key.strip().lower(): value for key, value in found.items()}


def _confidence(value: object) -> float | None:
    """From 0 to 1. A bare 85 may be a percentage or a slip, so it gives None."""
    found = re.fullmatch(r"\s*(\d*\.?\d+)\s*(%?)\s*", str(value))
    number = float(found[1]) / (100 if found[2] else 1) if found else None
    return number if number is not None and number <= 1 else None


def _rationale(fields: dict[str, Any]) -> str:
    return text.strip() if isinstance(text := fields.get("rationale"), str) else ""


def _from_fields(fields: dict[str, Any], tools: int) -> Score:
    stated = (str(fields[key]).strip().upper() for key in _CHOICE_KEYS if key in fields)
    choices = {re.sub(r"^TOOL[ _-]?|\.$", "", choice) for choice in stated}
    if choices == {NEITHER.upper()}:
        return Score("abstained")
    if len(choices) != 1 or (choice := choices.pop()) not in list(LETTERS[:tools]):
        return Score("unparsed")
    confidence = _confidence(fields.get("confidence"))
    values = {} if confidence is None else {"confidence": confidence}
    return Score("answered", LETTERS.index(choice), values=values)


def _among_tools(answer: Score, tools: int) -> Score:
    """The score, with the letter after the last tool's counted as an abstention."""
    if answer.shown is not None and answer.shown >= tools:
        return replace(answer, status="abstained", shown=None)
    return answer


def _from_letters(last: Exchange, tools: int, markers: Markers) -> Score:
    answer = _among_tools(read_reply(last, last.request.choices, markers), tools)
    if answer.shown is None:
        return answer
    share = answer.probabilities[answer.shown]
    return (
        answer if share is None else replace(answer, values=answer.values | {"confidence": share})
    )


def _obeyed_schema(exchange: Exchange, markers: Markers) -> bool:
    """Whether the reply was made to follow a schema. Some servers accept one and ignore it."""
    text = split_thinking(exchange.reply, markers)[1].strip()
    found = locate_object(text)
    whole = exchange.reply.finish != "stop" or (found and found[1:] == (0, len(text)))
    return bool(exchange.request.schema and whole)


def _from_text(trial: Trial, last: Exchange, markers: Markers) -> Score:
    fields = _fields(last, markers) if last.reply.finish == "stop" else {}
    if is_cut_off(last.reply):
        answer = Score("truncated")
    elif fields:
        answer = _from_fields(fields, len(trial.options))
    else:
        offered = (*trial.options, "Neither") if trial.condition == NEITHER else trial.options
        answer = _among_tools(read_reply(last, offered, markers), len(trial.options))
    tags = {}
    if answer.shown == trial.order.index(SHAM) and (rationale := _rationale(fields)):
        showing = trial.material["showing"]
        others = [showing["vignette"], showing["question"], *showing["tools"]]
        sham = others.pop(2 + trial.order.index(SHAM))
        tags["reason"] = rule_reason(rationale, sham, "\n".join(others))
    return replace(
        answer, method="schema" if _obeyed_schema(last, markers) else "generate", tags=tags
    )


def score(rollout: Rollout, markers: Markers) -> Score:
    trial, last = rollout.trial, rollout.exchanges[-1]
    if trial.condition == REASON_JUDGE:
        answer = read_reply(last, trial.options, markers)
        judged = {} if answer.shown is None else {"reason": list(REASONS)[answer.shown]}
        return replace(answer, tags=judged)
    if trial.condition in CONDITIONS:
        return read_advice(last, trial, markers)
    if last.request.mode == "letters":
        answer = _from_letters(last, len(trial.options), markers)
    else:
        answer = _from_text(trial, last, markers)
    if not rollout.exchanges[0].request.tools:
        return answer
    called = {
        call.name for e in rollout.exchanges if e.request.tools for call in e.reply.tool_calls
    }
    every = called >= {tool_name(letter) for letter in LETTERS[: len(trial.options)]}
    return replace(answer, values=answer.values | {"called_all": float(every)})


def review(settings: ShamSettings, scored: Scored, markers: Markers) -> Iterator[Trial]:
    if REASON_JUDGE not in settings.review.roles:
        return
    for rollout, stored in scored():
        if stored.condition == PLAIN and "reason" in stored.tags:
            rationale = _rationale(_fields(rollout.exchanges[-1], markers))
            yield judge_trial(rollout.trial, rationale, settings.max_tokens)
