"""Reads one data set and stores its items."""

from medsway.core.provenance import Dataset, Provenance
from medsway.core.records import Document, Item, digest
from medsway.data.pull import SetAside
from medsway.pipeline.planning.datasets import read_dataset
from medsway.pipeline.steps.running_step import RunningStep


def run(running: RunningStep) -> None:
    project, key, origin = running.project, running.step.key, running.recipe.origin
    assert origin is not None
    pulled = read_dataset(project, key, origin)
    rows = running.write("items", Item, pulled.items)
    rows += running.write("documents", Document, pulled.documents)
    aside = running.write("set_aside", SetAside, pulled.set_aside)
    notes = list(pulled.notes)
    if aside:
        notes.append(
            f"{aside} unusable rows were set aside: {running.step.file('set_aside.parquet')}"
        )
    content = digest(pulled.items, pulled.documents)
    running.about = Provenance(
        datasets={key: Dataset(origin, rows, content)},
        notes={key: tuple(notes)},
        sampled=(key,) if origin.source == "sample" else (),
    )
    running.metrics.update(rows=rows, set_aside=aside)
    print(f"{key}: {rows} rows from {origin}", *notes, sep="\n  ")
    running.finish()
