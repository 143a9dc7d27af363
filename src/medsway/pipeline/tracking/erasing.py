"""Erases runs from the project's own MLflow store, with their traces, files and database rows."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from mlflow.entities import RunInfo
from msgspec.structs import replace

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.pipeline.tracking import local
from medsway.pipeline.tracking.facts import DATASETS
from medsway.pipeline.tracking.store import Store, explaining


def _delete(store: Store, run: RunInfo) -> None:
    client = store.client
    if client.get_experiment(run.experiment_id).lifecycle_stage != "active":
        client.restore_experiment(run.experiment_id)
    if client.get_run(run.run_id).info.lifecycle_stage != "active":
        client.restore_run(run.run_id)
    traces = client.search_traces(
        locations=[run.experiment_id], run_id=run.run_id, include_spans=False
    )
    if ids := [trace.info.trace_id for trace in traces]:
        client.delete_traces(run.experiment_id, trace_ids=ids)
    for trace in ids:
        shutil.rmtree(local.folder(store.project) / "artifacts/traces" / trace, ignore_errors=True)
    client.delete_run(run.run_id)


def _collect_garbage(store: Store, runs: Sequence[RunInfo]) -> None:
    """Deleting only hides a run. `mlflow gc` removes its rows and artifacts."""
    command = [sys.executable, "-m", "mlflow", "gc", "--backend-store-uri", store.uri]
    command += ["--run-ids", ",".join(run.run_id for run in runs)]
    env = os.environ | {"MLFLOW_TRACKING_URI": store.uri}
    done = subprocess.run(command, capture_output=True, text=True, env=env, cwd=store.project.home)
    if done.returncode:
        raise MedswayError(f"mlflow gc failed: {done.stderr.strip().splitlines()[-1]}")


def erase_runs(project: Project, must_go: Callable[[set[str], Path], bool]) -> int:
    """Erases each run for which `must_go(data sets, artifact folder)` holds, and returns how many.

    It covers every experiment and deleted runs too, but no run whose files lie outside mlruns/.
    """
    if not local.database(project).is_file():
        return 0
    env = replace(project.env, mlflow_tracking_uri=None, mlflow_experiment_name=None)
    store = Store(Project(project.root, env))
    location, artifacts = local.artifact_location(project), local.folder(project) / "artifacts"
    to_erase = [
        run.info
        for run in store.runs(deleted_too=True)
        if run.info.artifact_uri == f"{location}/{run.info.run_id}/artifacts"
        if must_go(
            set(run.data.tags.get(DATASETS, "").split(",")) - {""},
            artifacts / run.info.run_id / "artifacts",
        )
    ]
    with explaining("MLflow did not delete a run"):
        for run in to_erase:
            _delete(store, run)
    if to_erase:
        _collect_garbage(store, to_erase)
    with closing(sqlite3.connect(local.database(project))) as db:
        db.execute("VACUUM")
    return len(to_erase)
