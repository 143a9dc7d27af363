"""The default MLflow store, SQLite under mlruns/, and what can be done without importing MLflow."""

import sqlite3
from contextlib import closing
from pathlib import Path

from medsway.config.project import Project
from medsway.pipeline.tracking.current_runs import BASIS, FINGERPRINT, STATE, LoggedRun

EXPERIMENT = "medsway"
_ABSOLUTE_PATHS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("trace_tags", "value"),
)


def folder(project: Project) -> Path:
    return project.home / "mlruns"


def database(project: Project) -> Path:
    return folder(project) / "mlflow.db"


def has_store(project: Project) -> bool:
    """Whether there is a store under mlruns/, or the environment names one."""
    return bool(project.env.mlflow_tracking_uri) or database(project).is_file()


def experiment_name(project: Project) -> str:
    return project.env.mlflow_experiment_name or EXPERIMENT


def artifact_location(project: Project) -> str:
    return (folder(project) / "artifacts").as_uri()


def _connect(project: Project) -> sqlite3.Connection:
    return sqlite3.connect(database(project), timeout=120)


def update_paths(project: Project) -> None:
    """Updates the absolute paths that MLflow stores, after the project was moved or copied."""
    new = artifact_location(project)
    query = """
        SELECT DISTINCT artifact_location FROM experiments
        WHERE artifact_location LIKE '%/mlruns/artifacts' AND artifact_location != ?
    """
    with closing(_connect(project)) as db, db:
        for (old,) in db.execute(query, (new,)).fetchall():
            for table, column in _ABSOLUTE_PATHS:
                db.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": old, "new": new},
                )


def finished_runs(project: Project, experiment: str | None = None) -> list[LoggedRun]:
    """The finished runs of one experiment, or of all. Empty for a server or an unreadable store."""
    if project.env.mlflow_tracking_uri or not database(project).is_file():
        return []
    query = """
        SELECT runs.run_uuid, fingerprint.value, basis.value, state.value
        FROM runs JOIN experiments USING (experiment_id)
        JOIN tags fingerprint ON fingerprint.run_uuid = runs.run_uuid AND fingerprint.key = ?
        LEFT JOIN tags basis ON basis.run_uuid = runs.run_uuid AND basis.key = ?
        LEFT JOIN tags state ON state.run_uuid = runs.run_uuid AND state.key = ?
        WHERE runs.lifecycle_stage = 'active' AND runs.status = 'FINISHED'
        AND experiments.name = coalesce(?, experiments.name)
    """
    try:
        update_paths(project)
        with closing(_connect(project)) as db:
            return [
                *map(LoggedRun._make, db.execute(query, (FINGERPRINT, BASIS, STATE, experiment)))
            ]
    except sqlite3.DatabaseError:
        return []


def newest_run(
    project: Project, experiment_id: str, tag: str, value: str, status: str
) -> tuple[str, str] | None:
    """Its id, and where its files are. MLflow's search would load the whole run."""
    query = """
        SELECT run_uuid, artifact_uri FROM tags JOIN runs USING (run_uuid)
        WHERE key = ? AND value = ? AND status = ? AND experiment_id = ?
        AND lifecycle_stage = 'active' ORDER BY start_time DESC, run_uuid
    """
    with closing(_connect(project)) as db:
        found: tuple[str, str] | None = db.execute(
            query, (tag, value, status, experiment_id)
        ).fetchone()
    return found


def logged_runs(project: Project, experiment: str | None = None) -> dict[str, str]:
    """Run ids by fingerprint."""
    return {run.fingerprint: run.run_id for run in finished_runs(project, experiment)}
