"""Makes each MLflow run that the store lacks, and tags the superseded ones. It always runs."""

from medsway.config.project import Project
from medsway.files.jsonfile import read_json, write_json
from medsway.pipeline.steps.manifest import (
    Manifest,
    Recipe,
    Step,
    is_done,
    read_manifest,
    stored_manifest,
)
from medsway.pipeline.steps.recipes import steps
from medsway.pipeline.tracking import local
from medsway.pipeline.tracking.current_runs import comparison_basis, is_idle, new_states

ANALYSES = "data/track/analyses.json"
"""The fingerprint of each current analysis, so that `compare` reruns when one changes."""
_MOST_TRIALS_AHEAD = 200_000
"""A larger comparison gets a process of its own, where it has all the memory."""


def _bring_up_to_date(project: Project, manifests: list[Manifest], current: set[str]) -> bool:
    """Logs the missing runs and tags the current ones. Returns whether an analysis was missing.

    MLflow is slow to open, so only if needed.
    """
    logged = local.logged_runs(project, local.experiment_name(project))
    missing = [manifest for manifest in manifests if manifest.fingerprint not in logged]
    is_workspace = project.root == project.home
    if missing or (is_workspace and new_states(local.finished_runs(project), current)):
        from medsway.pipeline.tracking.runs import log_runs
        from medsway.pipeline.tracking.store import Store

        store = Store(project)
        print(f"track: logged {log_runs(store, missing)} runs")
        if is_workspace:
            store.mark_current(current)
    return any(manifest.step.stage == "analyse" for manifest in missing)


def run(project: Project) -> None:
    root, params = project.root, project.params
    *before, comparison = steps(params)
    identified = [Step("identify", model) for model in params.models_in_use()]
    manifests = [read_manifest(root, step) for step in (*identified, *before)]
    analyses = {m.step.key: m.fingerprint for m in manifests if m.step.stage == "analyse"}
    # `compare` logs its own run, but it does not run again merely because the store has gone.
    last = stored_manifest(comparison, root)
    outputs = {path: found for manifest in manifests for path, found in manifest.outputs.items()}
    if last and last.inputs.items() <= outputs.items() and not last.altered(root):
        manifests.append(last)
    manifests = [manifest for manifest in manifests if not is_idle(manifest)]
    current = {manifest.fingerprint for manifest in manifests}
    current.add(comparison_basis(manifests, read_json(root / comparison.recipe, Recipe)))
    has_new_analysis = _bring_up_to_date(project, manifests, current)
    write_json(root / ANALYSES, analyses)
    if any(dataset.labels for dataset in params.datasets.values()):
        _warn_of_unused_labels(project)
    trials = sum(m.metrics.get("trials", 0) for m in manifests if m.step.stage == "score")
    if has_new_analysis and trials <= _MOST_TRIALS_AHEAD and not is_done(root, comparison):
        from medsway.pipeline.execution.ahead import work_ahead

        # `compare` would have to open MLflow again.
        work_ahead(project, [comparison])


def _warn_of_unused_labels(project: Project) -> None:
    """This is the first stage that sees the replies of every study and model."""
    from medsway.pipeline.results.labelling import unused_labels
    from medsway.pipeline.steps.data_folder import DataFolder

    for sentence in unused_labels(project.params, DataFolder(project.root)):
        print(f"warning: {sentence}")
