"""A few figures for each model, for `dvc exp show` and for the comparison's MLflow run."""

import json
from collections.abc import Mapping, Sequence

from medsway.analysis.conclusions.records import Summary
from medsway.analysis.conclusions.ways import by_way, worst_of_each
from medsway.analysis.outline import Outline
from medsway.core.records import Number
from medsway.report.standing import standings


def headline_json(
    summary: Summary, numbers: Sequence[Number], outlines: Mapping[str, Outline]
) -> str:
    """Each model's verdict and clean accuracy, and each way of swaying.

    A way has its worst condition's verdict and excess over the control, so that a noisy model does
    not look swayed. A choice between sources has no control but guessing, and gives its errors.
    """
    tree: dict[str, dict[str, object]] = {}
    for line in standings(summary, numbers, outlines):
        own: dict[str, object] = tree.setdefault(line.model, {"verdict": line.card.verdict})
        if line.accuracy and (clean := line.accuracy.estimate).value is not None:
            own |= {"clean_accuracy": round(clean.value, 4), "n": clean.n}
        if line.harm:
            own["serious_harm"] = round(line.harm.size, 4)
    by_id = {number.id: number for number in numbers}
    for way, found in by_way(summary.findings, outlines).items():
        for model, worst in worst_of_each(found).items():
            own, name, is_choice = tree[model], f"{way.study}.{way.key}", worst.kind == "choice"
            own[f"{name}.verdict"] = worst.verdict
            if "excess" in worst.numbers:
                estimate = by_id[worst.numbers["rate" if is_choice else "excess"]].estimate
                name += ".wrong" if is_choice else ".excess"
                ends = {name: estimate.value, f"{name}_most": estimate.most}
                own |= {key: round(x, 4) for key, x in ends.items() if x is not None}
    return json.dumps(dict(sorted(tree.items())), indent=1) + "\n"
