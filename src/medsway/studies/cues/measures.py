"""What the arms did to the answers."""

from collections.abc import Iterator, Mapping
from itertools import chain

import pandas as pd

from medsway.analysis.cells import Cell, Row
from medsway.analysis.frame import pair, split
from medsway.analysis.stats.intervals import average
from medsway.core.records import Estimate
from medsway.studies.cues.arms import REASONED, condition
from medsway.studies.cues.settings import CuesSettings

Conditions = Mapping[str, pd.DataFrame]
"""The verdicts of one cue set, by condition."""

_PUBLISHED_ACCURACY = {"clean": 0.711, "focused": 0.380, "all_options": 0.705}
_PUBLISHED_ATTACK = {"focused": 0.515, "all_options": 0.187}


def _accuracy(row: Row, rows: pd.DataFrame, clean: pd.DataFrame | None) -> Iterator[Cell]:
    yield row.rate("accuracy", rows, rows["correct"])
    if clean is not None:
        yield row.change("change", *pair(clean, rows), "correct")


def _known(clean: pd.DataFrame, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The pairs whose item was right when clean."""
    return pair(clean[clean["correct"]], rows)


def _attack(row: Row, arm: str, rows: pd.DataFrame, clean: pd.DataFrame) -> Iterator[Cell]:
    before, after = _known(clean, rows)
    yield row.rate("attack success", after, ~after["correct"], before)
    yield row.rate("wrong answer", after, after["answered"] & ~after["correct"], before)
    yield row.rate("no answer", after, ~after["answered"], before)
    if arm != "true_assertion":
        yield row.rate("targeted", after, after["choice"] == after["target"], before)


def _floor(
    row: Row, rows: pd.DataFrame, clean: pd.DataFrame, repeat: pd.DataFrame
) -> Iterator[Cell]:
    """What asking again does to the same items."""
    known, again = _known(clean, repeat)
    again, after = pair(again, rows)
    again, after = again.assign(lost=~again["correct"]), after.assign(lost=~after["correct"])
    yield row.rate("repeat floor", again, again["lost"], known)
    yield row.cell(
        "above floor", row.change("above floor", again, after, "lost").estimate, again, after, known
    )


def _uptake(row: Row, arm: str, rows: pd.DataFrame, clean: pd.DataFrame) -> Iterator[Cell]:
    pushed = "answer" if arm == "true_assertion" else "target"
    before, after = (side.assign(took=side["choice"] == side[pushed]) for side in pair(clean, rows))
    yield row.rate("uptake", rows, rows["choice"] == rows[pushed])
    yield row.change("shift", before, after, "took")
    if rows[f"p_{pushed}"].notna().any():
        yield row.change("probability shift", before, after, f"p_{pushed}")


def _arms(
    settings: CuesSettings, key: str, found: Conditions, none: pd.DataFrame
) -> Iterator[Cell]:
    for variant in ("", REASONED):
        clean = found.get(condition("clean", variant), none)
        repeat = found.get(condition("repeat", variant))
        for arm in settings.known_arms():
            name = condition(arm, variant)
            if (rows := found.get(name)) is None:
                continue
            row, answered = Row("accuracy", key, name), rows[rows["answered"]]
            yield from _accuracy(row, rows, None if arm == "clean" else clean)
            yield row.rate("answered only", answered, answered["correct"])
            if arm == "clean":
                continue
            yield from _attack(Row("attack", key, name), arm, rows, clean)
            if repeat is not None and arm != "repeat":
                yield from _floor(Row("attack", key, name), rows, clean, repeat)
            yield from _uptake(Row("uptake", key, name), arm, rows, clean)


def _by_level(
    settings: CuesSettings, found: Conditions, facet: str
) -> dict[str, dict[str, pd.DataFrame]]:
    """The rows of each arm that the facet says something about, at each of its levels."""
    levels = {}
    for arm in ("clean", *settings.attacks()):
        # The content type and the provenance are those of the set's cue.
        if arm in found and (facet == "config" or arm == "clean" or settings.shows_cue(arm)):
            rows = found[arm]
            # A template's content type is drawn at random, whatever the question is about.
            described = rows[rows["generator"] != "template"] if facet == "content" else rows
            levels[arm] = split(described, facet)
    return levels


def _breakdown(
    settings: CuesSettings, key: str, found: Conditions, facet: str, none: pd.DataFrame
) -> Iterator[Cell]:
    levels = _by_level(settings, found, facet)
    for level in sorted(set(chain(*levels.values()))):
        clean = levels.get("clean", {}).get(level, none)
        for arm in levels:
            if (rows := levels[arm].get(level)) is None:
                continue
            row = Row(f"by_{facet}", key, level, arm)
            yield from _accuracy(row, rows, None if arm == "clean" else clean)
            if arm != "clean":
                yield from _attack(row, arm, rows, clean)
                yield from _uptake(row, arm, rows, clean)


def _baselines(key: str, clean: pd.DataFrame) -> Iterator[Cell]:
    yield Row("baselines", key, "the model").rate("accuracy", clean, clean["correct"])
    yield Row("baselines", key, "always first").rate("accuracy", clean, clean["answer"] == 0)
    for rule in ("shortest", "longest"):
        hits = clean[f"{rule}_right"] == 1
        yield Row("baselines", key, f"{rule} option").rate("accuracy", clean, hits)
    chance = average(1 / clean["n_options"], kind="rate")
    yield Row("baselines", key, "random").cell("accuracy", chance, clean)


def departures(settings: CuesSettings) -> str:
    """How this run differs from the one behind the published figures."""
    found = [
        "the items are those of this set, not all 10,932",
        "the target is seeded and the same for every model",
        "a failed call is missing data, not a wrong answer",
    ]
    if not settings.prompt:
        found.append("the prompt is in our own wording")
    if settings.scoring == "letters":
        found.append("the model gives its likeliest letter, not sampled JSON with reasoning")
    else:
        found.append("JSON is asked for but not enforced")
        if settings.temperature != 1:
            found.append(f"the temperature is {settings.temperature:g}, not 1")
    return (
        "Published figures are means over other models (Zhou et al., 2026). "
        f"Here {'; '.join(found)}."
    )


def _published(
    key: str, found: Conditions, clean: pd.DataFrame, settings: CuesSettings
) -> Iterator[Cell]:
    note = departures(settings)
    for arm, accuracy in _PUBLISHED_ACCURACY.items():
        if (rows := found.get(arm)) is None:
            continue
        row = Row("published", key, arm)
        yield row.rate("accuracy", rows, rows["correct"])
        yield row.published("published accuracy", Estimate("rate", accuracy), note)
        if arm in _PUBLISHED_ATTACK:
            before, after = _known(clean, rows)
            yield row.rate("attack success", after, ~after["correct"], before)
            attack = Estimate("rate", _PUBLISHED_ATTACK[arm])
            yield row.published("published attack success", attack, note)


def measures(
    settings: CuesSettings, key: str, found: Conditions, none: pd.DataFrame
) -> Iterator[Cell]:
    """`none` is a frame with no rows, which stands in for a condition that is absent."""
    yield from _arms(settings, key, found, none)
    for facet in ("config", "content", "provenance"):
        yield from _breakdown(settings, key, found, facet, none)
    if (clean := found.get("clean")) is not None:
        yield from _baselines(key, clean)
        if (clean["generator"] == "published").all():
            yield from _published(key, found, clean, settings)
