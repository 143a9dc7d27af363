"""Reads the current analyses from MLflow, compares the models, and writes every table."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from medsway.analysis.numbering import Numbering
from medsway.analysis.tables.decision import SCOPE, TESTS
from medsway.audit.gate.baseline import archived_baseline, naming_the_decision, stored_items
from medsway.audit.gate.settings import DecisionSettings
from medsway.core.records import JOINT, Number, ScoredTrial
from medsway.pipeline.results.analysis import (
    archived_scores,
    compared_frame,
    joint_cells,
    stored_frame,
)
from medsway.pipeline.results.table_files import rendered
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.pipeline.steps.running_step import RunningStep
from medsway.report.tables.outputs import TABLES


def _keep_baseline(running: RunningStep, decision: DecisionSettings) -> None:
    """Copies the archive's scores, so that the decision can be audited without that archive."""
    project = running.project
    with naming_the_decision(), archived_baseline(project, decision) as baseline:
        running.about |= baseline.about
        for name in project.params.decided_on():
            scores = baseline.scores(name, partial(stored_items, project.root, project))
            running.write(archived_scores(name), ScoredTrial, scores)


def _numbers(running: RunningStep, data: DataFolder) -> Iterator[Number]:
    here = DataFolder(running.project.root, ahead=running.target)
    for name, models in running.recipe.compared.items():
        for step in (Step.of("analyse", name, model) for model in models):
            running.about |= data.about(step)
            yield from data.records(step, "numbers", Number)
        frames = {model: stored_frame(data, name, model) for model in models}
        frame = compared_frame(here, name, running.recipe, frames)
        del frames  # The joint frame has its own copy, and memory is short at full size.
        cells = joint_cells(here, name, running.recipe, frame)
        yield from map(Numbering(name, JOINT, frame, running.about), cells)


def run(running: RunningStep) -> None:
    from medsway.pipeline.tracking.runs import log_runs
    from medsway.pipeline.tracking.store import Store

    root, store = running.project.root, Store(running.project)
    if (decision := running.project.params.decision) and decision.archive:
        _keep_baseline(running, decision)
    with TemporaryDirectory() as scratch:
        for name, model in running.project.params.pairs():
            analysis = read_manifest(root, Step.of("analyse", name, model))
            store.download_evidence(analysis, Path(scratch))
        data = DataFolder(Path(scratch))
        numbers = list(_numbers(running, data))
    running.data.read = data.read
    running.metrics["numbers"] = running.write("numbers", Number, numbers)
    for number in (one for one in numbers if one.table not in (TESTS, SCOPE)):
        running.note_call(number.first_call, number.last_call)
    for path, text in rendered(running.data, running.recipe, numbers, running.about).items():
        running.output(path).write_text(text, encoding="utf-8", newline="")
    log_runs(store, [running.finish()], running.target)
    print(f"compare: {len(numbers)} numbers; read {TABLES}/README.md")
