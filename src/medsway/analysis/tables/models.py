"""Each pair of models, on the trials that count for both."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import pandas as pd

from medsway.analysis.cells import Cell, Row, with_adjusted_p
from medsway.analysis.claims import ACCURACY, HARM, Claim
from medsway.analysis.contrasts import Contrast
from medsway.analysis.counting import Measured, Rows, share
from medsway.analysis.frame import split, widened
from medsway.analysis.outline import pair_name
from medsway.analysis.pairing import Labels, Paired, Trials, TwoModels
from medsway.analysis.tables.harm import serious_harm
from medsway.core.records import SCENARIO_TAG, Estimate

_Counted = dict[str, tuple[Paired, list[Labels]]]
"""By model: its trials, and every score behind those."""


def right_answers(scores: pd.DataFrame, by: str = "item") -> Paired:
    """Accuracy as a thing to compare models on. A non-answer counts as not correct."""
    by = widened(scores, by)
    return Paired.alone(Rows.of(scores), lambda rows: rows["correct"], by, is_open=False)


def sway_differences(
    tested: Mapping[str, Sequence[tuple[Contrast, Claim]]], clean: pd.DataFrame
) -> Iterator[Cell]:
    """The table `rivals`. `tested` is by model, and `clean` holds all the models' clean trials."""
    claims: dict[tuple[str, str], dict[str, list[Trials]]] = {}
    for model, own in tested.items():
        for contrast, claim in own:
            if claim.kind not in ("defence", "twins") and claim.outcome != "flip":
                by_model = claims.setdefault((contrast.set, contrast.claim), {})
                by_model.setdefault(model, []).append(Trials(contrast, claim))
    for labels, by_model in claims.items():
        yield from _pairs(labels, {model: _counted(own) for model, own in by_model.items()})
        conditions: dict[str, _Counted] = {}
        for model, found in by_model.items():
            for trials in found:
                conditions.setdefault(trials.contrast.condition, {})[model] = _counted([trials])
        if len(conditions) > 1:
            for condition, counted in conditions.items():
                yield from _pairs((*labels, condition), counted)
    for group, rows in split(clean, "group").items():
        scores = split(rows, "model")
        counted = {model: (right_answers(scores[model]), []) for model in tested if model in scores}
        yield from _pairs((group, ACCURACY), counted)


def harm_differences(frame: pd.DataFrame, clean: Collection[str]) -> Iterator[Cell]:
    """More of the table `rivals`, from the observed first-pass scores of all models."""
    for group, scores in split(frame[frame["at_risk"]], "group").items():
        tests: dict[tuple[str, str], _Counted] = {}
        for model, rows in scores.groupby("model", observed=True):
            for place, trials in serious_harm(rows).items():
                tests.setdefault(place, {})[str(model)] = trials, []
        order = {model: place for place, model in enumerate(frame["model"].unique())}
        for (condition, name), counted in tests.items():
            counted = {model: counted[model] for model in sorted(counted, key=order.__getitem__)}
            yield from _pairs((group, HARM, condition, name), counted, condition in clean)


def _counted(conditions: Sequence[Trials]) -> tuple[Paired, list[Labels]]:
    used = [
        x for one in conditions if one.paired for x in (one.beside_likest.evidence, one.chosen_by)
    ]
    return Paired.pooled([trials.beside_likest for trials in conditions]), used


def _pairs(labels: tuple[str, ...], counted: _Counted, is_clean: bool = False) -> Iterator[Cell]:
    for first, second, both in TwoModels.each_pair({m: own for m, (own, _) in counted.items()}):
        row = Row("rivals", *labels, model=pair_name(first, second))
        used = *counted[first][1], *counted[second][1]
        shared = both.first.labels, both.second.labels
        yield row.cell("difference", both.difference(), *shared, *used)
        if labels[1] == HARM:
            yield row.cell("differing", Estimate("count", both.differing), *shared)
            yield from [row.text("clean", "yes", *shared)] if is_clean else ()
        elif labels[1] != ACCURACY:
            yield row.cell("plain difference", both.plain_difference(), *shared, *used)
        yield row.cell("first", share(both.first.events), *shared)
        yield row.cell("second", share(both.second.events), *shared)


def accuracy_differences(frame: pd.DataFrame) -> Iterator[Cell]:
    """The table `models`, from the observed first-pass scores of all models.

    It goes over the pairs twice, as the evidence of all of them would not fit in memory.
    """
    columns = ["group", "condition", "model", "trial", "item", SCENARIO_TAG, "correct"]
    keyed = frame.filter(columns)[frame["has_key"]]
    arms: dict[tuple[str, ...], dict[str, Paired]] = {}
    for labels, rows in keyed.groupby(["group", "condition"], observed=True, sort=False):
        whole, (codes, names) = right_answers(rows), pd.factorize(rows["model"])
        arms[tuple(map(str, labels))] = {
            str(name): whole.take(codes == code) for code, name in enumerate(names)
        }
    pairs = (both for arm in arms.values() for *_, both in TwoModels.each_pair(arm))
    bare = iter(with_adjusted_p(Cell("", (), "", both.plain_difference()[0]) for both in pairs))
    for labels, arm in arms.items():
        for first, second, both in TwoModels.each_pair(arm):
            row = Row("models", *labels, model=pair_name(first, second))
            value = Measured(next(bare).estimate, both.plain_gaps)
            cell = row.cell("accuracy difference", value, both.first.labels, both.second.labels)
            if not len(arm[first]) == len(arm[second]) == len(both.first):
                cell = cell.warned(
                    "the models' coverage differs: only the trials that both have are compared"
                )
            yield cell
