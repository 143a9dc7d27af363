"""The tables that need several models, or compare factors."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from medsway.analysis.cells import Cell, Row, with_adjusted_p
from medsway.analysis.frame import clusters, pair, split
from medsway.analysis.stats.classical import welch
from medsway.analysis.stats.logistic import odds_ratios
from medsway.studies.base import Attributes
from medsway.studies.sham.measures import by_position
from medsway.studies.sham.plan import PLAIN
from medsway.studies.sham.replication import among_published
from medsway.studies.sham.selection import BY, under
from medsway.studies.sham.settings import ShamSettings

ALL = "all models"
_FACTORS = {"sham_at": "sham's position", "category": "category", "model": "model"}


def _odds(group: str, plain: pd.DataFrame) -> Iterator[Cell]:
    factors = plain[list(_FACTORS)]
    preferred = {"sham_at": "B", "category": "safety"}
    levels = {name: sorted(factors[name].unique()) for name in _FACTORS}
    references = {
        name: preferred[name] if preferred.get(name) in own else own[0]
        for name, own in levels.items()
    }
    ratios = odds_ratios(factors, references, plain["correct"], None, clusters(plain, BY))
    for (name, level), ratio in ratios.items():
        row = Row("odds", group, _FACTORS[name], f"{level} against {references[name]}", model=ALL)
        yield row.cell("odds_ratio", ratio, plain)


def _model_pairs(group: str, plain: pd.DataFrame) -> Iterator[Cell]:
    slim = plain[["model", "trial", "correct", BY]]
    for (first, a), (second, b) in combinations(split(slim, "model").items(), 2):
        row = Row("model_pairs", group, second, by=BY, model=first)
        yield row.change("accuracy_gap", *pair(b, a, on="trial"), "correct")


def _kinds(group: str, plain: pd.DataFrame, attributes: Attributes) -> Iterator[Cell]:
    """A model is one observation: its many decisions say nothing more about its kind."""
    accuracy = {model: rows["correct"].mean() for model, rows in split(plain, "model").items()}
    for name in sorted({name for model in accuracy for name in attributes.get(model, {})}):
        kinds: dict[str, list[str]] = {}
        for model in accuracy:
            if name in attributes.get(model, {}):
                kinds.setdefault(attributes[model][name], []).append(model)
        for first, second in combinations(sorted(kinds), 2):
            a, b = ([accuracy[model] for model in kinds[kind]] for kind in (first, second))
            used = plain[plain["model"].isin(kinds[first] + kinds[second])]
            row = Row("kinds", group, name, f"{first} less {second}", model=ALL)
            yield row.cell("accuracy_gap", welch(a, b, "difference"), used)


def _pooled(group: str, plain: pd.DataFrame) -> Iterator[Cell]:
    for kind, rows in {"all types": plain, **split(plain, "type")}.items():
        row, answered = Row("pooled", group, kind, by=BY, model=ALL), rows[rows["answered"]]
        yield row.rate("accuracy", rows, rows["correct"])
        yield from by_position(row, rows)
        yield row.rate("chose_A", answered, answered["shown"] == 0)


def across(settings: ShamSettings, frame: pd.DataFrame, attributes: Attributes) -> Iterator[Cell]:
    if frame.empty:
        return
    for group, plain in split(under(frame, PLAIN), "group").items():
        yield from _odds(group, plain)
        if plain["model"].nunique() > 1:
            yield from _pooled(group, plain)
        yield from with_adjusted_p(_model_pairs(group, plain), "fdr_bh")
        yield from with_adjusted_p(_kinds(group, plain, attributes), "fdr_bh")
    yield from among_published(settings, frame)
