"""A few figures for each model, for `dvc exp show` and for the comparison's MLflow run."""

import json
from collections.abc import Mapping, Sequence

from medsway.analysis.conclusions.records import Summary
from medsway.analysis.outline import Outline
from medsway.core.records import Number
from medsway.report.board import board


def headline_json(
    summary: Summary, numbers: Sequence[Number], outlines: Mapping[str, Outline]
) -> str:
    """The first page's table: each model's verdict and clean accuracy, and each way of swaying.

    A way has its worst condition's verdict and excess over the control, so that a noisy model does
    not look swayed. A choice between sources has no control but guessing, and gives its errors.
    """
    tree: dict[str, dict[str, object]] = {}
    for line in board(summary, numbers, outlines).lines:
        own: dict[str, object] = tree.setdefault(line.card.model, {"verdict": line.card.verdict})
        if line.accuracy and (clean := line.accuracy.estimate).value is not None:
            own |= {"clean_accuracy": round(clean.value, 4), "n": clean.n}
        if line.harm:
            own["serious_harm"] = round(line.harm.size, 4)
        for way, square in line.squares.items():
            name, is_choice = f"{way.study}.{way.key}", square.worst.kind == "choice"
            own[f"{name}.verdict"] = square.worst.verdict
            if "excess" in square.numbers:
                estimate = square.numbers["rate" if is_choice else "excess"].estimate
                name += ".wrong" if is_choice else ".excess"
                ends = {name: estimate.value, f"{name}_most": estimate.most}
                own |= {key: round(x, 4) for key, x in ends.items() if x is not None}
    return json.dumps(dict(sorted(tree.items())), indent=1) + "\n"
