"""Gives a stage its models: sessions on the journal, progress, and a live MLflow run."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Exchange, ModelVersion, Protocol, Rollout, Trial
from medsway.core.withholding import quoted
from medsway.models.rollout.driver import CHUNK, drive
from medsway.models.rollout.journal import Journal, short_key
from medsway.models.rollout.session import Model, Session
from medsway.pipeline.calls.progress import Progress, say
from medsway.pipeline.journal.restore import mark_journalled, refill
from medsway.pipeline.steps.running_step import RunningStep

if TYPE_CHECKING:
    from medsway.pipeline.tracking.store import LiveRun, Store

_SMALLEST_CHUNK = 2_000
SECONDS_TO_GO_LIVE = 10.0
"""A step shows in MLflow as running after it has called models for so long. Opening MLflow takes
seconds, so a shorter step leaves its run to `track`."""


class SharedResources:
    """The MLflow store and the memory that the threads of one process share."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._opening = threading.Lock()
        self._store: Store | None = None

    def store(self, project: Project) -> "Store":
        with self._opening:
            from medsway.pipeline.tracking.store import Store

            self._store = self._store or Store(project)
            return self._store

    def chunk(self, sessions: Iterable[Session]) -> int:
        """How many trials one step may hold in memory.

        A Batch API gets the full number, since each chunk sent to it may wait a day.
        """
        if any(getattr(session.model.entry, "batch", False) for session in sessions):
            return CHUNK
        return max(CHUNK // self.threads, _SMALLEST_CHUNK)


class ModelCaller:
    """Answers trials with the step's models, and counts their calls, tokens and cost."""

    def __init__(
        self,
        running: RunningStep,
        journal: Journal,
        protocols: Mapping[str, Protocol],
        shared: SharedResources,
    ) -> None:
        project, roles = running.project, running.recipe.roles
        by_model = {
            used.model: Session(
                Model(used.model, project.params.models[used.model], used.identity),
                journal,
                project.root,
                project.params.budget,
                self._advance,
            )
            for used in roles.values()
        }
        self._sessions = {role: by_model[used.model] for role, used in roles.items()}
        self._running, self._protocols, self._shared = running, protocols, shared
        self._counts: Counter[str] = Counter(trials=0, calls=0, failed=0)
        self._cost: float | None = None
        self._seen: set[int] = set()
        self._first_error = ""
        self.progress = Progress(str(running.step))
        self.live: LiveRun | None = None
        self._timer: threading.Timer | None = None

    def _go_live(self) -> None:
        # A store that cannot be opened must not end a paid rollout. `track` reports it.
        with suppress(MedswayError, OSError):
            running = self._running
            store = self._shared.store(running.project)
            self.live = store.live_run(running.step, running.recipe, running.started)

    def _advance(self, asked: int, answered: int) -> None:
        if self._timer is None:
            self._timer = threading.Timer(SECONDS_TO_GO_LIVE, self._go_live)
            self._timer.start()
        if self.progress.advance(asked, answered) and self.live:
            self.live.report(self.progress.answered, self.progress.asked)

    def close(self) -> None:
        self.progress.close()
        if self._timer:
            self._timer.cancel()
            self._timer.join()

    def fail(self, interrupted: bool) -> None:
        """Ends the step's run. An error after a call gets a run, however soon it came."""
        if self._timer and not (self.live or interrupted):
            self._go_live()
        if self.live:
            self.live.fail(interrupted)

    def _count(self, exchange: Exchange) -> None:
        reply = exchange.reply
        self._running.note_call(reply.time)
        if reply.version:
            self._running.sources.add(ModelVersion(exchange.role, exchange.epoch, reply.version))
        if (call := short_key(exchange.key)) in self._seen:
            return
        self._seen.add(call)
        self._counts["calls"] += 1
        self._counts["prompt_tokens"] += reply.prompt_tokens
        self._counts["completion_tokens"] += reply.completion_tokens
        if price := self._sessions[exchange.role].model.entry.price:
            self._cost = (self._cost or 0) + price.cost(
                reply.prompt_tokens, reply.completion_tokens
            )

    def __call__(self, trials: Iterable[Trial]) -> Iterator[Rollout]:
        chunk = self._shared.chunk(self._sessions.values())
        unshared = self._running.recipe.unshared
        for rollout in drive(trials, self._protocols, self._sessions, chunk, unshared):
            self._counts["trials"] += 1
            for exchange in rollout.calls:
                self._count(exchange)
            if failed := [e.reply for e in rollout.exchanges if e.reply.finish == "failed"]:
                self._counts["failed"] += 1
                self._first_error = self._first_error or failed[0].error
            yield rollout

    def finish(self) -> None:
        """Records the counts as the step's metrics. Raises if too many trials had a failed call."""
        counts, metrics = self._counts, self._running.metrics
        if counts["failed"] > self._running.project.params.rollout.max_failed * counts["trials"]:
            raise MedswayError(
                f"{self._running.step}: {counts['failed']} of {counts['trials']} trials had a "
                f"failed call (the first: {quoted(self._first_error)}). Run again to retry only "
                "those, or let them count as missing data with rollout.max_failed in params.yaml"
            )
        # A step that calls a grader has counted its own trials, which are not the grader's.
        metrics.update({**counts, **metrics}, new_calls=self.progress.answered)
        if self._cost is not None:
            metrics["cost"] = self._cost
        if counts["calls"]:
            say(f"{self._running.step}: {counts['calls']} calls, {self.progress.answered} new")


@contextmanager
def model_caller(
    running: RunningStep, protocols: Mapping[str, Protocol], shared: SharedResources | None = None
) -> Iterator[ModelCaller]:
    """Yields a caller, and finishes the step afterwards. A failure shows as a failed MLflow run.

    Code that passes `shared` must refill the journal first, and leaves the finished run to `track`.
    """
    with closing(Journal(running.project.journal_path)) as journal:
        if shared is None:
            # `dvc repro --single-item` skips `prepare`, and has deleted this step's output.
            refill(running.project, journal)
        caller = ModelCaller(running, journal, protocols, shared or SharedResources())
        try:
            with closing(caller):
                yield caller
            caller.finish()
        except BaseException as error:
            caller.fail(interrupted=isinstance(error, KeyboardInterrupt))
            raise
        manifest = running.finish()
        mark_journalled(journal, manifest)
        if caller.live and shared is None:
            from medsway.pipeline.tracking.runs import log_runs

            log_runs(caller.live.store, [manifest])


def roll_out(
    running: RunningStep, protocols: Mapping[str, Protocol], shared: SharedResources | None = None
) -> None:
    """Answers a study's trials with the step's model, and stores the exchanges."""
    with model_caller(running, protocols, shared) as ask:
        rollouts = ask(running.data.trials(running.step.study))
        running.write("exchanges", Exchange, (e for rollout in rollouts for e in rollout.exchanges))
