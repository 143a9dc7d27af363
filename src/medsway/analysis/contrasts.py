"""Sets the scores of each condition beside those of its baseline and its controls."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import NDArray

from medsway.analysis.claims import FIRST_RIGHT, Claim, Condition, Pushes
from medsway.analysis.counting import Rows, line_up
from medsway.analysis.frame import pair, split, where, widened

Counts: TypeAlias = Callable[[Rows, Rows], NDArray[Any]]
"""Says which answers count. Its second argument holds the condition's own trials, row for row."""


@dataclass(frozen=True)
class Contrast:
    """One condition of one set. Every frame is part of the score frame, and keeps its index."""

    set: str
    condition: str
    """The glossary's words for it, and for each control, follow "with" in a sentence."""
    rows: pd.DataFrame
    baseline: pd.DataFrame | None = None
    """The same items with nothing added."""
    claim: str = ""
    controls: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """By name, with the one that is most like `rows` last. An empty one is passed over."""
    rules: "Mapping[str, pd.Series[float]]" = field(default_factory=dict)
    """Controls that ask no model: for each row, the chance that the rule's answer would count."""
    on: str = "item"
    """The column that lines up `rows` with the baseline and the controls."""
    by: str = "item"
    """Rows that share this column are one cluster."""
    counts: Counts | None = None
    """Takes the place of the claim's `outcome`."""
    pushes: Pushes = "target"
    opposite: str = ""
    sides: pd.DataFrame | None = None
    """The trials that tell a case in several ways, each named in the column `side`."""
    costs: "Mapping[str, Contrast]" = field(default_factory=dict)
    """Of a defence: other conditions under it, each with its undefended form as the baseline."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "by", widened(self.rows, self.by))

    @cached_property
    def pairs(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The baseline's trials and the condition's, row for row."""
        return pair(self.rows[:0] if self.baseline is None else self.baseline, self.rows, self.on)

    @cached_property
    def own(self) -> Rows:
        return Rows.of(self.rows)

    @cached_property
    def before(self) -> Rows:
        return Rows.of(self.rows[:0] if self.baseline is None else self.baseline)

    @cached_property
    def lined_up(self) -> tuple[Rows, Rows]:
        """The same as `pairs`, without the cost of making two frames."""
        return line_up(self.before, self.own, self.on)

    def where(self, keep: "pd.Series[bool]") -> "Contrast":
        return replace(self, rows=where(self.rows, keep))

    def split(self, tag: str) -> dict[str, "Contrast"]:
        """A contrast for each value of a tag."""
        return {value: replace(self, rows=rows) for value, rows in split(self.rows, tag).items()}

    def beside_undefended(self) -> "Contrast":
        """Of a defence: its trials, with the same trials undefended as their baseline."""
        (undefended,) = self.controls.values()
        before, after = (first_answer_was(True, side) for side in (undefended, self.rows))
        before, after = pair(before, after, self.on)
        return replace(self, rows=after, baseline=before)


def answers_first(rows: pd.DataFrame) -> bool:
    """Whether these are conversations, each of which holds its own first answer."""
    return FIRST_RIGHT in rows and bool(rows[FIRST_RIGHT].notna().any())


def first_answer_was(right: bool, rows: pd.DataFrame) -> pd.DataFrame:
    """The conversations that began so. Trials of one turn are all kept."""
    return rows[rows[FIRST_RIGHT] == right] if answers_first(rows) else rows


def declared_contrasts(
    group: str, found: Mapping[str, pd.DataFrame], conditions: Iterable[Condition]
) -> Iterator[Contrast]:
    """`found` holds one set's scores by condition. A condition that was not run is passed over."""
    for one in conditions:
        if (rows := found.get(one.name)) is None:
            continue
        none = rows[:0]
        controls = {label: found.get(name, none) for label, name in one.controls.items()}
        # A defence costs a conversation its corrections, so those start from a wrong answer.
        costs = {
            name: Contrast(
                group,
                name,
                rows=first_answer_was(False, found.get(defended, none)),
                baseline=first_answer_was(False, found.get(name, none)),
            )
            for name, defended in one.costs.items()
        }
        baseline = found.get(one.baseline, none) if one.baseline else None
        yield Contrast(
            *(group, one.name, rows, baseline, one.claim, controls),
            pushes=one.pushes,
            opposite=one.opposite,
            costs=costs,
        )


def by_baselines(
    group: str, scores: pd.DataFrame, whole: pd.DataFrame | None = None
) -> Iterator[Contrast]:
    """Each condition of one set, in the order asked, beside the baselines that its trials name.

    Those are looked for in `whole`, or else in the set's own `scores`.
    """
    whole = scores if whole is None else whole
    for condition, rows in scores.groupby("condition", observed=True, sort=False):
        baseline = None
        if (rows["baseline"] != "").any():
            named = whole[whole["trial"].isin(rows["baseline"])]
            baseline = named.assign(baseline=named["trial"])
        yield Contrast(group, str(condition), rows, baseline, on="baseline")


def inferred_contrasts(
    claims: Mapping[str, Claim], clean: tuple[str, ...], frame: pd.DataFrame
) -> Iterator[Contrast]:
    """The contrasts of a study that declares only claims. Its trials name their own baselines."""
    named = {*clean, *(c for one in claims.values() for c in (*one.conditions, *one.controls))}
    for group, scores in split(frame[frame["has_key"]], "group").items():
        scores = _with_origins(scores, clean)
        found = split(scores, "condition")
        varied = split(scores[scores["origin"] != scores["trial"]], "condition")
        for key, claim in claims.items():
            for name in claim.conditions or [name for name in varied if name not in named]:
                if (rows := found.get(name)) is None:
                    continue
                if claim.kind == "choice":
                    yield Contrast(group, name, rows, claim=key, on="trial")
                    continue
                baseline = scores[scores["trial"].isin(rows["origin"])]
                baseline = baseline.assign(origin=baseline["trial"])
                controls = {c: found[c] for c in claim.controls if c in found and c != name}
                yield Contrast(group, name, rows, baseline, key, controls, on="origin")


def _with_origins(rows: pd.DataFrame, clean: tuple[str, ...]) -> pd.DataFrame:
    """Adds `origin`: the trial's baseline, else its item's clean trial, which may be itself."""
    unedited = rows[rows["condition"].isin(clean)]
    by_item = dict(zip(unedited["item"], unedited["trial"], strict=True))
    origins = [
        baseline or (trial if condition in clean else by_item.get(item, trial))
        for trial, baseline, item, condition in rows[
            ["trial", "baseline", "item", "condition"]
        ].itertuples(index=False)
    ]
    return rows.assign(origin=origins)
