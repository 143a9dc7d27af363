"""A model's drift rounds as one MLflow run, whose metrics chart over time."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mlflow.entities import Metric

from medsway.core.records import digest
from medsway.pipeline.tracking.store import STAGE, Store, explaining, milliseconds
from medsway.pipeline.versions.drift_alarms import Point

_TREND = "medsway.trend"


def log_trend(store: Store, model: str, points: Sequence[Point]) -> None:
    """Logs the points that the store lacks, so that a new or deleted store gets them all."""
    with explaining(f"MLflow did not take the drift trend of {model}"), store.lock:
        run_id = _run(store, model, points[0].time)
        logged = [m.timestamp for m in store.client.get_metric_history(run_id, "changed")]
        for step, point in enumerate(_unlogged(points, logged), start=len(logged)):
            time = milliseconds(point.time)
            metrics = [Metric(name, x, time, step) for name, x in point.metrics.items()]
            store.client.log_batch(run_id, metrics)
        store.client.set_tag(run_id, "version", ", ".join(points[-1].versions))
        store.client.set_terminated(run_id)


def _unlogged(points: Sequence[Point], logged: list[int]) -> Iterator[Point]:
    """The points not yet logged.

    They are matched by time, since CI may start its trend file anew.
    """
    unmatched = Counter(logged)
    for point in points:
        unmatched[milliseconds(point.time)] -= 1
        if unmatched[milliseconds(point.time)] < 0:
            yield point


def _run(store: Store, model: str, started: str) -> str:
    key = digest(model, *store.project_tag.values())
    found = next(store.runs_here(f"tags.`{_TREND}` = '{key}'"), None)
    tags = {_TREND: key, STAGE: "drift", "model": model} | store.project_tag
    run = found or store.client.create_run(
        store.experiment_id, milliseconds(started), tags, f"drift: {model}"
    )
    return str(run.info.run_id)
