"""The project's MLflow store, through the MLflow client."""

import json
import logging
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Run, Trace, ViewType
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.tracing.client import TracingClient
from mlflow.tracing.utils.artifact_utils import get_artifact_uri_for_trace
from sqlalchemy.exc import SQLAlchemyError

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import digest
from medsway.files.database import make_private
from medsway.files.hashes import hash_file
from medsway.pipeline.steps.manifest import Manifest, Recipe, Step
from medsway.pipeline.tracking import local
from medsway.pipeline.tracking.connection import (
    credentials_to_environment,
    project_names,
    tracking_uri,
    without_credentials,
)
from medsway.pipeline.tracking.current_runs import (
    BASIS,
    CURRENT,
    FINGERPRINT,
    STATE,
    LoggedRun,
    new_states,
)

STAGE = "medsway.stage"
PROJECT = "project"
_ATTEMPT = "medsway.attempt"
_LOGGING = "medsway.logging"
_QUIET = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@contextmanager
def explaining(failure: str) -> Iterator[None]:
    """Turns an error of MLflow's or of its database's into one message, with no password in it."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, ImportError, ValueError) as error:
        raise MedswayError(without_credentials(f"{failure}: {error}")) from None


def milliseconds(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp() * 1000)


def run_name(step: Step) -> str:
    """An analysis holds a model's results on a study, so it goes by just their names."""
    subject = step.key.replace("/", " · ")
    return {"analyse": subject, "compare": "comparison"}.get(step.stage, f"{step.stage}: {subject}")


def _matching(tag: str, value: str, status: str = "FINISHED") -> str:
    return f"tags.`{tag}` = '{value}' AND status = '{status}'"


class Store:
    def __init__(self, project: Project) -> None:
        for name, value in _QUIET.items():
            os.environ.setdefault(name, value)
        logging.getLogger("mlflow").setLevel(logging.WARNING)
        self.project = project
        self._locations: dict[str, str] = {}
        """Where the files are, for each run that has been seen."""
        self.uri = credentials_to_environment(tracking_uri(project))
        self.is_local = not project.env.mlflow_tracking_uri
        make_private(project.journal_path.parent)
        self.lock = FileLock(project.journal_path.with_name("mlflow.lock"), mode=0o600)
        """Held while looking for a run and making it, since queued experiments share the store."""
        with explaining(f"cannot open the MLflow store {self.uri}"), self.lock:
            if self.is_local:
                local.folder(project).mkdir(exist_ok=True)
            self.client = MlflowClient(self.uri)
            self.experiment_id = self._experiment()
            self._searched = self._experiments_to_search()
            self._names = [] if self.is_local else project_names(project)
        self.project_tag = {} if self.is_local else {PROJECT: self._names[0]}
        """What marks a run as this project's. The project's own store needs no mark."""

    def _experiment(self) -> str:
        name = local.experiment_name(self.project)
        found = self.client.get_experiment_by_name(name)
        if self.is_local:
            local.update_paths(self.project)
        if found is None:
            location = local.artifact_location(self.project) if self.is_local else None
            return self.client.create_experiment(name, location)
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def _experiments_to_search(self) -> list[str]:
        """Today's experiment and those that may hold the project's earlier runs, such as the
        default.
        """
        earlier = []
        if self.is_local:
            earlier = list(self.client.search_experiments(ViewType.ALL))
        else:
            # A server may refuse the name, or keep that experiment from this user.
            with suppress(MlflowException):
                earlier = list(filter(None, [self.client.get_experiment_by_name(local.EXPERIMENT)]))
        return list(dict.fromkeys([self.experiment_id, *(one.experiment_id for one in earlier)]))

    def runs(self, where: str = "", deleted_too: bool = False) -> Iterator[Run]:
        """The project's runs, newest first. `where` is a filter: never build one from a user's
        text.

        Release 0.1.0 did not say whose a run was, so its runs count as every project's.
        """
        view, token = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY, None
        while True:
            with explaining(f"cannot read the MLflow store {self.uri}"):
                page = self.client.search_runs(self._searched, where, view, page_token=token)
            self._locations |= {run.info.run_id: run.info.artifact_uri for run in page}
            own = (None, *self._names)
            yield from (run for run in page if self.is_local or run.data.tags.get(PROJECT) in own)
            if not (token := page.token):
                return

    def runs_here(self, where: str) -> Iterator[Run]:
        """As `runs`, but only in the experiment that new runs go to."""
        return (run for run in self.runs(where) if run.info.experiment_id == self.experiment_id)

    def _newest_here(self, tag: str, value: str, status: str) -> str | None:
        """The id of such a run in the experiment that new runs go to."""
        if not self.is_local:
            runs = self.runs_here(_matching(tag, value, status))
            return next((run.info.run_id for run in runs), None)
        if found := local.newest_run(self.project, self.experiment_id, tag, value, status):
            run_id, location = found
            self._locations[run_id] = location
            return run_id
        return None

    def find_here(self, manifest: Manifest) -> str | None:
        """The id of the run that matches this manifest, which need not be the latest."""
        return self._newest_here(FINGERPRINT, manifest.fingerprint, "FINISHED")

    def find(self, manifest: Manifest) -> str | None:
        """As `find_here`, but it also looks in earlier experiments."""
        elsewhere = self.runs(_matching(FINGERPRINT, manifest.fingerprint))
        return self.find_here(manifest) or next((run.info.run_id for run in elsewhere), None)

    def _left_running(self, step: Step, recipe: Recipe) -> str | None:
        """The step's live run, or the one that a killed process left."""
        return self._newest_here(_ATTEMPT, digest(step, recipe), "RUNNING")

    def _create(self, step: Step, recipe: Recipe, started: int, tags: dict[str, str]) -> str:
        tags = {_ATTEMPT: digest(step, recipe), STAGE: step.stage} | self.project_tag | tags
        run = self.client.create_run(self.experiment_id, started, tags, run_name(step)).info
        self._locations[run.run_id] = run.artifact_uri
        return str(run.run_id)

    def live_run(self, step: Step, recipe: Recipe, started: str) -> "LiveRun":
        with explaining(f"MLflow did not take the run of {step}"), self.lock:
            run_id = self._left_running(step, recipe)
            return LiveRun(self, run_id or self._create(step, recipe, milliseconds(started), {}))

    def begin_logging(self, manifest: Manifest) -> str:
        """The id of the run to log the manifest to.

        A run that was half logged from another manifest is ended, as its parameters cannot change.
        """
        step, recipe, fingerprint = manifest.step, manifest.recipe, manifest.fingerprint
        with self.lock:
            while run_id := self._left_running(step, recipe):
                if self.client.get_run(run_id).data.tags.get(_LOGGING) in (None, fingerprint):
                    self.client.set_tag(run_id, _LOGGING, fingerprint)
                    return run_id
                self.client.set_terminated(run_id, "KILLED")
            started = milliseconds(manifest.started)
            return self._create(step, recipe, started, {_LOGGING: fingerprint})

    def log_traces(self, traces: Sequence[Trace]) -> None:
        """Stores finished traces. MLflow's tracer would write each twice, and hide any error."""
        client = TracingClient(self.uri)
        stored = [client.start_trace(trace.info) for trace in traces]
        try:
            client.log_spans(self.experiment_id, [s for trace in traces for s in trace.data.spans])
        except (NotImplementedError, MlflowException):
            # A server with no SQL database, or an old one, keeps spans as files.
            for info, trace in zip(stored, traces, strict=True):
                files = get_artifact_repository(get_artifact_uri_for_trace(info), self.uri)
                files.upload_trace_data(json.dumps(trace.data.to_dict()))

    def link(self, text: str, run_id: str) -> str:
        """A Markdown link to the run. `text` is Markdown."""
        return f"[{text}](#/experiments/{self.experiment_id}/runs/{run_id})"

    def _runs_to_tag(self, current: Collection[str]) -> list[LoggedRun]:
        """The runs whose state may be wrong.

        A server is asked only for those that were or are current.
        """
        if self.is_local:
            return local.finished_runs(self.project)

        def logged(tag: str, value: str) -> list[LoggedRun]:
            found = self.runs(_matching(tag, value))
            return [LoggedRun.from_tags(run.info.run_id, run.data.tags) for run in found]

        runs = logged(STATE, CURRENT)
        for key in set(current) - {run.basis or run.fingerprint for run in runs}:
            runs += logged(FINGERPRINT, key) or logged(BASIS, key)
        return runs

    def mark_current(self, current: Collection[str]) -> None:
        """Tags the runs with these fingerprints or this basis, and the others as superseded."""
        with explaining("MLflow did not take the state of a run"), self.lock:
            for run_id, state in new_states(self._runs_to_tag(current), current).items():
                self.client.set_tag(run_id, STATE, state)

    def _artifacts(self, run_id: str) -> ArtifactRepository:
        """The files of a run that this store has found or begun.

        MLflow's client would read the whole run again for each file, with all its metrics.
        """
        return get_artifact_repository(self._locations[run_id], self.uri)

    def files(self, run_id: str) -> list[str]:
        return [found.path for found in self._artifacts(run_id).list_artifacts()]

    def upload_file(self, run_id: str, file: Path, folder: str | None = None) -> None:
        self._artifacts(run_id).log_artifact(str(file), folder)  # type: ignore[no-untyped-call]

    def upload(self, run_id: str, name: str, content: bytes) -> None:
        with TemporaryDirectory() as scratch:
            Path(scratch, name).write_bytes(content)
            self.upload_file(run_id, Path(scratch, name))

    def download(self, run_id: str, artifact: str, target: Path) -> Path:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as scratch:
            try:
                copy = self._artifacts(run_id).download_artifacts(artifact, scratch)  # type: ignore[no-untyped-call]
                shutil.copy(copy, target)
            except (MlflowException, OSError):
                raise MedswayError(
                    f"the MLflow run {run_id} has lost {artifact}: delete the run, then `dvc repro`"
                ) from None
        return target

    def download_evidence(self, manifest: Manifest, root: Path) -> None:
        """Copies an analysis's inputs and outputs from its run to `root`, and checks them."""
        run_id = self.find(manifest)
        if run_id is None:
            raise MedswayError(f"MLflow has no run for {manifest.step}: run `dvc repro`")
        for path, recorded in (manifest.inputs | manifest.outputs).items():
            if hash_file(self.download(run_id, path, root / path)) != recorded:
                raise MedswayError(
                    f"{path} was edited in MLflow: delete the run {run_id}, then `dvc repro`"
                )


class LiveRun:
    """The run of a step that is calling a model."""

    def __init__(self, store: Store, run_id: str) -> None:
        self.store, self._run_id = store, run_id

    def report(self, answered: int, asked: int) -> None:
        # A store that is briefly away must not end a paid rollout.
        with suppress(MlflowException, OSError):
            self.store.client.log_metric(self._run_id, "progress", answered / asked, step=answered)

    def fail(self, interrupted: bool) -> None:
        with suppress(MlflowException, OSError):
            self.store.client.set_terminated(self._run_id, "KILLED" if interrupted else "FAILED")
