"""Finds by a dry run which models the run would call, and checks those for a change."""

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
from medsway.pipeline.calls.dry_run import DryRun
from medsway.pipeline.checks.cases import Case, Pool
from medsway.pipeline.checks.check import cases_of, check, stored_rollouts
from medsway.pipeline.execution.staleness import recipe_of
from medsway.pipeline.journal.team_replies import forget_overlaps, period_of_kept_replies
from medsway.pipeline.journal.tried import forget_tries, tried_since
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Recipe, Step, stored_manifest
from medsway.pipeline.steps.recipes import roles_of
from medsway.pipeline.versions.epochs import next_seed

_NOT_YET_CHECKED = "it is asked nothing new until it has been checked for a change"
_ANSWERING = ("rollout", "review")
"""The stages whose replies are answers. The others write cues, or read another model's reply."""


class _SamplingDryRun(DryRun):
    """A dry run that also samples, for each epoch, the stored trials that the run relies on."""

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
        self._period_of_kept_replies = cache(partial(period_of_kept_replies, journal))
        self._tried_since = cache(partial(tried_since, journal))
        self.merged: set[str] = set()
        """The epochs in which the run would join replies of two people, or those of a try."""

    def items(self, dataset: str) -> list[Item]:
        """The stored items, unless the run will pull the set again.

        Its source may be out of reach.
        """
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
            period, time = self._period_of_kept_replies(exchange.epoch, step), exchange.reply.time
            if period and time and not period[0] <= time <= period[-1]:
                self.merged.add(exchange.epoch)
            if (since := self._tried_since(exchange.epoch)) and time >= since:
                self.merged.add(exchange.epoch)

    def pool_last_run(self) -> None:
        """Samples the last run's trials too.

        One that has left the plan may return with its reply.
        """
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
        """The keys of the models that the run may call.

        A rollout with new calls counts its helpers and judges too, since real replies may need them
        where the made-up ones did not.
        """
        params, keys = self._params, set()
        for (step, key), tally in self._tallies.items():
            if tally.calls and step in self._waiting and step.stage in _ANSWERING:
                keys.add(key)
                if step.stage == "rollout":
                    keys.update(roles_of(step, params).values())
                    keys.update(params.all_studies()[step.study].review.roles.values())
        return keys


def _asks_alike(then: Recipe, now: Recipe) -> bool:
    """Whether both recipes ask in the same way. If not, medsway itself may cause a difference."""
    return (then.code, then.settings, then.roles) == (now.code, now.settings, now.roles)


def check_models_in_run(
    project: Project,
    journal: Journal,
    models: Mapping[str, Model],
    waiting: Collection[Step],
    epochs: Collection[str],
) -> None:
    """Checks each of `epochs` that the run would add to.

    A failed check blocks only its own model.
    """
    sessions = {
        key: Rehearsal(model, journal, project.root, project.params.budget)
        for key, model in models.items()
    }
    watched = {session.epoch: session for session in sessions.values() if session.epoch in epochs}
    run = _SamplingDryRun(project, journal, sessions, waiting, epochs)
    try:
        with withholding(bool(project.params.hidden())):
            run.run_all(skipped=[])
    except MedswayError as error:
        # The stage that has this fault will report it, and stop the run.
        for session in watched.values():
            session.remember(UNCHECKED, f"{_NOT_YET_CHECKED}: {error}")
        return
    if to_check := ({sessions[key].epoch for key in run.called()} | run.merged) & watched.keys():
        run.pool_last_run()
    for epoch, session in watched.items():
        cases = run.pools[epoch].shuffled() if epoch in to_check else []
        session.remember(UNCHECKED, f"{_NOT_YET_CHECKED}: run `dvc repro`" if cases else None)
        if cases:
            _check(project, journal, session, cases)


def _check(project: Project, journal: Journal, session: Rehearsal, cases: Sequence[Case]) -> None:
    model = session.model
    try:
        found = check(project, model, cases, allow_split=model.entry.on_version_change == "split")
    except MedswayError as error:
        reason = f"{_NOT_YET_CHECKED}: {str(error).removeprefix(f'{model.key}: ')}"
        session.remember(UNCHECKED, reason)
        print(f"{model.key}: {reason}")
        return
    print(f"Checked with {found.calls} calls: {found}")
    if not found.changed:
        session.remember(UNCHECKED, None)
        forget_overlaps(journal, session.epoch)
        forget_tries(journal, session.epoch)
