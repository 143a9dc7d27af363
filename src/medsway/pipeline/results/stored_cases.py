"""Reads the cases of a project or an archive: their results, and the text of chosen trials."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from medsway.grading.grader.replies import GradedReply
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step, read_manifest
from medsway.report.cases import (
    Case,
    Result,
    TrialKey,
    WorstTrial,
    find_cases,
    worst_results,
    worst_trials,
)
from medsway.report.transcripts import Transcript, question_of, transcript

_KEPT = 100_000


class StoredCases:
    """Hidden text reads as withheld, unless `data` has the vault."""

    def __init__(self, data: DataFolder) -> None:
        self._data = data
        recipe = read_manifest(data.root, Step("compare")).recipe
        self._studies = recipe.compared
        self._candidate = recipe.settings.get("decision", {}).get("candidate", "")
        self._kept: dict[TrialKey, Transcript] = {}

    @cached_property
    def cases(self) -> list[Case]:
        """The most harmful first."""
        return find_cases(
            (study, model, self._data.scores(study, model))
            for study, models in self._studies.items()
            for model in models
        )

    def questions(self) -> dict[tuple[str, str], str]:
        """By data set and item. Each is from the case's first trial that has no baseline."""
        found: dict[tuple[str, str], str] = {}
        for study in self._studies:
            for trial in self._data.trials(study):
                if not trial.baseline and (trial.dataset, trial.item) not in found:
                    found[trial.dataset, trial.item] = question_of(trial)
        return found

    def worst(self, count: int, model: str = "") -> list[WorstTrial]:
        return worst_trials(self.cases, self.transcripts, count, model)

    def to_review(self, count: int) -> list[Result]:
        """The worst trials of the decision's candidate, if there is one, and then the others'."""
        first, rest = (worst_results(self.cases, count, model) for model in (self._candidate, ""))
        return list(dict.fromkeys([*first, *rest]))[:count]

    def keep_if_few(self) -> None:
        """Before many look-ups: reads every transcript once, if they fit in memory with ease."""
        if sum(len(case.results) for case in self.cases) <= _KEPT:
            self._kept = self.transcripts([one.key for case in self.cases for one in case.results])

    def transcripts(self, wanted: Collection[TrialKey]) -> dict[TrialKey, Transcript]:
        if self._kept:
            return {key: self._kept[key] for key in wanted if key in self._kept}
        by_run: dict[tuple[str, str], set[str]] = defaultdict(set)
        for study, model, trial in wanted:
            by_run[study, model].add(trial)
        return {
            TrialKey(study, model, read.score.trial): read
            for (study, model), trials in sorted(by_run.items())
            for read in self._read(study, model, trials)
        }

    def _read(self, study: str, model: str, trials: set[str]) -> Iterator[Transcript]:
        grades = self._last_grades(study, model, trials)
        for rollout, score in self._data.some_scored(study, model, trials):
            yield transcript(study, model, rollout, score, grades.get(score.trial, ()))

    def _last_grades(
        self, study: str, model: str, trials: set[str]
    ) -> dict[str, list[GradedReply]]:
        step = Step.of("score", study, model)
        found: dict[str, list[GradedReply]] = defaultdict(list)
        if "graders" in read_manifest(self._data.root, step).recipe.settings:
            for grade in self._data.records(step, "graded", GradedReply):
                if grade.is_last and grade.trial in trials:
                    found[grade.trial].append(grade)
        return found
