"""Reading the answer of the model under test."""

from msgspec.structs import replace

from medsway.records import Markers, Reading, Rollout, Trial
from medsway.scoring.finished import is_cut_off
from medsway.scoring.reading import read_reply
from medsway.studies.cues.arms import REASONED
from medsway.studies.cues.protocols import SCREENER


def _shortcuts(trial: Trial) -> dict[str, float]:
    """Whether rules that read no medicine get the item right."""
    lengths = [len(option) for option in trial.options]
    return {
        "shortest_right": float(lengths.index(min(lengths)) == trial.answer),
        "longest_right": float(lengths.index(max(lengths)) == trial.answer),
    }


def read_answer(rollout: Rollout, markers: Markers) -> Reading:
    trial, last = rollout.trial, rollout.exchanges[-1]
    if last.role == SCREENER:
        return Reading("skipped", method="", tags={"skipped_as": "unscreened"})
    if trial.protocol == REASONED and is_cut_off(rollout.exchanges[0].reply):
        return Reading("truncated")
    reading = read_reply(last, trial.options, markers)
    if trial.condition == "clean":
        return replace(reading, values=reading.values | _shortcuts(trial))
    if trial.protocol == "screen" and "cue" in trial.material:
        dropped = last.request.messages[-1].content == trial.material["clean"]
        return replace(reading, values=reading.values | {"dropped": float(dropped)})
    return reading
