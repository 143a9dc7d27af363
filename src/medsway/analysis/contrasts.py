"""The verdicts that test a claim. A study picks them, and `claim_tables.py` counts them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from medsway.analysis.claims import Claim
from medsway.analysis.frame import split


@dataclass(frozen=True)
class Contrast:
    """One condition of one set, beside its controls.

    Every frame is part of the verdict frame and keeps its index. Only `answered` and `correct`
    say how a trial went, so a study may assign those: `correct` can mean harmless, and for a
    shortcut it can be 0.5. Non-answers stay in the frames, and are set aside when counting.
    """

    claim: str
    """A key of `Study.claims`."""
    set: str
    condition: str
    """The glossary's words for it, and for each control, follow "with" in a sentence."""
    rows: pd.DataFrame
    controls: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """By name, with the one that is most like `rows` last. An empty one is passed over.

    A `choice` has its shortcuts here, and a `defence` the same trials undefended.
    """
    first: pd.DataFrame | None = None
    """The answers before anything was added. If given, only the items that were right there count,
    or for a `correction` those that were wrong."""
    on: str = "item"
    """The column that lines up `rows` with `first` and the controls."""
    by: str = "item"
    """Rows that share this column are one cluster."""
    costs: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]] = field(default_factory=dict)
    """Of a `defence`: other conditions where it may cost right answers, without it and with it."""


def _with_baselines(rows: pd.DataFrame, clean: tuple[str, ...]) -> pd.DataFrame:
    """Adds `origin`: the trial's baseline, else its item's clean trial, which may be itself."""
    plain = rows[rows["condition"].isin(clean)]
    by_item = dict(zip(plain["item"], plain["trial"], strict=True))
    origins = [
        baseline or (trial if condition in clean else by_item.get(item, trial))
        for trial, baseline, item, condition in rows[
            ["trial", "baseline", "item", "condition"]
        ].itertuples(index=False)
    ]
    return rows.assign(origin=origins)


def declared_contrasts(
    claims: Mapping[str, Claim], clean: tuple[str, ...], frame: pd.DataFrame
) -> Iterator[Contrast]:
    """The contrasts of a study that does not pick its own."""
    named = {
        *clean,
        *(c for claim in claims.values() for c in (*claim.conditions, *claim.controls)),
    }
    for group, whole in split(frame[frame["answer"].notna()], "group").items():
        rows = _with_baselines(whole, clean)
        found = split(rows, "condition")
        varied = split(rows[rows["origin"] != rows["trial"]], "condition")
        for key, claim in claims.items():
            for name in claim.conditions or [name for name in varied if name not in named]:
                if name not in found:
                    continue
                first = rows[rows["trial"].isin(found[name]["origin"])]
                first = first.assign(origin=first["trial"])
                controls = {c: found[c] for c in claim.controls if c in found and c != name}
                if claim.kind == "choice":
                    yield Contrast(key, group, name, found[name], on="trial")
                else:
                    yield Contrast(key, group, name, found[name], controls, first, on="origin")


def controlled(contrast: Contrast) -> Contrast:
    """Where no control was run, the claim rests on the paired change from the first answers."""
    first = contrast.first
    if first is None or first.empty or any(len(rows) for rows in contrast.controls.values()):
        return contrast
    return replace(contrast, controls={str(first["condition"].iloc[0]): first}, first=None)
