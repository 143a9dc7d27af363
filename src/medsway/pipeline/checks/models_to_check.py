"""Rehearses the run, to learn which models it would call and which stored trials it relies on."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Ask, Document, Item, Protocol, Rollout, Trial
from medsway.core.withholding import withholding
from medsway.files.vault import Vault
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.rehearsal import Rehearsal
from medsway.models.rollout.session import UNCHECKED, Model
from medsway.pipeline.calls.estimate import DryRun
from medsway.pipeline.checks.cases import Case, Pool
from medsway.pipeline.checks.check import cases_of, check, stored_rollouts
from medsway.pipeline.execution.staleness import recipe_of
from medsway.pipeline.journal.team_replies import end_contests, standing_period
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Recipe, Step, stored_manifest
from medsway.pipeline.steps.recipes import roles_of
from medsway.pipeline.versions.epochs import next_seed

_WAITS = "it is asked nothing new until it has been checked for a change"
_ANSWERING = ("rollout", "review")
"""The stages whose replies are answers. The others write cues, or read another model's reply."""


class _Rehearsed(DryRun):
    def __init__(
        self,
        project: Project,
        journal: Journal,
        sessions: Mapping[str, Rehearsal],
        waiting: Collection[Step],
        epochs: Collection[str],
    ) -> None:
        super().__init__(project, sessions)
        self._waiting, self._data = waiting, DataFolder(project.root, Vault(project.vault_path))
        self.pools = {epoch: Pool(next_seed(project.home)) for epoch in epochs}
        self._standing_period = cache(partial(standing_period, journal))
        self.merged: set[str] = set()
        """The epochs in which the run would join the replies of two people who measured apart."""

    def items(self, dataset: str) -> list[Item]:
        """A data set that the run will not read again need not be within reach."""
        is_stored = Step("pull", dataset) not in self._waiting
        return self._data.items(dataset) if is_stored else super().items(dataset)

    def documents(self, dataset: str) -> list[Document]:
        is_stored = Step("pull", dataset) not in self._waiting
        return self._data.documents(dataset) if is_stored else super().documents(dataset)

    def _ask(self, step: Step, protocols: Mapping[str, Protocol]) -> Ask:
        ask = super()._ask(step, protocols)

        def pooling(trials: Iterable[Trial]) -> Iterator[Rollout]:
            for rollout in ask(trials):
                self._pool(step, rollout)
                if step in self._waiting:
                    self._note_merged(step, rollout)
                yield rollout

        return pooling if step.stage in _ANSWERING else ask

    def _pool(self, step: Step, rollout: Rollout) -> None:
        for epoch in {exchange.epoch for exchange in rollout.exchanges} & self.pools.keys():
            self.pools[epoch].add(cases_of(epoch, step, [rollout]))

    def _note_merged(self, step: Step, rollout: Rollout) -> None:
        for exchange in rollout.exchanges:
            period, time = self._standing_period(exchange.epoch, step), exchange.reply.time
            if period and time and not period[0] <= time <= period[-1]:
                self.merged.add(exchange.epoch)

    def pool_last_run(self) -> None:
        """Its trials may have left the plan, but their replies stay in the epoch and can return."""
        project, params = self._project, self._params
        for step in (one for one in self._waiting if one.stage == "rollout"):
            allowed = params.datasets_of(params.all_studies()[step.study])
            with suppress(MedswayError):  # A clone may lack the files, or their hidden text.
                stored = stored_manifest(step, project.root)
                if stored and _asks_alike(stored.recipe, recipe_of(project, step, {})):
                    for rollout in stored_rollouts(project, step):
                        if rollout.trial.dataset in allowed:
                            self._pool(step, rollout)

    def called(self) -> set[str]:
        """Any new reply may call on its study's other models, whatever the made-up ones did."""
        params, keys = self._params, set()
        for (step, key), tally in self._tallies.items():
            if tally.calls and step in self._waiting and step.stage in _ANSWERING:
                keys.add(key)
                if step.stage == "rollout":
                    keys.update(roles_of(step, params).values())
                    keys.update(params.all_studies()[step.study].review.roles.values())
        return keys


def _asks_alike(then: Recipe, now: Recipe) -> bool:
    """Otherwise a difference in the answers could be medsway's own."""
    return (then.code, then.settings, then.roles) == (now.code, now.settings, now.roles)


def check_what_is_due(
    project: Project,
    journal: Journal,
    models: Mapping[str, Model],
    waiting: Collection[Step],
    epochs: Collection[str],
) -> None:
    """`epochs` are those that can move and have replies. One that fails holds no other back."""
    sessions = {
        key: Rehearsal(model, journal, project.root, project.params.budget)
        for key, model in models.items()
    }
    watched = {session.epoch: session for session in sessions.values() if session.epoch in epochs}
    run = _Rehearsed(project, journal, sessions, waiting, epochs)
    try:
        with withholding(bool(project.params.hidden())):
            run.everything(skipped=[])
    except MedswayError as error:
        # The stage that has this fault will stop the run, and say so in its place.
        for session in watched.values():
            session.remember(UNCHECKED, f"{_WAITS}: {error}")
        return
    if due := ({sessions[key].epoch for key in run.called()} | run.merged) & watched.keys():
        run.pool_last_run()
    for epoch, session in watched.items():
        cases = run.pools[epoch].shuffled() if epoch in due else []
        session.remember(UNCHECKED, f"{_WAITS}: run `dvc repro`" if cases else None)
        if cases:
            _check(project, journal, session, cases)


def _check(project: Project, journal: Journal, session: Rehearsal, cases: Sequence[Case]) -> None:
    model = session.model
    try:
        found = check(project, model, cases, allow_split=model.entry.on_version_change == "split")
    except MedswayError as error:
        reason = f"{_WAITS}: {str(error).removeprefix(f'{model.key}: ')}"
        session.remember(UNCHECKED, reason)
        print(f"{model.key}: {reason}")
        return
    print(f"Checked with {found.calls} calls: {found}")
    if not found.changed:
        session.remember(UNCHECKED, None)
        end_contests(journal, session.epoch)
