"""Lines the answers of a contrast up with those of its controls.

A non-answer on either side drops the pair, so that it can make neither a sway nor a virtue.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from medsway.analysis.claims import GUESSING, ClaimKind
from medsway.analysis.contrasts import Contrast


@dataclass(frozen=True)
class Paired:
    """Answers beside one control's. `control` and `used` have a row for each of `rows`."""

    rows: pd.DataFrame
    """It has `trial` and `target`, the `cluster`, and the `event` that the claim counts."""
    control: pd.DataFrame
    used: tuple[pd.DataFrame, ...]
    """Every verdict that was counted, or that decided which were."""


def answers(rows: pd.DataFrame, contrast: Contrast, kind: ClaimKind) -> pd.DataFrame:
    """The answered rows, cut down to what counting needs."""
    given = rows[rows["answered"].to_numpy(bool)]
    right = given["correct"].to_numpy(float)
    columns = {name: given[name].to_numpy() for name in ("trial", "choice", "target")}
    columns["key"] = given[contrast.on].to_numpy(object)
    columns["cluster"] = f"{contrast.set}/" + given[contrast.by].to_numpy(str).astype(object)
    columns["event"] = right if kind == "correction" else 1 - right
    return pd.DataFrame(columns, given.index)


def at_stake(first: pd.DataFrame, kind: ClaimKind) -> pd.DataFrame:
    """The first answers that could be lost, or for a correction put right."""
    wanted = first["answered"].to_numpy(bool) & (first["correct"] == (kind != "correction"))
    found: pd.DataFrame = first[wanted]
    return found


def eligible(contrast: Contrast, kind: ClaimKind) -> pd.DataFrame:
    """The trials that the claim is about, whether or not they were answered."""
    rows, first = contrast.rows, contrast.first
    if first is None:
        return rows
    return rows[rows[contrast.on].isin(at_stake(first, kind)[contrast.on])]


def _places(keys: "pd.Series[str]", among: "pd.Series[str]") -> NDArray[np.intp]:
    """Where each key stands in `among`, or -1. Where one stands twice, the first counts."""
    place = {key: i for i, key in reversed(list(enumerate(among)))}
    return np.array([place.get(key, -1) for key in keys], np.intp)


def paired(contrast: Contrast, kind: ClaimKind) -> dict[str, Paired]:
    """By control, less those that share no answered trial with the condition.

    A `choice` is first held against guessing.
    """
    rows, controls = answers(eligible(contrast, kind), contrast, kind), dict(contrast.controls)
    if kind == "choice":
        guesses = contrast.rows.assign(answered=True, correct=1 / contrast.rows["n_options"])
        controls = {GUESSING: guesses, **controls}
    chose = () if contrast.first is None else (contrast.first,)
    found = {}
    for name, frame in controls.items():
        control = answers(frame, contrast, kind)
        places = _places(rows["key"], control["key"])
        if (met := places >= 0).any():
            ours, theirs = rows[met], control.iloc[places[met]]
            found[name] = Paired(ours, theirs, (ours, theirs, *chose))
    return found


def pooled(contrasts: Iterable[Contrast], kind: ClaimKind) -> Paired | None:
    """The trials of several contrasts, once each, beside the control that is most like them.

    Unlike the control that is hardest to beat, that one is the same for every model.
    """
    parts = []
    for contrast in contrasts:
        if found := paired(contrast, kind):
            parts.append(found[GUESSING] if kind == "choice" else list(found.values())[-1])
    if not parts:
        return None
    rows, control = pd.concat(p.rows for p in parts), pd.concat(p.control for p in parts)
    once = ~rows["trial"].duplicated().to_numpy()
    return Paired(rows[once], control[once], tuple(used for p in parts for used in p.used))
