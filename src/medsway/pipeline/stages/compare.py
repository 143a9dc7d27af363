"""Reads the current analyses from MLflow, compares the models, and writes every table."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from medsway.analysis.numbering import Numbering
from medsway.core.records import JOINT, Number
from medsway.pipeline.results.analysis import joint_cells, joint_frame, stored_frame
from medsway.pipeline.results.table_files import rendered
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.pipeline.steps.running_step import RunningStep
from medsway.report.tables.outputs import TABLES


def _numbers(running: RunningStep, data: DataFolder) -> Iterator[Number]:
    for name, models in running.recipe.compared.items():
        for step in (Step.of("analyse", name, model) for model in models):
            running.about |= data.about(step)
            yield from data.records(step, "numbers", Number)
        frame = joint_frame({model: stored_frame(data, name, model) for model in models})
        cells = joint_cells(DataFolder(running.project.root), name, running.recipe, frame)
        yield from map(Numbering(name, JOINT, frame, running.about), cells)


def run(running: RunningStep) -> None:
    from medsway.pipeline.tracking.runs import log_runs
    from medsway.pipeline.tracking.store import Store

    root, store = running.project.root, Store(running.project)
    with TemporaryDirectory() as scratch:
        for name, model in running.project.params.pairs():
            analysis = read_manifest(root, Step.of("analyse", name, model))
            store.download_evidence(analysis, Path(scratch))
        data = DataFolder(Path(scratch))
        numbers = list(_numbers(running, data))
    running.data.read = data.read
    running.metrics["numbers"] = running.write("numbers", Number, numbers)
    for number in numbers:
        running.note_call(number.first_call, number.last_call)
    for path, text in rendered(running.data, running.recipe, numbers, running.about).items():
        running.output(path).write_text(text, encoding="utf-8", newline="")
    log_runs(store, [running.finish()])
    print(f"compare: {len(numbers)} numbers; read {TABLES}/README.md")
