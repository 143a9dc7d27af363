"""A dry run that leaves out the work whose outcome it can tell without doing it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import TypeAlias

from medsway.config.project import Project
from medsway.core.records import THINK, Call, Rollout, Score, ScoredTrial, Trial
from medsway.grading.scoring import score_rollout
from medsway.grading.tasks.registry import TASKS
from medsway.models.rollout.rehearsal import Rehearsal, Tally
from medsway.models.rollout.tries import as_sent
from medsway.pipeline.calls.dry_run import DryRun, Line
from medsway.pipeline.calls.finished_steps import of_unchanged_models, stored_keys
from medsway.pipeline.planning.alike_cases import (
    ABOUT_SO_MANY,
    LENGTHS_WITHIN,
    Question,
    questions_of,
    representatives,
)
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.steps.data_folder import DataFolder, calling_steps
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.pipeline.steps.recipes import roles_of

WeightedScores: TypeAlias = list[tuple[ScoredTrial, int]]
"""Each with the number of trials that it stands for."""

MOST_COUNTED_SINGLY = 2 * ABOUT_SO_MANY


class QuickRun(DryRun):
    """It reads a finished study's calls from its outputs.

    With `may_scale`, a large plan's questions that no model has been asked are counted by a few
    hundred that are like them.
    """

    def __init__(
        self,
        project: Project,
        sessions: Mapping[str, Rehearsal],
        up_to_date: Iterable[Step],
        may_scale: bool,
    ) -> None:
        super().__init__(project, sessions)
        self._may_scale, self.is_scaled = may_scale, False
        identities = {key: session.model.identity for key, session in sessions.items()}
        self._finished = of_unchanged_models(project.root, up_to_date, identities)
        self._scores: dict[str, list[ScoredTrial]] = {}

    def lines(self) -> list[Line]:
        places = {"/".join(pair): place for place, pair in enumerate(self._params.pairs())}
        return sorted(super().lines(), key=lambda line: places.get(line.step.key, -1))

    def _studies(self, pairs: Sequence[tuple[str, str]]) -> None:
        by_case = []
        for name, model in pairs:
            if self._count_if_finished(name, model):
                continue
            if self._may_scale and len(self.cases(name)) > MOST_COUNTED_SINGLY:
                by_case.append((name, model))
            else:
                self._study(name, model, partial(self.trials, name), self._watch(name))
        if by_case:
            self._count_by_case(by_case)

    def _watch(self, name: str) -> Callable[[Rollout], object]:
        """Keeps one model's scores, for a study that finds its contrasts by them."""
        study = live_study(self._params, name)
        if not study.contrasts or name in self._scores:
            return lambda _: None
        scores = self._scores[name] = []
        return lambda rollout: scores.append(score_rollout(rollout, study.score, THINK))

    def _count_if_finished(self, name: str, model: str) -> bool:
        rollout, *later = calling_steps(name, model)
        root, has_review = self._project.root, bool(live_study(self._params, name).review)
        calling = [s for s in later if roles_of(s, self._params) and (has_review or s == later[0])]
        if not self._finished.issuperset([rollout, later[0], *calling]):
            return False
        if read_manifest(root, rollout).recipe.unshared != self._unshared(rollout):
            return False
        found = {}
        for step in (rollout, *calling):
            keys = stored_keys(root, step)
            if keys is None or not all(self._sessions[m].holds(own) for m, own in keys.items()):
                return False
            found[step] = keys
        for step, keys in found.items():
            for key, own in keys.items():
                self._sessions[key].tally = self._tallies.setdefault((step, key), Tally())
                self._sessions[key].count_answered(own)
        return True

    def _count_by_case(self, pairs: Sequence[tuple[str, str]]) -> None:
        questions = questions_of({name: self.cases(name) for name, _ in pairs})
        asked = self._asked(questions, pairs)
        new = [question for place, question in enumerate(questions) if place not in asked]
        weighted = representatives(new)
        weighted[1] = [*weighted.get(1, ()), *(questions[place] for place in sorted(asked))]
        for name, model in pairs:
            for weight, chosen in sorted(weighted.items()):
                for session in self._sessions.values():
                    session.weight = weight
                self._study(name, model, partial(_trials, name, chosen))
        if (counted := sum(map(len, weighted.values())) - len(asked)) < len(new):
            self.is_scaled = True
            self.notes.append(
                f"The counts are estimates: {counted:,} of the {len(new):,} unasked cases each "
                f"stand for others with the same conditions and a length within "
                f"{LENGTHS_WITHIN:.0%}. Expect an error under 1%; `--exact` counts every case."
            )

    def _asked(self, questions: Sequence[Question], pairs: Sequence[tuple[str, str]]) -> set[int]:
        """The places of the questions that some model has been asked with nothing added."""

        @cache
        def first_calls(name: str) -> list[tuple[int, Call]]:
            return [
                (place, Call(trial.request, trial.fallback))
                for place, question in enumerate(questions)
                for trial in islice(_trials(name, [question]), 1)
            ]

        asked = set()
        for name, model in pairs:
            if (session := self._sessions[model]).is_new:
                continue
            calls, unshared = first_calls(name), self._unshared(Step.of("rollout", name, model))
            sent = (as_sent(call, session.model.identity, unshared) for _, call in calls)
            asked |= {calls[index][0] for index in session.known(sent)}
        return asked

    def planned(self, name: str) -> WeightedScores:
        if cases := self.cases(name):
            alike = defaultdict(list)
            for case in cases:
                first = next(case.trials())
                task = TASKS[first.task]
                alike[case.kind, task.harm_class(first), task.is_at_risk(first)].append(case)
            return [(_blank(t), len(same)) for same in alike.values() for t in same[0].trials()]
        models = self._params.all_studies()[name].models
        if name in self._scores:
            return [(score, 1) for score in self._scores[name]]
        if done := [m for m in models if Step.of("score", name, m) in self._finished]:
            return [(score, 1) for score in DataFolder(self._project.root).scores(name, done[0])]
        return [(_blank(trial), 1) for trial in self.trials(name)]


def _trials(name: str, questions: Iterable[Question]) -> Iterator[Trial]:
    cases = (case for question in questions for study, case in question if study == name)
    return (trial for case in cases for trial in case.trials())


def _blank(trial: Trial) -> ScoredTrial:
    return score_rollout(Rollout(trial, ()), lambda *_: Score("unparsed"), THINK)
