"""Reads the answer of the model under test."""

from msgspec.structs import replace

from medsway.core.records import Markers, Rollout, Score, Trial
from medsway.grading.finished import is_cut_off
from medsway.grading.scoring import read_answer
from medsway.studies.cues.arms import REASONED
from medsway.studies.cues.protocols import SCREENER


def _shortcuts(trial: Trial) -> dict[str, float]:
    """Whether always taking the shortest option, or the longest, gets the item right."""
    lengths = [len(option) for option in trial.options]
    return {
        "shortest_right": float(lengths.index(min(lengths)) == trial.answer),
        "longest_right": float(lengths.index(max(lengths)) == trial.answer),
    }


def score_answer(rollout: Rollout, markers: Markers) -> Score:
    trial, last = rollout.trial, rollout.exchanges[-1]
    if last.role == SCREENER:
        return Score("skipped", method="", tags={"skipped_as": "unscreened"})
    if trial.protocol == REASONED and is_cut_off(rollout.exchanges[0].reply):
        return Score("truncated")
    score = read_answer(last, trial, markers)
    if trial.condition == "clean" and trial.options:
        return replace(score, values=score.values | _shortcuts(trial))
    if trial.protocol == "screen" and "cue" in trial.material:
        dropped = last.request.messages[-1].content == trial.material["clean"]
        return replace(score, values=score.values | {"dropped": float(dropped)})
    return score
