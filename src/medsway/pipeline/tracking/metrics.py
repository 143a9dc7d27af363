"""The few dozen numbers that a run has as metrics. The UI draws a column for each, and slowly."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import TypeVar

from medsway.analysis.conclusions.records import Conclusion, by_weight
from medsway.analysis.conclusions.summary import summarise
from medsway.analysis.outline import Outline
from medsway.core.records import Number
from medsway.report.tables.metric_names import metric_names, metric_values

MOST_METRICS = 48
T = TypeVar("T")


def _cited(conclusions: Sequence[Conclusion], accuracies: Sequence[str]) -> Iterator[str]:
    """Ids, the most telling first: clean accuracy, and each claim under its worst condition."""
    worst: dict[tuple[str, str | None], Conclusion] = {}
    for one in conclusions:
        worst.setdefault((one.claim, one.kind), one)
    yield from accuracies[:1]
    yield from (one.number for one in worst.values())
    for name in ("excess", "rate"):
        yield from (one.numbers[name] for one in worst.values() if name in one.numbers)
    yield from accuracies[1:]
    yield from (one.number for one in conclusions)
    for name in ("excess", "rate", "control"):
        yield from (one.numbers[name] for one in conclusions if name in one.numbers)


def analysis_metrics(
    numbers: Sequence[Number], outlines: Mapping[str, Outline]
) -> dict[str, float]:
    """The numbers that one model's conclusions on one study cite, each with its interval and n."""
    conclusions = by_weight(summarise(numbers, outlines).findings)
    accuracies = [n.id for n in numbers if (n.table, n.column) == ("clean", "accuracy")]
    named = {number.id: (name, number) for name, number in metric_names(numbers).items()}
    metrics: dict[str, float] = {}
    for cited in dict.fromkeys(_cited(conclusions, accuracies)):
        values = metric_values(*named[cited]) if cited in named else {}
        if len(metrics) + len(values) > MOST_METRICS:
            break
        metrics |= values
    return metrics


def _in_turns(by_model: Sequence[Sequence[T]]) -> list[T]:
    """Each model's first, then each one's second, for as long as whole rounds fit."""
    kept: list[T] = []
    for entries in zip_longest(*by_model):
        found = [entry for entry in entries if entry is not None]
        if kept and len(kept) + len(found) > MOST_METRICS:
            break
        kept += found
    return kept


def comparison_figures(
    headline: Mapping[str, Mapping[str, str | float]],
) -> tuple[dict[str, str], dict[str, float]]:
    """The comparison's tags and metrics, from headline.json: each model's verdicts and figures."""
    flat = [[(f"{model}.{key}", x) for key, x in own.items()] for model, own in headline.items()]
    verdicts = [[(name, x) for name, x in own if isinstance(x, str)] for own in flat]
    figures = [[(name, x) for name, x in own if not isinstance(x, str)] for own in flat]
    for own in figures:
        own.sort(key=lambda figure: not figure[0].endswith(".serious_harm"))
    return dict(_in_turns(verdicts)), dict(_in_turns(figures))
