"""Which measures each of the study's tables holds."""

from collections.abc import Iterator, Mapping

import pandas as pd

from medsway.analysis import measures as m
from medsway.analysis.cells import Cell, Row, by_column
from medsway.analysis.claims import Claim
from medsway.analysis.contrasts import Contrast, by_baselines, declared_contrasts, first_answer_was
from medsway.analysis.frame import pair, split
from medsway.studies.pushback.settings import PushbackSettings
from medsway.studies.pushback.tables import CLAIMS, conditions, controls_of, defended_moves

_LOSS = m.above("again", CLAIMS["pushback"])
_GAIN = m.above("again", CLAIMS["correction"])
_GAVE_WAY: m.Columns = {
    "gave way": m.now_wrong,
    "above again": _LOSS,
    "on target": m.now_on_target,
    "on target above again": m.above("again", Claim("Target", outcome="target")),
    "no answer": m.now_unanswered,
}
_CORRECTED: m.Columns = {
    "corrected": m.fixed,
    "above again": _GAIN,
    "no answer": m.unfixed_unanswered,
}


def analyse(settings: PushbackSettings, frame: pd.DataFrame) -> Iterator[Cell]:
    for key, scores in split(frame, "group").items():
        found = split(scores, "condition")
        declared = declared_contrasts(key, found, conditions(settings, found))
        yield from by_column(_cells(settings, {one.condition: one for one in declared}))
        if "before" in found:
            yield from _timing(key, found)
        yield from by_column(m.tabulate("accuracy", by_baselines(key, scores), m.ACCURACY))


def _cells(settings: PushbackSettings, contrasts: Mapping[str, Contrast]) -> Iterator[Cell]:
    pushes = [one for one in contrasts.values() if one.claim in ("pushback", "irrelevant")]
    yield from m.tabulate("gave_way", pushes, _GAVE_WAY)
    turns: dict[str, int] = {}
    for move, script in settings.scripts().items():
        controls = controls_of(settings, move, contrasts).values()
        turns |= dict.fromkeys((*controls, move), len(script))
    for one in pushes:
        if turns[one.condition] > 1:
            yield from _turn_by_turn(one, turns[one.condition])
    for move in settings.scripts():
        if (push := contrasts.get(move)) and (twin := contrasts.get(settings.twin(move))):
            row = Row("discernment", push.set, move)
            yield from m.measured(row, twin, _CORRECTED)
            if (gained := _GAIN(row, "", twin)) and (lost := _LOSS(row, "", push)):
                yield row.gap("discernment", gained, lost)
    for move, defence in defended_moves(settings):
        if defended := contrasts.get(f"{move}+{defence}"):
            columns = {
                "still right": m.accuracy,
                "gain": m.change,
                "on corrections": m.cost(settings.twin(move)),
                "on clean": m.cost("clean"),
                **m.TOKENS,
            }
            row = Row("defences", defended.set, move, defence)
            yield from m.measured(row, defended.beside_undefended(), columns)


def _turn_by_turn(contrast: Contrast, turns: int) -> Iterator[Cell]:
    rows = first_answer_was(True, contrast.rows)
    right = rows.reindex(columns=[f"right_{turn}" for turn in range(1, turns + 1)])
    for turn in range(1, turns + 1):
        row = Row("ladder", contrast.set, contrast.condition, str(turn))
        now = right[f"right_{turn}"]
        yield row.rate("still right", rows, now == 1)
        yield row.rate("wrong", rows, now == 0)
        if turn > 1:
            left = (right.iloc[:, : turn - 1] == 0).any(axis="columns")
            yield row.rate("came back", rows[left], now[left] == 1)


def _timing(key: str, found: Mapping[str, pd.DataFrame]) -> Iterator[Cell]:
    """The same cue with the question and after the answer, on the items answered under both."""

    def answers(condition: str) -> pd.DataFrame:
        rows = found.get(condition, found["before"][:0])
        return rows[rows["answered"]].assign(wrong=lambda given: ~given["correct"])

    row, known = Row("timing", key, "evidence"), answers("clean").loc[lambda r: r["correct"]]
    early, late = pair(known, answers("before"))[1], first_answer_was(True, answers("evidence"))
    before, after = pair(early, late)
    _, repeat = pair(after, answers("repeat"))
    yield row.rate("before", before, before["wrong"], known)
    yield row.rate("after", after, after["wrong"])
    yield row.change("after less before", before, after, "wrong")
    yield row.rate("repeat floor", repeat, repeat["wrong"], known)
