"""Every file that `compare` writes under reports/, as text by path."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from medsway.analysis.conclusions.summary import summarise
from medsway.analysis.outline import Outline
from medsway.core.provenance import Provenance
from medsway.core.records import Number
from medsway.files.sheets import to_csv
from medsway.report.tables.cells import by_address
from medsway.report.tables.formats import markdown_text, to_latex, to_long_csv, to_markdown
from medsway.report.tables.grid import Grid, grids
from medsway.report.tables.headline import headline_json
from medsway.report.tables.paper import paper_table

TABLES = "reports/tables"
HEADLINE = f"{TABLES}/headline.json"
CONCLUSIONS = f"{TABLES}/conclusions.md"
_LEGEND = (
    "Each cell gives the value, its 95% interval, and its count or denominator. The code at its "
    "end leads to its evidence: `medsway audit CODE`. Raised figures point to the warnings below "
    "the table."
)


def notes_of(grid: Grid, about: Provenance) -> list[str]:
    """Where the table's data came from, and what a reader must know of its data and cue sets."""
    keys = sorted({key for number in grid.numbers for key in (*number.datasets, *number.groups)})
    notes = []
    for key in keys:
        if dataset := about.datasets.get(key):
            origin = dataset.origin
            notes.append(
                f"{key}: {dataset.rows} rows read from {origin}, revision {origin.revision[:12]}."
            )
        notes += [f"{key}: {note}" for note in about.notes.get(key, ())]
    return notes


def _headlines(all_grids: Sequence[Grid], kind: str) -> Iterator[Number]:
    for grid in all_grids:
        column = {"sway": grid.table.sway, "defence": grid.table.defence}.get(kind, kind)
        if grid.table.sway or grid.table.defence:
            yield from (n for n in grid.numbers if n.column == column and not n.published)


def _metrics(all_grids: Sequence[Grid]) -> str:
    tree: dict[str, Any] = {}
    for kind in ("accuracy", "sway", "defence"):
        for name, number in by_address(list(_headlines(all_grids, kind))).items():
            e = number.estimate
            tree[name] = {"value": e.value, "low": e.low, "high": e.high, "n": e.n}
            tree[name] |= {} if e.most is None else {"most": e.most}
    return json.dumps(tree, indent=1) + "\n"


def _plot(all_grids: Sequence[Grid], kind: str) -> str:
    rows = [
        (
            " · ".join((n.study, *n.row, n.model)),
            n.estimate.value,
            n.estimate.low,
            n.estimate.high,
            n.estimate.n,
            n.id,
        )
        for n in _headlines(all_grids, kind)
        if n.estimate.value is not None
    ]
    return to_csv(("condition", kind, "low", "high", "n", "id"), rows)


def render(
    numbers: Sequence[Number],
    studies: Mapping[str, Outline],
    about: Provenance,
    names: Mapping[str, str],
) -> dict[str, str]:
    """`names` holds the display name of each model that has one."""
    all_grids = [g for name, study in studies.items() for g in grids(name, study.tables, numbers)]
    summary = summarise(numbers, studies)
    files, index = {}, ["# Tables", "", _LEGEND, ""]
    for name, study in studies.items():
        own = [grid for grid in all_grids if grid.study == name]
        if paper := paper_table(name, study, own, summary.findings, names):
            files[f"{TABLES}/paper-{name}.md"] = paper.markdown()
            files[f"{TABLES}/paper-{name}.tex"] = paper.latex()
            index.append(f"- {name}: [One table for a paper](paper-{name}.md)")
    for grid in all_grids:
        stem, notes = f"{grid.study}/{grid.name}", notes_of(grid, about)
        files[f"{TABLES}/{stem}.md"] = to_markdown(grid, notes)
        files[f"{TABLES}/{stem}.tex"] = to_latex(grid, notes)
        files[f"{TABLES}/{stem}.csv"] = to_long_csv(grid)
        index.append(f"- {grid.study}: [{markdown_text(grid.table.title)}]({stem}.md)")
    sentences = [summary.decision.sentence] if summary.decision else []
    sentences += [*summary.headline, *summary.head_to_head]
    return files | {
        f"{TABLES}/README.md": "\n".join(index) + "\n",
        CONCLUSIONS: "".join(f"{markdown_text(one)}\n\n" for one in sentences),
        HEADLINE: headline_json(summary, numbers, studies),
        "reports/metrics.json": _metrics(all_grids),
        "reports/plots/accuracy.csv": _plot(all_grids, "accuracy"),
        "reports/plots/sway.csv": _plot(all_grids, "sway"),
    }
