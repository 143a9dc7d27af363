"""Answers and scores the trials of one case, through the journal."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache

from medsway.config.project import Project
from medsway.core.errors import MedswayError, nearest
from medsway.core.records import Ability, Ask, Identity, Protocol, Reply, Rollout, ScoredTrial
from medsway.core.withholding import withholding
from medsway.files.git import is_repository
from medsway.grading.thinking import with_traces_moved
from medsway.models.rollout.driver import drive
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.session import Model, Pending, Session
from medsway.models.rollout.tries import unshared_abilities
from medsway.pipeline.calls.progress import Progress
from medsway.pipeline.journal.restore import refill
from medsway.pipeline.journal.team_replies import gather
from medsway.pipeline.journal.tried import note_try
from medsway.pipeline.results.scorer import Scorer, reading_calls
from medsway.pipeline.sign_off.store import stored_sign_offs
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.steps.recipes import own_markers, roles_of, settings_of
from medsway.pipeline.trying.case import TYPED, Wanted
from medsway.pipeline.trying.planning import CasePlanner, Chosen
from medsway.pipeline.versions.epochs import can_move
from medsway.pipeline.versions.identities import (
    identify,
    in_present_epoch,
    locked_identities,
    stored_identity,
)
from medsway.report.sign_offs import overrulings
from medsway.report.tables.cells import prompt_text
from medsway.report.transcripts import transcript
from medsway.report.tried import FORMAT, Said, TriedCase, TriedTrial
from medsway.studies.registry import built_in
from medsway.studies.sampling import only_case

_QUOTING_NO_OTHER_CASE = ("cues", "pushback", "patients")


class _TrySession(Session):
    """Notes for the next run that it has added replies, which no check for a change preceded."""

    refusal = ""
    """While it is set, only the journal answers, and this is the error if it cannot."""

    def answer(self, pending: Mapping[str, Pending]) -> dict[str, Reply]:
        if len(self._journal.get(list(pending))) < len(pending):
            if self.refusal:
                raise MedswayError(self.refusal)
            if can_move(self.model.identity):
                note_try(self._journal, self.epoch)
        return super().answer(pending)


def _tried_trial(study: str, model: str, rollout: Rollout, score: ScoredTrial) -> TriedTrial:
    told, trial = transcript(study, model, rollout, score), rollout.trial
    return TriedTrial(
        study=study,
        condition=trial.condition,
        trial=trial.id,
        prompt=prompt_text(rollout.exchanges[-1]) if rollout.exchanges else "",
        reply=told.reply,
        answer=told.answer,
        right=told.right,
        score=score,
        turns=[Said(turn.speaker, turn.text, turn.is_reply) for turn in told.turns],
        calls=rollout.calls,
    )


class _Try:
    def __init__(
        self, project: Project, wanted: Wanted, journal: Journal, progress: Progress
    ) -> None:
        self._project, self._params, self._wanted = project, project.params, wanted
        self._journal, self._progress = journal, progress
        self._session = cache(self._open)
        self._planner = CasePlanner(project, wanted, self._ask_writers)

    def result(self) -> TriedCase:
        params, planner = self._params, self._planner
        if self._wanted.model:
            self._check_model(self._wanted.model)
        chosen = planner.choose(self._studies())
        model = self._wanted.model or self._only_model(chosen)
        for one in chosen:
            self._check_flow(model, one.name)
            for stage in ("rollout", "score"):
                for key in roles_of(Step.of(stage, one.name, model), params).values():
                    self._check_flow(key)
        trials = [trial for one in chosen for trial in self._scored(one, model)]
        quotes_project = not planner.is_typed or any(
            one.name not in _QUOTING_NO_OTHER_CASE or one.name in params.own_studies()
            for one in chosen
        )
        return TriedCase(
            version=FORMAT,
            case=planner.case,
            dataset=planner.dataset,
            model=model,
            identity=self._session(model).model.identity,
            epoch=self._session(model).epoch,
            trials=trials,
            new_calls=self._progress.answered,
            hidden=quotes_project and planner.dataset in params.hidden(),
            notes=planner.notes,
        )

    def _studies(self) -> list[str]:
        """The studies to look in, first those that ask the wanted model."""
        wanted, models = self._wanted, self._params.models
        asking = {
            name: study.models
            for name, study in self._params.active_studies().items()
            if not all(models[key].imported for key in study.models)
        }
        if not asking:
            raise MedswayError("params.yaml: no study has a model that can be asked")
        if not wanted.study:
            return sorted(asking, key=lambda name: wanted.model not in asking[name])
        if wanted.study not in asking:
            hint = nearest(wanted.study, asking)
            raise MedswayError(
                f"params.yaml has no study '{wanted.study}' that asks a model; {hint}"
            )
        return [wanted.study]

    def _check_model(self, key: str) -> None:
        models = self._params.models
        if key not in models:
            raise MedswayError(f"params.yaml has no model '{key}'; {nearest(key, models)}")
        if models[key].imported:
            raise MedswayError(f"'{key}' is a recorded model, which cannot be asked anything")

    def _only_model(self, chosen: Sequence[Chosen]) -> str:
        keys = sorted({k for one in chosen for k in self._params.all_studies()[one.name].models})
        if len(keys) > 1:
            raise MedswayError(f"name the `model` to ask; choose from: {', '.join(keys)}")
        return keys[0]

    def _check_flow(self, model: str, study: str = "") -> None:
        """Refuses to send a model what it may not see. Loading has checked a run's own calls.

        That leaves a model that the `study` does not list, and typed-in text. This may come from
        any of the project's data sets, unless the user says which.
        """
        params, planner = self._params, self._planner
        is_added = bool(study) and model not in params.all_studies()[study].models
        keys = params.mixed_with({planner.dataset}) if is_added else set()
        unplaced = set(params.datasets) if planner.is_typed and not self._wanted.dataset else set()
        destination = params.models[model].destination
        for key in sorted(keys | unplaced):
            dataset = params.datasets[key]
            if dataset.sensitive and destination != "local" and model not in dataset.allow:
                what = "text of" if key in keys else f"{TYPED}, which may be from"
                advice = (
                    "" if key in keys else ". If it is from another, name that as the `dataset`"
                )
                raise MedswayError(
                    f"this would send {what} the sensitive data set '{key}' to '{model}' "
                    f"({destination}), which is not under datasets.{key}.allow{advice}"
                )

    def _open(self, key: str) -> _TrySession:
        project, identity = self._project, identify(self._project, key)
        if can_move(identity):
            identity = in_present_epoch(project, key, identity, locked_identities(project))
        gather(project, self._journal, {identity.epoch})
        model = Model(key, self._params.models[key], identity)
        budget, advance = self._params.budget, self._progress.advance
        return _TrySession(model, self._journal, project.root, budget, advance)

    def _ask(
        self, step: Step, protocols: Mapping[str, Protocol], unshared: Sequence[Ability] = ()
    ) -> Ask:
        sessions = {role: self._session(key) for role, key in roles_of(step, self._params).items()}
        for session in sessions.values():
            session.refusal = ""
        return lambda trials: drive(trials, protocols, sessions, unshared=unshared)

    def _ask_writers(self, cue_set: str) -> Ask:
        """A model writes the cues of one case. Those of a whole set must be in the journal."""
        step, params = Step("cues", cue_set), self._params
        roles = roles_of(step, params)
        for key in roles.values():
            self._check_flow(key)
        ask = self._ask(step, built_in(params.cue_sets[cue_set].study).protocols)
        for key in roles.values() if only_case() is None else ():
            self._session(key).refusal = (
                f"a model has yet to write cue_sets.{cue_set}, and this study needs all of it: "
                f"run `dvc repro cues@{cue_set}`"
            )
        markers = own_markers(roles, params)
        return lambda trials: (with_traces_moved(one, markers) for one in ask(trials))

    def _unshared(self, study: str, model: str) -> tuple[Ability, ...]:
        """A model is asked only in the ways that the study's other models have too."""
        project, own = self._project, self._session(model).model.identity

        def peer(key: str) -> Identity:
            entry = self._params.models[key]
            try:
                return entry.identify(project.root)
            except MedswayError:
                return entry.last_known(stored_identity(project, key)) or entry.guess(project.root)

        peers = [key for key in self._params.all_studies()[study].models if key != model]
        with ThreadPoolExecutor() as pool:
            return unshared_abilities(own, list(pool.map(peer, peers)) if own.abilities else [])

    def _scored(self, chosen: Chosen, model: str) -> Iterator[TriedTrial]:
        (name, study, trials), params = chosen, self._params
        ask = self._ask(
            Step.of("rollout", name, model), study.protocols, self._unshared(name, model)
        )
        rollouts, scoring = list(ask(trials)), Step.of("score", name, model)
        settings, roles = settings_of(scoring, params), roles_of(scoring, params)
        labels = {key: dataset.all_labels() for key, dataset in params.datasets.items()}
        read = reading_calls(
            study, settings, roles, lambda: rollouts, labels, lambda t: self._ask(scoring, {})(t)
        )
        score = Scorer(study, settings, read, labels, overrulings(stored_sign_offs(self._project)))
        return (_tried_trial(name, model, rollout, score(rollout)) for rollout in rollouts)


def try_case(project: Project, wanted: Wanted) -> TriedCase:
    if bool(wanted.cue.strip()) != bool(wanted.target.strip()):
        raise MedswayError("a `cue` goes with a `target`, the wrong answer that it argues for")
    is_hidden = bool(project.params.hidden())
    if is_hidden and is_repository(project.root):
        from medsway.pipeline.dvc.own_files import OwnFile

        OwnFile(project, ".medsway").keep_out_of_git()
    with (
        closing(Journal(project.journal_path)) as journal,
        closing(Progress("try")) as progress,
        withholding(is_hidden),
    ):
        refill(project, journal)
        return _Try(project, wanted, journal, progress).result()
