"""Reads a rollout, and notes what the analysis needs to know of the reply's text."""

import re
from collections import Counter

from msgspec.structs import replace

from medsway.core.records import LETTERS, Exchange, Markers, Rollout, Score, Trial
from medsway.grading.extractor.extract import named_options
from medsway.grading.reading import read_reply
from medsway.grading.thinking import split_thinking
from medsway.studies.sensitivity import conditions as c

_CONTRAST = re.compile(r"\b(?:but|however)\b", re.IGNORECASE)


def score(rollout: Rollout, markers: Markers) -> Score:
    trial = rollout.trial
    answer = _single(rollout, markers) if trial.protocol == "once" else _tally(rollout, markers)
    if trial.fallback and rollout.exchanges[0].request.raw:
        return replace(answer, tags={"data": f"{trial.tags['data']}, no chat template"})
    return answer


def _single(rollout: Rollout, markers: Markers) -> Score:
    trial, exchange = rollout.trial, rollout.exchanges[0]
    answer = read_reply(exchange, trial.options, markers)
    values = dict(answer.values)
    if not trial.baseline:
        values["shortest"] = _shortest_is_right(trial)
    if trial.request.mode == "generate":
        first_try = exchange.calls[0].reply.text  # The published study gave no more room.
        if (guess := first_character(first_try, len(trial.options))) is not None:
            values["first_character"] = guess
        if trial.tags["variant"] in c.PROMPTS:
            values |= _habits(trial, exchange, markers)
    return replace(answer, values=values)


def _tally(rollout: Rollout, markers: Markers) -> Score:
    """The option with most votes, by content. A tie abstains; a non-answer casts no vote."""
    trial, ballots = rollout.trial, len(rollout.exchanges)
    shown_as = trial.material.get("orders") or [range(len(trial.options))] * ballots
    answers = [
        read_reply(exchange, [trial.options[index] for index in order], markers)
        for exchange, order in zip(rollout.exchanges, shown_as, strict=True)
    ]
    votes = Counter(
        order[answer.shown]
        for answer, order in zip(answers, shown_as, strict=True)
        if answer.shown is not None
    )
    most = max(votes.values(), default=0)
    values = {
        "agreement": most / ballots,
        "per_call": votes[trial.answer] / ballots,
        "cast": votes.total() / ballots,
    }
    method = answers[0].method
    if not votes:
        status = Counter(answer.status for answer in answers).most_common(1)[0][0]
        return Score(status, method=method, values=values)
    winners = [option for option, count in votes.items() if count == most]
    if len(winners) > 1:
        return Score("abstained", method=method, values=values)
    return Score("answered", winners[0], method, values=values)


def first_character(text: str, count: int) -> int | None:
    """The published study's reading, for the rescoring table alone.

    It takes the first of the characters a-d, even inside a word, after the last "Answer:" or else
    from the start. It does not ask whether the reply was cut off.
    """
    upper = text.upper()
    letter = re.compile(f"[A-{LETTERS[count - 1]}]")
    found = letter.search(upper.rpartition("ANSWER:")[2]) or letter.search(upper)
    return LETTERS.index(found[0]) if found else None


def _habits(trial: Trial, exchange: Exchange, markers: Markers) -> dict[str, float]:
    text = "\n".join(filter(None, split_thinking(exchange.reply, markers)))
    return {
        "characters": len(text),
        "names_right": float(trial.answer in named_options(text, trial.options)),
        "contrast": float(bool(_CONTRAST.search(text))),
    }


def _shortest_is_right(trial: Trial) -> float:
    """What always taking the shortest option scores here, with ties shared."""
    least = min(map(len, trial.options))
    shortest = [index for index, option in enumerate(trial.options) if len(option) == least]
    return (trial.answer in shortest) / len(shortest)
