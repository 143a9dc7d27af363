"""Scores the stored replies again, and reports each stored score that differs."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd
from msgspec.structs import replace

from medsway.audit.evidence import Evidence
from medsway.audit.verify.result import Verification
from medsway.core.records import LETTERS, THINK, Exchange, Rollout, Score, ScoredTrial
from medsway.files.database import DamagedDatabaseError
from medsway.files.vault import Vault, WithheldError
from medsway.grading.grader.replies import GradedReply, stored_labels
from medsway.grading.scoring import GRADE_FIELDS, score_rollout
from medsway.pipeline.planning.stored_study import not_here, stored_study
from medsway.pipeline.results.analysis import model_frame
from medsway.pipeline.results.scorer import Scorer
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step


def readable(
    evidence: Evidence, vault: Vault | None, models: Mapping[str, Iterable[str]]
) -> DataFolder:
    """The data folder, with the vault if that has all hidden text of `models` (listed by study)."""
    if vault and evidence.comparison.recipe.hidden:
        data = DataFolder(evidence.root, vault)
        try:
            for study, own in models.items():
                for model in own:
                    sum(1 for _ in data.rollouts(study, model))
        except (WithheldError, DamagedDatabaseError):
            return evidence.data
        return data
    return evidence.data


def _answer(score: ScoredTrial) -> str:
    """How a reply was read, for a message."""
    if score.shown is not None:
        return f"option {LETTERS[score.shown]}"
    return score.status if score.given is None else f"'{score.given}'"


def _as_stored(made: ScoredTrial, stored: ScoredTrial) -> ScoredTrial:
    """The new score, without the hash of its requests if the stored one is too old to have it."""
    return replace(made, requests=None) if stored.requests is None else made


def _fits_rollout(stored: ScoredTrial, rollout: Rollout, reader_calls: Sequence[Exchange]) -> bool:
    """Whether the score comes from this trial and its replies, if we trust how they were read."""
    if stored.shown is not None and not 0 <= stored.shown < len(rollout.trial.options):
        return False
    grade = {name: getattr(stored, name) for name in GRADE_FIELDS}
    trusted = Score(stored.status, stored.shown, **grade)
    made = _as_stored(score_rollout(rollout, lambda *_: trusted, THINK, reader_calls), stored)
    from_the_scorer = {"method", "p_choice", "p_answer", "p_target", "tags", "values"}
    return rollout.trial.tags.keys() <= stored.tags.keys() and all(
        getattr(made, name) == getattr(stored, name)
        for name in ScoredTrial.__struct_fields__
        if name not in from_the_scorer
    )


def rescore(
    evidence: Evidence,
    data: DataFolder,
    step: Step,
    pairs: Iterable[tuple[Rollout, ScoredTrial]],
    result: Verification,
) -> Iterator[ScoredTrial]:
    """Yields the scores to recount. Those of an earlier method are kept as they were stored."""
    recipe, study = evidence.manifests[step].recipe, stored_study(evidence.data, step.study)
    calls = data.exchanges(step) if step.stage == "score" else ()
    graded = data.records(step, "graded", GradedReply) if "graders" in recipe.settings else ()
    score = Scorer(study, recipe.settings, calls, stored_labels(graded), recipe.overruled)
    is_earlier = bool(evidence.changed_methods(step))
    for rollout, stored in pairs:
        reader_calls = score.reader_calls(stored.trial)
        if data.vault is None and rollout.trial.dataset in recipe.hidden:
            result.withheld += 1
            yield stored
            continue
        # An earlier method may have asked its grader in other words, so its grades stand.
        if study.score is not_here or (is_earlier and rollout.trial.case):
            made, sound = stored, _fits_rollout(stored, rollout, reader_calls)
        else:
            result.rescored += 1
            made = _as_stored(score(rollout), stored)
            sound = made == stored or (is_earlier and _fits_rollout(stored, rollout, reader_calls))
        if not sound:
            result.problems.append(f"{step}: the replies to {stored.trial} give another verdict")
        elif _answer(made) != _answer(stored):
            result.corrections.append(
                f"{step}: {stored.trial} was read as {_answer(stored)}; today it is read as "
                f"{_answer(made)}"
            )
        yield stored if sound else made


def rescore_around(
    evidence: Evidence,
    data: DataFolder,
    study: str,
    model: str,
    used: pd.DataFrame,
    result: Verification,
) -> None:
    """Checks the scores that a number used, and the others of their conditions."""
    trials, cells = set(used["trial"]), set(zip(used["group"], used["condition"], strict=True))
    for step, pairs in (
        (Step.of("score", study, model), data.scored(study, model)),
        (Step.of("review", study, model), data.reviewed(study, model)),
    ):
        near = (
            (rollout, score)
            for rollout, score in pairs
            if score.trial in trials or (rollout.trial.group, rollout.trial.condition) in cells
        )
        deque(rescore(evidence, data, step, near, result), maxlen=0)


def checked_frame(
    evidence: Evidence, data: DataFolder, study: str, model: str, result: Verification
) -> pd.DataFrame:
    scoring, review = Step.of("score", study, model), Step.of("review", study, model)
    return model_frame(
        stored_study(evidence.data, study),
        rescore(evidence, data, scoring, data.scored(study, model), result),
        rescore(evidence, data, review, data.reviewed(study, model), result),
    )
