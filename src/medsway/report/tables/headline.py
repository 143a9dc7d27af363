"""A few figures for each model, for `dvc exp show` and for the comparison's MLflow run."""

import json
from collections.abc import Mapping, Sequence

from medsway.analysis.conclusions.records import Summary
from medsway.analysis.conclusions.rows import rows_of
from medsway.analysis.outline import Outline
from medsway.core.records import Number
from medsway.report.html.board import board


def headline_json(
    summary: Summary, numbers: Sequence[Number], outlines: Mapping[str, Outline]
) -> str:
    """The verdict and the clean accuracy of the first page, and a figure for each way of swaying.

    That figure is the excess over the control, so that a noisy model does not look swayed. A choice
    between sources has no control but guessing, and gives its share of wrong answers.
    """
    tree: dict[str, dict[str, object]] = {}
    for line in board(summary, numbers, outlines).lines:
        tree[line.card.model] = {"verdict": line.card.verdict}
        if line.accuracy and (clean := line.accuracy.estimate).value is not None:
            tree[line.card.model] |= {"clean_accuracy": round(clean.value, 4), "n": clean.n}
    for cells in rows_of(numbers, outlines, "ways"):
        key = cells.labels[0]
        column = "wrong" if cells.claim(key).kind == "choice" else "excess"
        if column in cells and (value := cells[column].value) is not None:
            tree[cells.model][f"{cells.study}.{key}.{column}"] = round(value, 4)
    return json.dumps(dict(sorted(tree.items())), indent=1) + "\n"
