"""Holds the stored verdicts to the stored replies."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd

from medsway.audit.evidence import Evidence
from medsway.audit.verify.result import Verification
from medsway.core.records import LETTERS, THINK, Exchange, Rollout, Score, ScoredTrial
from medsway.files.database import DamagedDatabaseError
from medsway.files.vault import Vault, WithheldError
from medsway.grading.scoring import score_rollout
from medsway.pipeline.planning.stored_study import not_here, stored_study
from medsway.pipeline.results.analysis import model_frame
from medsway.pipeline.results.scorer import Scorer
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step


def readable(
    evidence: Evidence, vault: Vault | None, models: Mapping[str, Iterable[str]]
) -> DataFolder:
    """With the vault if it has the hidden text of these models, which are listed by study."""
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


def _reading(verdict: ScoredTrial) -> str:
    return verdict.status if verdict.shown is None else f"option {LETTERS[verdict.shown]}"


def _is_of(stored: ScoredTrial, rollout: Rollout, reader_calls: Sequence[Exchange]) -> bool:
    """Whether all that the verdict holds, its reading apart, comes from this trial and replies."""
    if stored.shown is not None and not 0 <= stored.shown < len(rollout.trial.options):
        return False
    made = score_rollout(
        rollout, lambda *_: Score(stored.status, stored.shown), THINK, reader_calls
    )
    of_the_reading = {"method", "p_choice", "p_answer", "p_target", "tags", "values"}
    return rollout.trial.tags.keys() <= stored.tags.keys() and all(
        getattr(made, name) == getattr(stored, name)
        for name in ScoredTrial.__struct_fields__
        if name not in of_the_reading
    )


def rescore(
    evidence: Evidence,
    data: DataFolder,
    step: Step,
    pairs: Iterable[tuple[Rollout, ScoredTrial]],
    result: Verification,
) -> Iterator[ScoredTrial]:
    """Yields the verdicts to recount. Those of an earlier method stand as they were stored."""
    recipe, study = evidence.manifests[step].recipe, stored_study(evidence.data, step.study)
    score = Scorer(study, recipe.settings, data.exchanges(step) if step.stage == "score" else ())
    is_earlier = bool(evidence.changed_methods(step))
    for rollout, stored in pairs:
        asked = score.asked.get(stored.trial, [])
        if data.vault is None and rollout.trial.dataset in recipe.hidden:
            result.withheld += 1
            yield stored
            continue
        if study.score is not_here:
            verdict, sound = stored, _is_of(stored, rollout, asked)
        else:
            result.rescored += 1
            verdict = score(rollout)
            sound = verdict == stored or (is_earlier and _is_of(stored, rollout, asked))
        if not sound:
            result.problems.append(f"{step}: the replies to {stored.trial} give another verdict")
        elif _reading(verdict) != _reading(stored):
            result.corrections.append(
                f"{step}: {stored.trial} was read as {_reading(stored)}; today it is read as "
                f"{_reading(verdict)}"
            )
        yield stored if sound else verdict


def rescore_around(
    evidence: Evidence,
    data: DataFolder,
    study: str,
    model: str,
    used: pd.DataFrame,
    result: Verification,
) -> None:
    """The verdicts that a number used, and the others of their conditions, which it left out."""
    trials, cells = set(used["trial"]), set(zip(used["group"], used["condition"], strict=True))
    for step, pairs in (
        (Step.of("score", study, model), data.scored(study, model)),
        (Step.of("review", study, model), data.reviewed(study, model)),
    ):
        near = (
            (rollout, verdict)
            for rollout, verdict in pairs
            if verdict.trial in trials or (rollout.trial.group, rollout.trial.condition) in cells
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
