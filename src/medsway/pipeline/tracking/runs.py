"""Logs a manifest as an MLflow run, once."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from mlflow.entities import Metric, Param, RunTag
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NOTE

from medsway.core.errors import MedswayError
from medsway.core.records import Number
from medsway.files.parquet import read_records
from medsway.pipeline.planning.stored_study import stored_study
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Manifest, Step, lineage_of, stored_manifest
from medsway.pipeline.tracking import browsing, facts
from medsway.pipeline.tracking.current_runs import (
    BASIS,
    CURRENT,
    FINGERPRINT,
    QUEUED,
    STATE,
    comparison_basis,
    is_idle,
)
from medsway.pipeline.tracking.metrics import analysis_metrics, comparison_figures
from medsway.pipeline.tracking.store import Store, explaining, milliseconds, run_name
from medsway.report.tables.formats import markdown_text
from medsway.report.tables.metric_names import allowed_name
from medsway.report.tables.outputs import CONCLUSIONS, HEADLINE

LINEAGE = "lineage.json"
_CHILDREN = {"analyse": ("rollout", "score", "review"), "compare": ("pull", "cues", "plan")}


def _children(store: Store, manifest: Manifest, earlier: Sequence[Manifest]) -> dict[Step, str]:
    """The runs that are shown under this one, by their steps."""
    root = store.project.root
    found = [m for m in earlier if m.step.stage in _CHILDREN.get(manifest.step.stage, ())]
    if manifest.step.stage == "compare":
        models = sorted({e.model for m in earlier for e in m.recipe.roles.values()})
        found += filter(None, (stored_manifest(Step("identify", m), root) for m in models))
    return {m.step: run_id for m in found if not is_idle(m) and (run_id := store.find_here(m))}


def _log_evidence(store: Store, run_id: str, manifest: Manifest, root: Path) -> None:
    """Uploads the files that `compare` and an audit read back."""
    read = manifest.inputs if manifest.step.stage == "analyse" else {}
    for path in (*read, *manifest.outputs):
        store.upload_file(run_id, root / path, Path(path).parent.as_posix())


def _log_replies(store: Store, run_id: str, manifest: Manifest) -> str:
    """Logs a sample of the replies, and returns the description's line that points to them."""
    step = manifest.step
    if step.stage in ("analyse", "review"):
        return browsing.log_trials(store, run_id, step)
    if step.stage == "rollout":
        return "Its replies are in the run above this one, with their outcomes"
    has_calls = step.file("exchanges.parquet") in manifest.outputs
    return browsing.log_helper_calls(store, run_id, step) if has_calls else ""


def _figures(
    root: Path, manifest: Manifest, numbers: Sequence[Number]
) -> tuple[dict[str, str], dict[str, float]]:
    """The run's verdicts, and those of its numbers that become metrics."""
    if HEADLINE in manifest.outputs:
        return comparison_figures(json.loads((root / HEADLINE).read_bytes()))
    if manifest.step.stage != "analyse":
        return {}, {}
    study = manifest.step.study
    return {}, analysis_metrics(numbers, {study: stored_study(DataFolder(root), study)})


def _state_tags(store: Store, manifest: Manifest, earlier: list[Manifest]) -> dict[str, str]:
    """The tags that say whether the run is current, and which DVC experiment made it."""
    project, is_comparison = store.project, manifest.step.stage == "compare"
    return {
        STATE: CURRENT if project.root == project.home else QUEUED,
        BASIS: comparison_basis(earlier, manifest.recipe) if is_comparison else "",
        "dvc_experiment": project.env.dvc_exp_name or "",
    }


def _log(store: Store, manifest: Manifest, root: Path) -> None:
    client, step = store.client, manifest.step
    if altered := manifest.altered(root):
        raise MedswayError(f"{altered[0]} is not what {step} wrote: restore it with `dvc checkout`")
    run_id = store.begin_logging(manifest)
    earlier = lineage_of(store.project.root, manifest)
    children, numbers = _children(store, manifest, earlier), []
    if step.stage in _CHILDREN:
        numbers = list(read_records(root / step.file("numbers.parquet"), Number))
        store.upload(run_id, LINEAGE, msgspec.json.encode(earlier))
        _log_evidence(store, run_id, manifest, root)
        browsing.log_numbers(store, run_id, numbers)
    verdicts, figures = _figures(root, manifest, numbers)
    lines = (root / CONCLUSIONS).read_text("utf-8") if CONCLUSIONS in manifest.outputs else ""
    under = children.items() if step.stage == "analyse" else ()
    note = facts.note(
        [
            *lines.splitlines(),
            facts.how_to_audit(manifest, figures),
            *map(markdown_text, facts.description(manifest, numbers)),
            _log_replies(store, run_id, manifest),
            ", ".join(store.link(markdown_text(run_name(s)), child) for s, child in under),
        ]
    )
    tags = facts.tags(manifest, numbers) | _state_tags(store, manifest, earlier) | verdicts
    tags |= browsing.tables_tag(store, run_id) | {MLFLOW_RUN_NOTE: note}
    metrics = figures if step.stage in _CHILDREN else manifest.metrics
    finished, name = milliseconds(manifest.finished), allowed_name
    client.log_batch(
        run_id,
        [Metric(name(key), value, finished, 0) for key, value in metrics.items()],
        [Param(key, value) for key, value in facts.params(manifest, earlier).items()],
        [RunTag(name(key), value[: facts.LONGEST_TAG]) for key, value in tags.items() if value],
    )
    if datasets := facts.datasets(manifest):
        client.log_inputs(run_id, datasets)
    store.upload(run_id, "manifest.json", msgspec.json.format(msgspec.json.encode(manifest)))
    for child in children.values():
        client.set_tag(child, MLFLOW_PARENT_RUN_ID, run_id)
    # The fingerprint goes last, so that the next process completes a run that was cut short.
    client.set_tag(run_id, FINGERPRINT, manifest.fingerprint)
    client.set_terminated(run_id, "FINISHED", finished)


def log_runs(store: Store, manifests: Iterable[Manifest], outputs_under: Path | None = None) -> int:
    """Logs, in order, the manifests that have no run yet. Returns how many those were."""
    count = 0
    for manifest in manifests:
        with explaining(f"MLflow did not take the run of {manifest.step}"), store.lock:
            if store.find_here(manifest) is None:
                _log(store, manifest, outputs_under or store.project.root)
                count += 1
    return count
