"""Answers one model's requests: from the journal where it can, and from the engine otherwise."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from medsway.core.errors import MedswayError
from medsway.core.records import Identity, Reply, Request
from medsway.models.base import Engine, ModelEntry
from medsway.models.interrupts import check_interrupt
from medsway.models.rollout.budget import OverBudgetError, bill_for, cap_of, over_budget, worst_case
from medsway.models.rollout.disk import is_full, reserving
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.settings import BudgetSettings
from medsway.models.rollout.truncation import TruncationWatch
from medsway.models.rollout.versions import IdentityWatch, VersionWatch, labelled

T = TypeVar("T")

_SET_ASIDE = "/other-version"
"""Appended to the key of a paid reply from a version that `on_version_change: stop` refused."""

UNCHECKED = "unchecked"
"""The name of a journal note. While it is set, the epoch takes no calls, and its text says why."""

_writing = threading.RLock()
"""Threads wait here to write the journal, which is quicker than SQLite's sleeping and retrying."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    key: str
    entry: ModelEntry
    identity: Identity


@dataclass(frozen=True, slots=True)
class Pending:
    """A request that awaits its reply, and the data set under which that is to be filed."""

    request: Request
    dataset: str
    fallback: Request | None = None
    is_first_try: bool = True


class Session:
    """Opens the engine only for what the journal lacks, and serves as that engine's `Ledger`."""

    def __init__(
        self,
        model: Model,
        journal: Journal,
        root: Path,
        budget: BudgetSettings,
        on_progress: Callable[[int, int], object] = lambda asked, answered: None,
    ) -> None:
        """`on_progress` is told how many more calls were asked for, and how many more answered."""
        self.model = model
        self.epoch = model.identity.epoch
        self._journal = journal
        self._root = root
        self._budget, self._cap = budget, cap_of(budget)
        self.max_reply_tokens = budget.max_reply_tokens
        self._on_progress = on_progress
        self._reserve = journal.path.with_name(f"{journal.path.name}.{self.epoch}.reserve")
        # A model in this process cannot be swapped while it runs, and its replies cost nothing.
        remote = model.entry.destination != "local"
        self._identity_watch = IdentityWatch(model.entry, model.identity, root) if remote else None
        self._engine: Engine | None = None
        self._pending: Mapping[str, Pending] = {}
        self._replies: dict[str, Reply] = {}
        self._asked: set[str] = set()
        """The keys that the engine has been given for the pending requests."""
        self._version_watch: VersionWatch
        self._truncation_watch: TruncationWatch
        self._stop_reason = ""
        """Why no more calls may be sent, or "" while they may."""
        self._cap_refusal = ""
        """Which cap refused a call, if one did."""

    def answer(self, pending: Mapping[str, Pending]) -> dict[str, Reply]:
        check_interrupt()
        self._pending = pending
        self._replies = self._journal.get(list(pending))
        if len(self._replies) < len(pending):
            with self._sole_caller():
                self._catch_up()
                if missing := self._missing():
                    self._call(missing)
        return self._replies

    def forget(self, keys: list[str]) -> None:
        """Delete these replies from the journal, as when a conversation must start again."""
        self._write(lambda: self._journal.forget(keys))

    def take_back(self, keys: list[str]) -> None:
        self.forget(keys)
        dropped = [key for key in keys if self._replies.pop(key, None)]
        self._on_progress(0, -sum(key in self._asked for key in dropped))

    def admit(self, key: str, request: Request) -> bool:
        if self._stop_reason or self._cap_refusal or self._truncation_watch.alarm:
            return False
        if cap := self._cap:
            worst = worst_case(self.model.entry, request)
            if spent := self._write(lambda: self._journal.hold(key, worst, cap)):
                self._cap_refusal = over_budget(self._budget, spent, worst)
        return not self._cap_refusal

    def deliver(self, replies: Mapping[str, Reply]) -> None:
        bill = bill_for(self.model.entry, replies)
        replies = {key: reply for key, reply in replies.items() if key in self._pending}
        versions = dict.fromkeys(reply.version for reply in replies.values())
        unwanted = self._write(lambda: {v for v in versions if not self._version_watch.accepts(v)})
        if self._identity_watch:
            accepted = {k: reply for k, reply in replies.items() if reply.version not in unwanted}
            replies = {**replies, **self._identity_watch.label(accepted)}
        rows = []
        for key, reply in replies.items():
            filed_as = key + _SET_ASIDE if reply.version in unwanted else key
            rows.append((filed_as, self.epoch, self._pending[key].dataset, reply))
        self._write(lambda: self._journal.put(rows, bill))
        self._replies.update(replies)
        self._count_truncated(replies)
        self._stop_reason = self._stop_reason or self._version_watch.alarm
        if not self._stop_reason:
            self._on_progress(0, len(replies))
        if self._identity_watch and self._identity_watch.due:
            self._check_identity()

    def first_version(self) -> str:
        return self._version_watch.first

    def recall(self, name: str) -> str | None:
        return self._journal.recall(f"{self.epoch}/{name}")

    def remember(self, name: str, value: str | None) -> None:
        self._write(lambda: self._journal.remember(f"{self.epoch}/{name}", value))

    @contextmanager
    def _sole_caller(self) -> Iterator[None]:
        """Lock the epoch, so that two processes never pay for one call.

        A dead process loses the lock.
        """
        lock = FileLock(self._reserve.with_suffix(".lock"), mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.warning("%s: waiting for another process or step that calls it", self.model.key)
        while not lock.is_locked:
            check_interrupt()
            with suppress(Timeout):
                lock.acquire(timeout=1)
        try:
            yield
        finally:
            lock.release()

    def _missing(self) -> dict[str, Request]:
        return {key: one.request for key, one in self._pending.items() if key not in self._replies}

    def _catch_up(self) -> None:
        """Load the replies that another process has just paid for, or that `split` now accepts."""
        key, entry = self.model.key, self.model.entry
        self._replies.update(self._journal.get(list(self._missing())))
        self._version_watch = VersionWatch(key, entry, self.epoch, self._journal)
        if entry.on_version_change == "split":
            set_aside = self._journal.get([key + _SET_ASIDE for key in self._missing()])
            taken = {
                key.removesuffix(_SET_ASIDE): reply
                for key, reply in set_aside.items()
                if self._version_watch.accepts(reply.version)
            }
            self._journal.put(
                (k, self.epoch, self._pending[k].dataset, r) for k, r in taken.items()
            )
            self._replies.update(taken)
        self._truncation_watch = TruncationWatch(
            entry.markers, self._budget.max_truncated, remote=self._identity_watch is not None
        )
        self._count_truncated(self._replies)

    def _count_truncated(self, replies: Mapping[str, Reply]) -> None:
        """Count the first tries. One with `think` is exempt: its answer is a separate call."""
        self._truncation_watch.count(
            reply
            for key, reply in replies.items()
            if self._pending[key].is_first_try and not self._pending[key].request.think
        )

    def _call(self, missing: dict[str, Request]) -> None:
        entry = self.model.entry
        self._stop_if(self.recall(UNCHECKED) or "")
        if self._identity_watch and self._budget.max_cost is not None and entry.price is None:
            raise MedswayError(
                f"params.yaml: budget.max_cost needs models.{self.model.key}.price; "
                "for a server of your own, write {input: 0, output: 0}"
            )
        if self._identity_watch and self._identity_watch.due:
            self._check_identity()
        self._stop_if(self._stop_reason or self._truncation_watch.alarm)
        self._on_progress(len(missing), 0)
        self._asked = set(missing)
        self._engine = self._engine or entry.open(self._root, self.model.identity)
        try:
            with reserving(self._reserve) if self._identity_watch else nullcontext():
                self._run_engine(self._engine, missing)
        finally:
            self._check_identity()
        self._stop_if(self._stop_reason)
        if missing := self._missing():
            self._stop_if(self._truncation_watch.alarm)
            raise self._unanswered_error(len(missing))

    def _run_engine(self, engine: Engine, missing: dict[str, Request]) -> None:
        """Run the engine until it has nothing more to do.

        Calls cost less than their worst case, so one that the cap refused may fit in the next
        round.
        """
        while True:
            self._cap_refusal = ""
            engine.answer(missing, self)
            count, missing = len(missing), self._missing()
            taken_back = missing.keys() - self._asked  # An earlier run had answered these.
            may_fit = self._cap_refusal and 0 < len(missing) < count
            if self._stop_reason or not (taken_back or may_fit):
                return
            self._asked |= taken_back
            self._on_progress(len(taken_back), 0)

    def _unanswered_error(self, unanswered: int) -> MedswayError:
        key = self.model.key
        if not self._cap_refusal:
            return MedswayError(f"{key}: the engine left {unanswered:,} calls unanswered")
        return OverBudgetError(
            f"{key}: stopped with {unanswered:,} calls to go: {self._cap_refusal}. "
            "Raise it in params.yaml to go on; `medsway estimate` shows what is left to pay"
        )

    def _stop_if(self, alarm: str) -> None:
        if alarm:
            raise MedswayError(f"{self.model.key}: {alarm}")

    def _check_identity(self) -> None:
        """If the endpoint has changed, label or drop the replies since the last check."""
        if self._identity_watch is None or not (change := self._identity_watch.check()):
            return
        unverified = self._identity_watch.unverified
        if self._engine and self.model.entry.on_version_change == "split":
            log.warning("%s: %s; going on, and its numbers will say so", self.model.key, change)
            marked = labelled(unverified, "while the endpoint changed")
            self._write(lambda: self._journal.relabel(marked.items()))
            self._replies.update(
                {key: reply for key, reply in marked.items() if key in self._pending}
            )
            self._identity_watch.follow()
            return
        self._write(lambda: self._journal.forget(list(unverified)))
        self._stop_reason = (
            f"{change} since it was identified. Replies that either version may have given "
            "were dropped; run `dvc repro` again to measure the new one as a new epoch"
        )

    def _write(self, action: Callable[[], T]) -> T:
        """Run a write.

        On a full disk, free the reserve for the calls in flight, and send no more.
        """
        try:
            with _writing:
                return action()
        except sqlite3.OperationalError as error:
            if not is_full(error):
                raise
            cause = f"cannot write to {self._journal.path} ({error})"
        if not self._reserve.exists():
            raise MedswayError(f"{cause}. Free some space and run again to go on")
        self._reserve.unlink()
        self._stop_reason = f"{cause}. Every reply is kept: free some space and run again to go on"
        return self._write(action)
