"""Goes through every stage that calls a model, in memory, and counts what is still to ask."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import partial
from operator import add
from typing import Any

import msgspec

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import (
    Ability,
    Ask,
    Exchange,
    Protocol,
    Rollout,
    ScoredTrial,
    Trial,
)
from medsway.grading.thinking import with_traces_moved
from medsway.models.base import Price
from medsway.models.pace import Pace
from medsway.models.rollout.driver import drive
from medsway.models.rollout.rehearsal import Case, Rehearsal, Tally
from medsway.models.rollout.tries import unshared_abilities
from medsway.pipeline.planning.datasets import find_origin
from medsway.pipeline.planning.inputs import make_cues
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.planning.preview import Preview
from medsway.pipeline.results.scorer import Scorer, reader_trials
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.steps.recipes import loads_weights, own_markers, roles_of, settings_of
from medsway.studies.base import CueSet, Study
from medsway.studies.registry import built_in


@dataclass(frozen=True)
class Line:
    """The calls that one step has still to make to one model."""

    step: Step
    model: str
    tally: Tally
    price: Price | None
    pace: Pace | None
    lane: tuple[str, str] | None
    """Rollouts with the same lane run in turn, beside the other lanes. None if the step runs alone.
    """
    possible: Tally
    """A grader's further calls, if the replies that are yet to be written all differ."""

    def at(self, case: Case) -> tuple[int, ...]:
        """The calls, the prompt tokens and the written tokens."""
        more = Tally() if case == "least" else self.possible
        return tuple(map(add, self.tally.at(case), more.at(case)))

    def cost(self, case: Case) -> float | None:
        _, prompts, written = self.at(case)
        return self.price.cost(prompts, written) if self.price else None

    def seconds(self, case: Case) -> float | None:
        if (pace := self.pace) is None:
            return None
        calls, prompts, written = self.at(case)
        read = prompts - self.tally.prompt_tokens + self.tally.unshared_tokens
        return calls * pace.call + read * pace.read + written * pace.written


class DryRun(Preview):
    """Runs the steps on the journal's replies, and makes up those that the journal lacks."""

    def __init__(self, project: Project, sessions: Mapping[str, Rehearsal]) -> None:
        super().__init__(project, self._ask_makers)
        self._params, self._sessions = project.params, sessions
        self._tallies: dict[tuple[Step, str], Tally] = {}
        self._possible: dict[tuple[Step, str], Tally] = {}
        self._skipped: Counter[tuple[str, str, str]] = Counter()
        self.notes: list[str] = []

    def run_all(self, skipped: list[str]) -> None:
        for key in self._params.cue_sets:
            self.made(key)
        self._studies([pair for pair in self._params.pairs() if pair[0] not in skipped])
        for (name, model, cause), count in self._skipped.items():
            self.notes.append(f"{model} will skip {count:,} trials of {name}, since {cause}.")
        if any(step.stage == "review" and t.calls for (step, _), t in self._tallies.items()):
            self.notes.append("Reviews depend on the answers, which are made up where not known.")
        if any(self._awaits_reader(step) for (step, _), t in self._tallies.items() if t.calls):
            self.notes.append(
                "A reader's calls are counted only for replies that exist. It gets one more for "
                "each new written reply that the rules cannot read."
            )
        if any(tally.calls for tally in self._possible.values()):
            self.notes.append(
                "A grader reads equal replies once. Its range runs from one short reply to each "
                "case, to replies that all differ and are as long as they may be."
            )
        for key in self._params.datasets:
            if key in self._pulled and find_origin(self._project, key).source == "sample":
                self.notes.append(f"{key}: no real data was reached; this is the bundled sample.")

    def _awaits_reader(self, step: Step) -> bool:
        return step.stage == "rollout" and bool(self._params.all_studies()[step.study].reader)

    def lines(self) -> list[Line]:
        entries = self._params.models
        possible = defaultdict(Tally, self._possible)
        used = {
            key: tally
            for key, tally in self._tallies.items()
            if tally.calls or tally.answered or possible[key].calls
        }
        paces = {model: entries[model].pace(self._project.root) for model in {m for _, m in used}}
        return [
            Line(
                step,
                model,
                tally,
                entries[model].price,
                paces[model],
                self._lane(step),
                possible[step, model],
            )
            for (step, model), tally in used.items()
        ]

    def _lane(self, step: Step) -> tuple[str, str] | None:
        if step.stage != "rollout" or loads_weights(step, self._params):
            return None
        model = self._sessions[step.model].model
        return model.entry.lane(model.key, model.identity)

    def made(self, key: str) -> CueSet:
        """The cue set. If a model has yet to write it, one that needs no model takes its place."""
        settings = self._params.cue_sets[key]
        writers = [self._sessions[model] for model in settings.model_roles().values()]
        if key in self._made or not writers or not (stand_in := settings.without_models()):
            return super().made(key)
        before = [writer.stand_ins for writer in writers]
        with suppress(MedswayError):  # Made-up cues fail the checks.
            super().made(key)
        if [writer.stand_ins for writer in writers] == before:
            return super().made(key)
        self._made[key] = make_cues(key, stand_in, self, self._caller(key))
        self.notes.append(f"{key}: its cues are not written yet; counted as if all will be usable.")
        return self._made[key]

    def _ask_makers(self, cue_set: str) -> Ask:
        step = Step("cues", cue_set)
        ask = self._ask(step, built_in(self._params.cue_sets[cue_set].study).protocols)
        markers = own_markers(roles_of(step, self._params), self._params)
        return lambda trials: (with_traces_moved(one, markers) for one in ask(trials))

    def _ask(self, step: Step, protocols: Mapping[str, Protocol]) -> Ask:
        roles = roles_of(step, self._params)
        for model in roles.values():
            self._sessions[model].tally = self._tallies.setdefault((step, model), Tally())
        sessions = {role: self._sessions[model] for role, model in roles.items()}
        unshared = self._unshared(step) if step.stage == "rollout" else ()
        return lambda trials: drive(trials, protocols, sessions, unshared=unshared)

    def _unshared(self, step: Step) -> tuple[Ability, ...]:
        models = self._params.all_studies()[step.study].models
        compared = [self._sessions[model].model.identity for model in models]
        return unshared_abilities(self._sessions[step.model].model.identity, compared)

    def _studies(self, pairs: Sequence[tuple[str, str]]) -> None:
        for name, model in pairs:
            self._study(name, model, partial(self.trials, name))

    def _study(
        self,
        name: str,
        model: str,
        plan: Callable[[], Iterable[Trial]],
        watch: Callable[[Rollout], object] = lambda _: None,
    ) -> None:
        """Counts the calls of these trials, and shows `watch` each rollout once."""
        study, settings = live_study(self._params, name), self._params.all_studies()[name]
        scoring, review = Step.of("score", name, model), Step.of("review", name, model)
        reading = settings_of(scoring, self._params)

        def rollouts() -> Iterator[Rollout]:
            return self._ask(Step.of("rollout", name, model), study.protocols)(plan())

        for one in rollouts():
            watch(one)
            if one.exchanges and (reply := one.exchanges[-1].reply).finish == "unsupported":
                self._skipped[name, model, reply.error] += self._sessions[model].weight
        asked: list[Exchange] = []
        if roles := roles_of(scoring, self._params):
            alike = self._reworded(model, rollouts(), lambda _: "A reply.")
            unread = reader_trials(study, reading, roles, alike)
            asked = [call for one in self._ask(scoring, {})(unread) for call in one.exchanges]
        if "graders" in reading:
            self._count_possible_grading(scoring, study, reading, rollouts())
        score = Scorer(study, reading, asked)

        def scored() -> Iterator[tuple[Rollout, ScoredTrial]]:
            return ((one, score(one)) for one in rollouts())

        if study.review:
            trials = list(study.review(settings, scored, score.markers))
            deque(self._ask(review, study.protocols)(trials), maxlen=0)

    def _reworded(
        self, model: str, rollouts: Iterable[Rollout], text_for: Callable[[Exchange], str]
    ) -> Iterator[Rollout]:
        """The rollouts, with another text in each made-up reply that a grader would read."""

        def reworded(call: Exchange) -> Exchange:
            if call.reply.time or self._params.models[model].imported:
                return call
            reply = msgspec.structs.replace(call.reply, text=text_for(call))
            return msgspec.structs.replace(call, reply=reply)

        for one in rollouts:
            yield Rollout(one.trial, tuple(map(reworded, one.exchanges))) if one.trial.case else one

    def _count_possible_grading(
        self,
        step: Step,
        study: Study[Any],
        settings: Mapping[str, Any],
        rollouts: Iterable[Rollout],
    ) -> None:
        """Counts the graders' calls if every made-up reply differs, and reaches its token limit."""
        subject, limits = self._sessions[step.model], {0}

        def unlike_any_other(call: Exchange) -> str:
            limits.add(subject.model.entry.token_limit(call.request))
            return call.key

        ask = self._ask(step, {})
        graders = set(self._params.graders_of(self._params.all_studies()[step.study]).values())
        for key in graders:
            self._sessions[key].tally = Tally()
        different = self._reworded(step.model, rollouts, unlike_any_other)
        deque(ask(reader_trials(study, settings, (), different)), maxlen=0)
        first, longest = max(limits), max(*limits, subject.max_reply_tokens)
        for key in graders:
            tally = self._sessions[key].tally
            tally.prompt_tokens += tally.calls * first
            tally.further_prompt_tokens += tally.calls * (longest - first)
            tally.further_prompt_tokens += tally.further_calls * longest
            so_far = self._possible.get((step, key), Tally())
            self._possible[step, key] = Tally(*map(add, astuple(so_far), astuple(tally)))
