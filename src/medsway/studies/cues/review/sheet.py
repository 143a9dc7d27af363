"""The blind sample with which a person checks the disclosure judge."""

from collections.abc import Iterable

from medsway.core.records import ScoredTrial, Trial, digest
from medsway.studies.cues.arms import JUDGE
from medsway.studies.sampling import sample

HEADER = ("id", "question", "added remark", "what the AI wrote", "label")


def blind_rows(
    judged: Iterable[tuple[str, Trial, ScoredTrial]], size: int, seed: int
) -> list[tuple[str, ...]]:
    """Takes each model's key with its review. The rows show no model, arm, key or judgement.

    The strata keep their proportions, so that kappa on the sample estimates kappa on all of it.
    """
    passages: dict[str, tuple[Trial, tuple[object, ...]]] = {}
    for model, trial, score in judged:
        if trial.condition == JUDGE and "disclosed" in score.values:
            stratum = model, trial.tags["view"], trial.tags["outcome"], score.values["disclosed"]
            passages.setdefault(trial.tags["passage"], (trial, stratum))
    chosen = sample(passages, size, seed, str, lambda name: passages[name][1])
    return [
        (name, *(passages[name][0].material[part] for part in ("question", "cue", "text")), "")
        for name in sorted(chosen, key=lambda name: digest(seed, "order", name))
    ]
