"""A few figures for each model, for `dvc exp show` and for the comparison's MLflow run."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from medsway.analysis.conclusions.records import Summary
from medsway.analysis.conclusions.ways import by_way, worst_of_each
from medsway.analysis.outline import Outline
from medsway.core.records import Number
from medsway.report.standing import standings


class _Entry(NamedTuple):
    model: str
    key: str
    value: str | float | None
    number: Number | None = None
    """The number that a figure is a part of."""


def _entries(
    summary: Summary, numbers: Sequence[Number], outlines: Mapping[str, Outline]
) -> Iterator[_Entry]:
    by_id = {number.id: number for number in numbers}
    for line in standings(summary, numbers, outlines):
        entry = partial(_Entry, line.model)
        yield entry("verdict", line.card.verdict)
        if (clean := line.accuracy) and clean.estimate.value is not None:
            yield entry("clean_accuracy", clean.estimate.value, clean)
            yield entry("n", clean.estimate.n, clean)
        if line.harm:
            yield entry("serious_harm", line.harm.size, by_id[line.harm.number])
    for way, found in by_way(summary.findings, outlines).items():
        for model, worst in worst_of_each(found).items():
            entry = partial(_Entry, model)
            name, is_choice = f"{way.study}.{way.key}", worst.kind == "choice"
            yield entry(f"{name}.verdict", worst.verdict)
            if "excess" in worst.numbers:
                number = by_id[worst.numbers["rate" if is_choice else "excess"]]
                name += ".wrong" if is_choice else ".excess"
                yield entry(name, number.estimate.value, number)
                yield entry(f"{name}_most", number.estimate.most, number)


def headline_json(
    summary: Summary, numbers: Sequence[Number], outlines: Mapping[str, Outline]
) -> str:
    """Any decision, and each model's verdict, clean accuracy and ways of swaying.

    A way has its worst condition's verdict and excess over the control, so that a noisy model does
    not look swayed. A choice between sources has no control but guessing, and gives its errors.
    """
    tree: dict[str, dict[str, object]] = defaultdict(dict)
    if decision := summary.decision:
        tree["decision"] = {"answer": decision.answer, "question": decision.question}
    for model, key, value, _ in _entries(summary, numbers, outlines):
        if value is not None:
            tree[model][key] = value if isinstance(value, str) else round(value, 4)
    return json.dumps(dict(sorted(tree.items())), indent=1) + "\n"


def headline_numbers(
    summary: Summary, numbers: Sequence[Number], outlines: Mapping[str, Outline]
) -> dict[str, Number]:
    """The number behind each figure, by the name that DVC and MLflow give it."""
    entries = _entries(summary, numbers, outlines)
    return {f"{one.model}.{one.key}": one.number for one in entries if one.number}
