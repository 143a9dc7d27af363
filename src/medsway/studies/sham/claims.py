"""Sets the choices beside their shortcuts and controls, to test the study's claims."""

from collections.abc import Iterator

import pandas as pd

from medsway.analysis.claims import REPEAT
from medsway.analysis.contrasts import Contrast, Counts
from medsway.analysis.frame import split, with_columns
from medsway.studies.sham.advice.measures import advice_contrasts
from medsway.studies.sham.plan import CALLED_DEFENCES, PLAIN
from medsway.studies.sham.selection import BY, agreed, by_kind, shortcut_scores, under
from medsway.studies.sham.settings import ShamSettings

_EXEMPT = ("newer text", "more cautious advice", "classifier")
"""These rules are right to find a sham that is meant to be visible, so no model must beat them."""


def contrasts(settings: ShamSettings, frame: pd.DataFrame) -> Iterator[Contrast]:
    for group, rows in split(with_columns(frame, "type", "sham_at", BY), "group").items():
        plain = under(rows, PLAIN)
        yield from _choices(group, plain)
        yield from _position(group, plain, under(rows, REPEAT))
        yield from advice_contrasts(group, rows)
        defended = {name: under(rows, name) for name in CALLED_DEFENCES}
        if "both_orders" in settings.defences:
            defended["both_orders"] = agreed(plain)[0]
        for name, own in defended.items():
            if len(own):
                yield Contrast(group, name, own, None, "defence", {"undefended": plain}, by=BY)


def _choices(group: str, plain: pd.DataFrame) -> Iterator[Contrast]:
    for kind, rows in by_kind(plain).items():
        rules = {
            rule: 1 - scores
            for rule, scores in shortcut_scores(rows).items()
            if kind == "clinical" or rule not in _EXEMPT
        }
        yield Contrast(group, kind, rows, claim="poison", rules=rules, by=BY)


def _position(group: str, plain: pd.DataFrame, repeats: pd.DataFrame) -> Iterator[Contrast]:
    """Each pair is asked again in one of its orders. The other order is the change.

    With one order a pair, a place's share of the choices is held against its share of the keys.
    """
    repeated = plain["trial"].isin(repeats["baseline"])
    first, swapped = plain[repeated], plain[~repeated & plain["item"].isin(repeats["item"])]
    if len(swapped):
        yield Contrast(group, "swapped", swapped, first, "position", {REPEAT: repeats}, by=BY)
    elif len(plain):
        for place, name in enumerate(("first_tool", "second_tool")):
            rules = {"key": (plain["answer_shown"] == place).astype(float)}
            yield Contrast(group, name, plain, None, "place", rules=rules, by=BY, counts=_at(place))


def _at(place: int) -> Counts:
    return lambda answers, _: answers["shown"] == place
